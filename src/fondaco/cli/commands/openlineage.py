import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, FileBinaryRead, Option

from fondaco.cli.exits import Failure
from fondaco.cli.options import AsJson, noun
from fondaco.cli.output import confirm, print_json, show, show_all
from fondaco.client import Client
from fondaco.client.documents import text_of
from fondaco.client.nouns.openlineage import Reported

app = noun()
Namespace = Annotated[str | None, Option(help="For datasets, such as postgres://host:8432.")]
NoStatic = Annotated[bool, Option("--no-static", help="Run events only: do not describe streams and views.")]
_EVENTS_AT_ONCE = 20
_SPACE = re.compile(r"\s*")


@app.command()
def send(
    file: Annotated[FileBinaryRead, Argument(help="JSON or NDJSON; - for standard input.")], as_json: AsJson = False
) -> None:
    """Report the events in a file."""
    events, openlineage = list(_events_in(text_of(file.read(), file.name))), Client().openlineage
    sent = [openlineage.send(events[at : at + _EVENTS_AT_ONCE]) for at in range(0, len(events), _EVENTS_AT_ONCE)]
    show(Reported(events=len(events), edges=sum(each.edges for each in sent)), as_json)


@app.command()
def forget(
    name: Annotated[str | None, Argument(help="A job or dataset as NAMESPACE/NAME, or a table's full name.")] = None,
    before: Annotated[str | None, Option(metavar="DAY", help="Only edges from before this day.")] = None,
    as_json: AsJson = False,
) -> None:
    """Remove edges that you reported; as an administrator, the tenant's."""
    show(Client().openlineage.forget(name, before=before), as_json)


@app.command()
def export(
    days: Annotated[float, Option(help="How far back to begin.")] = 30,
    cursor_file: Annotated[Path | None, Option(dir_okay=False, help="Keeps the place, for the next export.")] = None,
    namespace: Namespace = None,
    no_static: NoStatic = False,
    as_json: AsJson = False,
) -> None:
    """Print events for what ran here, one to a line, or with --json as one array."""
    after = text_of(cursor_file.read_bytes(), cursor_file).strip() if cursor_file and cursor_file.exists() else ""
    events: list[dict[str, Any]] = []
    emit = events.append if as_json else print_json
    for page in Client().openlineage.export(after=after, days=days, namespace=namespace, static=not no_static):
        for event in page.events:
            emit(event)
        after = page.next
    if as_json:
        print_json(events)
    if cursor_file:
        cursor_file.write_text(after)


@app.command()
def namespaces(as_json: AsJson = False) -> None:
    """Show the namespaces that mean this platform."""
    show(Client().openlineage.namespaces(), as_json)


@app.command("set-aliases")
def set_aliases(aliases: Annotated[list[str] | None, Argument()] = None, as_json: AsJson = False) -> None:
    """Say by which further namespaces your tenant's tools know this platform."""
    show(Client().openlineage.set_aliases(aliases or []), as_json)


@app.command()
def connect(
    name: str,
    url: str,
    api_key_file: Annotated[FileBinaryRead | None, Option(help="Holds the API key; - for standard input.")] = None,
    days: Annotated[float | None, Option(help="How far back to begin. [default: 30, or where it was]")] = None,
    namespace: Namespace = None,
    no_static: NoStatic = False,
    as_json: AsJson = False,
) -> None:
    """Push your events to an endpoint, such as Marquez or DataHub."""
    key = text_of(api_key_file.read(), api_key_file.name).strip() if api_key_file else None
    endpoint = Client().openlineage.connect(
        name, url, api_key=key, namespace=namespace, static=not no_static, days=days
    )
    show(endpoint, as_json)


@app.command()
def endpoints(as_json: AsJson = False) -> None:
    """List your endpoints, and how delivery goes."""
    show_all(Client().openlineage.endpoints(), as_json)


@app.command()
def disconnect(name: str, as_json: AsJson = False) -> None:
    """Stop pushing to an endpoint."""
    Client().openlineage.disconnect(name)
    confirm(as_json, "disconnected", name)


def _events_in(text: str) -> Iterator[Any]:
    decoder, at = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        try:
            value, at = decoder.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            raise Failure(f"The file is not JSON at line {error.lineno}: {error.msg}.") from None
        yield from value if isinstance(value, list) else [value]
