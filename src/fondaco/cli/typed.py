"""The `fondaco streams` commands that concern typed tables."""

import sys
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer
from typer import Argument, Option

from fondaco.cli.exits import Failure
from fondaco.cli.generated import emit
from fondaco.cli.options import AsJson, Limit, StreamName, verb
from fondaco.cli.output import print_json, print_table, show
from fondaco.cli.text import note
from fondaco.cli.values import field_path, moment
from fondaco.client import Client
from fondaco.client.nouns.streams import Streams

app = verb()
Moment = Annotated[str | None, Option(metavar="TIME", help="An ISO time, local unless it says, or an age such as 2h.")]


@app.command()
def fields(stream: StreamName, as_json: AsJson = False) -> None:
    """Show the table, column and type of each field."""
    found = Client().streams.fields(stream)
    if as_json:
        return print_json(found)
    rows = [(_written(f.path), _short(f.table), f.column, f.type, f.description) for f in found.fields]
    print_table(("path", "table", "column", "type", "description"), rows, ())
    return note(found.notice) if found.notice else None


@app.command()
def field_history(stream: StreamName, limit: Limit = 100, as_json: AsJson = False) -> None:
    """Show how the typed tables changed."""
    versions = Client().streams.field_history(stream, limit=limit)
    if as_json:
        return print_json(versions)
    rows = [
        (
            str(each.version),
            f"{each.at:%Y-%m-%d %H:%M:%S}",
            c.change,
            f"{_short(c.table)}.{c.column}",
            c.type,
            c.was or "",
        )
        for each in versions
        for c in each.changes
    ]
    return print_table(("version", "at (UTC)", "change", "column", "type", "was"), rows, (0,))


@app.command()
def override(
    stream: StreamName,
    path: Annotated[str, Argument(help="Such as customer.email or items[].sku; or a JSON list of keys.")],
    name: Annotated[str | None, Option(help="The column's name.")] = None,
    table: Annotated[str | None, Option(help="For an array: what follows STREAM__ in its table's name.")] = None,
    type: Annotated[str | None, Option(help="A SQL type, JSON, columns, or an epoch such as epoch_seconds.")] = None,
    remove: Annotated[bool, Option("--remove", help="Go back to the inferred type.")] = False,
    as_json: AsJson = False,
) -> None:
    """Choose a field's name or type."""
    chosen = {key: value for key, value in {"name": name, "table": table, "type": type}.items() if value}
    if bool(chosen) == remove:
        raise Failure("Give --name, --table or --type, or else --remove.")
    streams, written = Client().streams, field_path(path)
    overrides = streams.describe(stream).overrides
    others = [each for each in overrides if each["path"] != written]
    before = next((each for each in overrides if each["path"] == written), {"path": written})
    show(streams.change(stream, overrides=others if remove else [*others, before | chosen]), as_json)


@app.command()
def dedup(
    stream: StreamName,
    by: Annotated[list[str] | None, Option(metavar="PATH", help="A field of the event's id. Repeatable.")] = None,
    content: Annotated[bool, Option("--content", help="Events with equal content are duplicates.")] = False,
    as_json: AsJson = False,
) -> None:
    """Keep only the first of equal events in the typed tables."""
    if bool(by) == content:
        raise Failure("Give either --by or --content.")
    show(_existing(stream).change(stream, dedup={"by": list(map(field_path, by)) if by else "content"}), as_json)


@app.command()
def cluster(
    stream: StreamName,
    by: Annotated[list[str], Option(metavar="PATH", help="A field of the key. Repeatable.")],
    as_json: AsJson = False,
) -> None:
    """Sort the typed table's files, so that a filter on the key reads less."""
    show(_existing(stream).change(stream, cluster_by=list(map(field_path, by))), as_json)


@app.command()
def latest(
    stream: StreamName,
    key: Annotated[list[str], Option(metavar="PATH", help="A field of the key. Repeatable.")],
    version: Annotated[str | None, Option(metavar="PATH", help="The field whose highest value is newest.")] = None,
    deleted: Annotated[str | None, Option(metavar="PATH[=VALUE]", help="Marks an event that deletes its key.")] = None,
    merge: Annotated[bool, Option("--merge", help="Take each field from the newest event that has it.")] = False,
    debezium: Annotated[bool, Option("--debezium", help="They are Debezium's change events.")] = False,
    as_json: AsJson = False,
) -> None:
    """Offer the newest version of each key as STREAM__latest."""
    options: dict[str, Any] = {"key": list(map(field_path, key)), "merge": merge, "debezium": debezium}
    if version:
        options["version"] = field_path(version)
    if deleted:
        path, has_value, value = deleted.partition("=")
        options["deleted"] = {"path": field_path(path), "equals": value if has_value else True}
    show(_existing(stream).change(stream, latest=options), as_json)


@app.command()
def models(
    stream: StreamName,
    target: Annotated[str, Option(help="duckdb, snowflake, bigquery, spark, lookml, dbt or json-schema.")],
    nulls: Annotated[str | None, Option(help="keep, or fill with defaults.")] = None,
    source: Annotated[str | None, Option(help="The table that holds the JSON. [default: STREAM__raw]")] = None,
    column: Annotated[str | None, Option(help="Its JSON column. [default: payload]")] = None,
    output: Annotated[Path | None, Option(file_okay=False, help="A folder to write the files to.")] = None,
    as_json: AsJson = False,
) -> None:
    """Generate SQL, LookML, dbt models or a JSON Schema."""
    emit(Client().streams.models(stream, target, nulls=nulls, source=source, column=column), output, as_json)


@app.command()
def retract(
    stream: StreamName,
    since: Moment = None,
    until: Moment = None,
    sender: Annotated[str | None, Option(help="The principal that sent them.")] = None,
    where: Annotated[str | None, Option(help="SQL over the typed columns, payload and _source.")] = None,
    reason: Annotated[str | None, Option(help="Kept with them in the quarantine.")] = None,
    yes: Annotated[bool, Option("--yes", help="Move them without asking.")] = False,
    as_json: AsJson = False,
) -> None:
    """Preview, then move events to the quarantine, as if they had never come."""
    streams = Client().streams
    chosen: dict[str, Any] = {"since": moment(since), "until": moment(until), "sender": sender, "where": where}
    preview = streams.retract(stream, **chosen)
    if not (yes and as_json and preview.events):
        show(preview, as_json)
    if not preview.events:
        return
    if not (
        yes or (sys.stdin.isatty() and typer.confirm(f"Move {preview.events:,} events to the quarantine?", err=True))
    ):
        note("Nothing was moved." if sys.stdin.isatty() else "This was a preview. Add --yes to move these events.")
        return
    moved = streams.retract(
        stream, **chosen, through_id=preview.through_id, reason=reason or msgspec.UNSET, confirm=True
    )
    if as_json:
        print_json(moved)
    note(f"Moved {moved.events:,} events. To bring them back: fondaco quarantine replay {stream} --code retracted")


def _existing(stream: str) -> Streams:
    """A change would create a stream whose name is misspelled."""
    streams = Client().streams
    streams.describe(stream)
    return streams


def _written(path: list[str | None]) -> str:
    return "".join("[]" if step is None else f".{step}" for step in path).removeprefix(".")


def _short(table: str) -> str:
    return table.rpartition(".")[2]
