import sys
from typing import Annotated

import typer
from typer import Option

from fondaco.cli.erasing import Identifiers, PeopleFile, Tables, read_people, show_report
from fondaco.cli.options import AsJson, verb
from fondaco.cli.text import note
from fondaco.client import Client

app = verb()


@app.command()
def erase(
    identifiers: Identifiers = None,
    file: PeopleFile = None,
    tables: Tables = None,
    blank: Annotated[
        list[str] | None, Option(help="Keep this table's rows without their personal fields; * for all. Repeatable.")
    ] = None,
    yes: Annotated[bool, Option("--yes", help="Erase without showing and asking first.")] = False,
    wait: Annotated[bool, Option(help="Wait for the receipt.")] = True,
    as_json: AsJson = False,
) -> None:
    """Show what erasing people would touch, and then erase them for good."""
    people, erasures = read_people(identifiers, file), Client().erasures
    if not yes:
        show_report(erasures.preview(people, tables=tables or (), blank=blank or ()), as_json)
        if as_json or not sys.stdin.isatty() or not typer.confirm("Erase? This cannot be undone.", err=True):
            return note("Nothing was erased. Add --yes to erase.")
    erasure = erasures.erase(people, tables=tables or (), blank=blank or (), wait=False)
    note(f"Erasure {erasure.id} has begun, and goes on without you.")
    return show_report(erasures.wait(erasure.id) if wait else erasure, as_json)
