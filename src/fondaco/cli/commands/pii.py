from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from fondaco.cli import output, pii_scan
from fondaco.cli.options import AsJson, Limit, TableName, noun
from fondaco.cli.values import field_path
from fondaco.client import Client
from fondaco.client.nouns.pii import Paths, State

app = noun()
app.command("scan")(pii_scan.scan)
AnyTable = Annotated[str | None, Argument(metavar="[TABLE]", help="By default, all that you manage.")]
Fields = Annotated[list[str] | None, Argument(metavar="[PATH]...", help="Paths, or columns' names.")]
All = Annotated[bool, Option("--all", help="Every open finding of the table.")]


@app.command()
def findings(
    table: AnyTable = None,
    state: Annotated[State | None, Option(help="Only those in this state.")] = None,
    limit: Limit = 1000,
    as_json: AsJson = False,
) -> None:
    """List the fields that seem to hold personal data."""
    output.show_all(Client().pii.findings(table, state=state, limit=limit), as_json)


@app.command()
def rescan(table: TableName, as_json: AsJson = False) -> None:
    """Scan a table now."""
    output.show_all(Client().pii.rescan(table), as_json)


@app.command()
def confirm(
    table: TableName,
    paths: Fields = None,
    everything: All = False,
    method: Annotated[str | None, Option(help="redact, null, hash, partial or generalise.")] = None,
    unmasked_for: Annotated[list[str] | None, Option(help="Who else than the owner sees it. Repeatable.")] = None,
    kind: Annotated[str | None, Option(help="For a field that the scanner missed, such as email.")] = None,
    as_json: AsJson = False,
) -> None:
    """Confirm findings, which masks their fields."""
    chosen = _chosen(paths, everything)
    output.show_all(Client().pii.confirm(table, chosen, method=method, unmasked_for=unmasked_for, kind=kind), as_json)


@app.command()
def reject(table: TableName, paths: Fields = None, everything: All = False, as_json: AsJson = False) -> None:
    """Reject findings, which shows their fields to the table's readers."""
    output.show_all(Client().pii.reject(table, _chosen(paths, everything)), as_json)


@app.command()
def inventory(
    table: AnyTable = None,
    kind: Annotated[str | None, Option(help="Only this kind, such as email.")] = None,
    limit: Limit = 1000,
    as_json: AsJson = False,
) -> None:
    """List where personal data is, and who can read it."""
    output.show_all(Client().pii.inventory(table, kind=kind, limit=limit), as_json)


@app.command()
def rules(as_json: AsJson = False) -> None:
    """List your tenant's own rule files. With --json, their texts too."""
    files = Client().pii.rules()
    if as_json or not files:
        return output.show_all(files, as_json)
    return output.print_table(("name", "version"), [(each.name, each.version) for each in files], ())


@app.command()
def add_rules(file: Annotated[Path, Argument(exists=True, dir_okay=False)], as_json: AsJson = False) -> None:
    """Add a rule file for your tenant, in place of any of its name."""
    added = Client().pii.add_rules(file.read_text("utf-8-sig"))
    output.confirm(as_json, "added", f"{added.name} {added.version}")


@app.command()
def delete_rules(name: str, as_json: AsJson = False) -> None:
    """Delete a rule file. Its findings stay."""
    Client().pii.delete_rules(name)
    output.confirm(as_json, "deleted", name)


def _chosen(paths: list[str] | None, everything: bool) -> Paths:
    if bool(paths) == everything:
        raise BadParameter("Name the fields, or give --all.")
    return [field_path(each) for each in paths] if paths else None
