from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from fondaco.cli import typed
from fondaco.cli.exits import Failure
from fondaco.cli.options import AsJson, Limit, StreamName, noun
from fondaco.cli.output import confirm, show, show_all
from fondaco.cli.reading import read_schema
from fondaco.cli.text import note
from fondaco.client import Client

app = noun()
app.add_typer(typed.app)


class Clearable(StrEnum):
    description = "description"
    schema = "schema"
    retention_days = "retention-days"
    history_days = "history-days"
    overrides = "overrides"
    dedup = "dedup"
    latest = "latest"
    cluster_by = "cluster-by"


@app.command("change")
@app.command()
def create(
    stream: StreamName,
    description: Annotated[str | None, Option(help="What its events are.")] = None,
    schema: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="A JSON Schema; events that fail it are quarantined.")
    ] = None,
    retention_days: Annotated[float | None, Option(help="Age at which events are deleted.")] = None,
    history_days: Annotated[float | None, Option(help="Reach of time travel and of restore.")] = None,
    owner: Annotated[str | None, Option(help="A group that you are in.")] = None,
    closed: Annotated[bool | None, Option("--closed/--open", help="A closed stream takes no events.")] = None,
    clear: Annotated[list[Clearable] | None, Option(help="Put a setting back to its default. Repeatable.")] = None,
    as_json: AsJson = False,
) -> None:
    """Create a stream, or change it. What is omitted stays as it is."""
    options: dict[str, Any] = {
        "description": description,
        "schema": schema and read_schema(schema),
        "retention_days": retention_days,
        "history_days": history_days,
        "owner": owner,
        "closed": closed,
    }
    settings = {name: value for name, value in options.items() if value is not None}
    for setting in clear or []:
        if options.get(setting.name) is not None:
            raise Failure(f"--{setting} and --clear {setting} exclude each other.")
        settings[setting.name] = None
    show(Client().streams.create(stream, **settings), as_json)


@app.command("list")
def list_(
    prefix: Annotated[str, Option(help="The start of tenant.schema.table.")] = "", as_json: AsJson = False
) -> None:
    """List the streams on which you have a right."""
    show_all(Client().streams.list(prefix=prefix), as_json)


@app.command()
def describe(stream: StreamName, as_json: AsJson = False) -> None:
    """Show a stream's settings and size."""
    show(Client().streams.describe(stream), as_json)


@app.command()
def delete(stream: StreamName, as_json: AsJson = False) -> None:
    """Delete a stream. It can be restored while its history is kept."""
    show(Client().streams.delete(stream), as_json)


@app.command()
def dropped(as_json: AsJson = False) -> None:
    """List the deleted streams that can be restored."""
    show_all(Client().streams.dropped(), as_json)


@app.command()
def restore(
    stream: StreamName,
    id: Annotated[str | None, Option(help="Which one, if several were deleted under this name.")] = None,
    to: Annotated[str | None, Option(help="A new name.")] = None,
    as_json: AsJson = False,
) -> None:
    """Bring a deleted stream back."""
    show(Client().streams.restore(stream, id=id, to=to), as_json)


@app.command()
def flush(
    stream: StreamName,
    also_typed: Annotated[bool, Option("--typed", help="Fill the typed cache too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Move acknowledged events into Delta now. Queries never need this."""
    Client().streams.flush(stream, typed=also_typed)
    confirm(as_json, "flushed", stream)


@app.command()
def verify(stream: StreamName, as_json: AsJson = False) -> None:
    """Reconcile the offsets of the stream's Kafka topic with what is stored. Fails if any is missing or doubled."""
    found = Client().streams.verify(stream)
    show(found, as_json) if as_json else show_all(found.partitions, as_json)
    if not found.ok:
        raise Failure(f"{found.stream} does not hold each record of {found.topic} once.")
    note(f"{found.stream} holds each record that it has read of {found.topic} once.")


@app.command()
def history(stream: StreamName, limit: Limit = 100, as_json: AsJson = False) -> None:
    """List the versions that time travel can name."""
    versions = Client().streams.history(stream, limit=limit)
    show_all(versions, as_json)
    if len(versions) == limit:
        note("There may be more: raise --limit.")
