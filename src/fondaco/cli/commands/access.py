from typing import Annotated

from typer import Argument, Option

from fondaco.cli.options import AsJson, noun
from fondaco.cli.output import confirm, show, show_all
from fondaco.client import Client

app = noun()


@app.command()
def readers(
    table: str, column: Annotated[str | None, Option(help="A column or a path.")] = None, as_json: AsJson = False
) -> None:
    """Show who can see a table or a column, and why."""
    show_all(Client().access.readers(table, column), as_json)


@app.command()
def hand_over(table: str, to: Annotated[str, Argument(help="A group or a person.")], as_json: AsJson = False) -> None:
    """Give a table to a group of yours, or offer it to anyone else."""
    show(Client().access.hand_over(table, to), as_json)


@app.command()
def offers(as_json: AsJson = False) -> None:
    """List the tables offered to you and by you."""
    show_all(Client().access.offers(), as_json)


@app.command()
def accept(table: str, as_json: AsJson = False) -> None:
    """Take a table that is offered to you."""
    show(Client().access.accept(table), as_json)


@app.command()
def decline(table: str, as_json: AsJson = False) -> None:
    """Turn down a table that is offered to you."""
    Client().access.decline(table)
    confirm(as_json, "declined", table)


@app.command()
def ownerless(as_json: AsJson = False) -> None:
    """List the tables whose owners have all left. For administrators."""
    show_all(Client().access.ownerless(), as_json)


@app.command()
def recover(table: str, to: Annotated[str, Argument(help="Another user.")], as_json: AsJson = False) -> None:
    """Give an ownerless table to someone else. The whole tenant is told."""
    show(Client().access.recover(table, to), as_json)
