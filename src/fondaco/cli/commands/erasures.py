import json
from typing import Annotated

from typer import Argument, Option

from fondaco.cli.erasing import Identifiers, PeopleFile, Tables, read_people, show_report
from fondaco.cli.exits import Failure
from fondaco.cli.options import AsJson, Limit, noun
from fondaco.cli.output import print_json, print_table
from fondaco.cli.text import note
from fondaco.client import Client

app = noun()
ErasureId = Annotated[str, Argument(metavar="ID")]


@app.command("list")
def list_(limit: Limit = 100, as_json: AsJson = False) -> None:
    """List your erasures, newest first."""
    found = Client().erasures.list(limit=limit)
    rows = [(e.id, e.state, f"{e.requested_at:%Y-%m-%d %H:%M}", str(e.people), str(e.suppressed_people)) for e in found]
    print_json(found) if as_json else print_table(("id", "state", "requested_at", "people", "suppressed"), rows, (3, 4))


@app.command("show")
def show_(erasure_id: ErasureId, as_json: AsJson = False) -> None:
    """Show an erasure's receipt."""
    show_report(Client().erasures.get(erasure_id), as_json)


@app.command()
def lift(
    erasure_id: ErasureId,
    identifiers: Identifiers = None,
    file: PeopleFile = None,
    everyone: Annotated[bool, Option("--all", help="All of the erasure's people.")] = False,
    as_json: AsJson = False,
) -> None:
    """Let the events of a person who has returned in again."""
    if everyone and (identifiers or file):
        raise Failure("Name people or give --all, not both.")
    show_report(Client().erasures.lift(erasure_id, None if everyone else read_people(identifiers, file)), as_json)


@app.command()
def export(
    identifiers: Identifiers = None, file: PeopleFile = None, tables: Tables = None, as_json: AsJson = False
) -> None:
    """Print people's own rows, as a line of JSON each."""
    found = Client().erasures.export(read_people(identifiers, file), tables=tables or ())
    if as_json:
        return print_json(found)
    for each in found.tables:
        for row in each.rows:
            print_json({"table": each.table, "row": json.loads(row)})
        if each.withheld:
            note(f"Masks keep {each.withheld} rows of {each.table} from you.")
    for gap in found.not_traced:
        note(f"Not traced: {gap.place}. {gap.reason}")
    return None
