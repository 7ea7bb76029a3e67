from typing import Annotated

from typer import Argument, Option

from fondaco.cli import output
from fondaco.cli.exits import Failure
from fondaco.cli.options import AsJson, TableName, noun
from fondaco.cli.values import moment
from fondaco.client import Client

app = noun()


@app.command()
def supersede(
    table: TableName,
    successor: Annotated[str, Argument(help="The table that is its new major version.")],
    sunset: Annotated[str | None, Option(help="A time, or a span such as 90d. [default: after due notice]")] = None,
    renamed: Annotated[
        list[str] | None, Option(metavar="OLD=NEW", help="A column's new name; OLD= if it is gone. Repeatable.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Give a table's consumers its successor too, and end their grants on the old one at a sunset."""
    if not all("=" in each for each in renamed or ()):
        raise Failure("Write --renamed OLD=NEW, or OLD= for a column that is gone.")
    names = {old: new or None for old, _, new in (each.partition("=") for each in renamed or ())}
    output.show(Client().gate.supersede(table, successor, moment(sunset, ahead=True), names), as_json)


@app.command("list")
def list_versions(as_json: AsJson = False) -> None:
    """List the superseded tables that you own or read."""
    output.show_all(Client().gate.versions(), as_json)
