from typing import Annotated

from typer import Option

from fondaco.cli.commands.costs import selection
from fondaco.cli.options import AsJson, noun, sharing
from fondaco.cli.output import confirm, show, show_all
from fondaco.client import Client
from fondaco.client.nouns.costs import Period, Selection

app = noun()


@app.command("set")
@sharing(selection)
def set_(
    name: str,
    amount: str,
    options: Selection,
    period: Annotated[Period, Option(help="It starts afresh with each, in UTC.")] = "month",
    warn_percent: Annotated[int, Option(help="You are told at this share, and at the whole.")] = 80,
    as_json: AsJson = False,
) -> None:
    """Set a budget, in place of any of that name."""
    show(Client().budgets.set(name, amount, period=period, warn_percent=warn_percent, **options), as_json)


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List your budgets, with what has been spent."""
    show_all(Client().budgets.list(), as_json)


@app.command()
def delete(name: str, as_json: AsJson = False) -> None:
    """Delete a budget."""
    Client().budgets.delete(name)
    confirm(as_json, "deleted", name)
