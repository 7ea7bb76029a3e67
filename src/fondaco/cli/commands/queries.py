import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from fondaco.cli.commands.sql import query_text
from fondaco.cli.exits import Failure
from fondaco.cli.options import AsJson, noun
from fondaco.cli.output import confirm, print_json, show_all
from fondaco.cli.text import visible
from fondaco.client import Client

app = noun()


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the queries that are queued or running."""
    show_all(Client().queries.list(), as_json)


@app.command()
def cancel(query_id: str, as_json: AsJson = False) -> None:
    """Stop a query."""
    Client().queries.cancel(query_id)
    confirm(as_json, "cancelled", query_id)


@app.command()
def save(
    name: str,
    query: Annotated[str | None, Argument(help="By default, or for -, standard input.")] = None,
    file: Annotated[Path | None, Option("--file", "-f", exists=True, dir_okay=False, help="Read it from here.")] = None,
    chart: Annotated[
        Literal["bar", "stacked", "line", "area", "ranked"] | None, Option(help="Draw it so in the portal.")
    ] = None,
    x: Annotated[str | None, Option(help="The column along the chart's axis.")] = None,
    y: Annotated[list[str] | None, Option(help="A column of the chart's values. Repeatable.")] = None,
    series: Annotated[str | None, Option(help="A colour for each value of this column.")] = None,
    as_json: AsJson = False,
) -> None:
    """Keep a query under a name, for you alone. It replaces any of that name."""
    is_drawn = chart or x or y or series
    if is_drawn and not (x and y):
        raise Failure("A chart needs --x and --y.")
    settings = {"kind": chart or "bar", "x": x, "y": y, "series": series} if is_drawn else None
    Client().queries.save(name, query_text(query, file), chart=settings)
    confirm(as_json, "saved", name)


@app.command()
def saved(as_json: AsJson = False) -> None:
    """List your saved queries."""
    show_all(Client().queries.saved(), as_json)


@app.command()
def show(name: str, as_json: AsJson = False) -> None:
    """Print a saved query's SQL, which `fondaco sql` can read from a pipe."""
    found = Client().queries.show(name)
    if as_json:
        print_json(found)
    else:
        print(visible(found.sql, keep_lines=True) if sys.stdout.isatty() else found.sql)


@app.command()
def delete(name: str, as_json: AsJson = False) -> None:
    """Delete a saved query."""
    Client().queries.delete(name)
    confirm(as_json, "deleted", name)
