from typing import Annotated

from typer import Option

from fondaco.cli.options import AsJson, Limit, TableName, noun
from fondaco.cli.output import show_all
from fondaco.client import Client

app = noun()
Window = Annotated[float, Option(help="How far to look back.")]


@app.command()
def readers(table: TableName, days: Window = 30, as_json: AsJson = False) -> None:
    """Show who has read a table, and what they joined it with."""
    show_all(Client().usage.readers(table, days=days), as_json)


@app.command()
def columns(
    table: TableName,
    days: Window = 30,
    unused: Annotated[bool, Option("--unused", help="Only those that no query used.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show how often each column and JSON field was used."""
    show_all([each for each in Client().usage.columns(table, days=days) if not (unused and each.queries)], as_json)


@app.command()
def performance(table: TableName, days: Window = 30, as_json: AsJson = False) -> None:
    """Show the time and work of a table's queries, by day."""
    show_all(Client().usage.performance(table, days=days), as_json)


@app.command()
def shares(
    days: Window = 30, limit: Annotated[int, Option(min=1, help="Most tables to show.")] = 20, as_json: AsJson = False
) -> None:
    """Show how other tenants use your tables."""
    show_all(Client().usage.shares(days=days, limit=limit), as_json)


@app.command()
def storage(limit: Limit = 100, as_json: AsJson = False) -> None:
    """Show what your tables weigh, the largest first."""
    show_all(Client().usage.storage(limit=limit), as_json)
