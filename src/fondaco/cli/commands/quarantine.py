from typing import Annotated

from typer import Exit, Option

from fondaco.cli.exits import ExitCode, Failure
from fondaco.cli.options import AsJson, Limit, StreamName, noun
from fondaco.cli.output import print_json, show, show_all
from fondaco.cli.text import note
from fondaco.client import Client

app = noun()
Ids = Annotated[list[int] | None, Option("--id", help="Only this event. Repeatable.")]
Code = Annotated[str | None, Option(help="Only those refused with this code.")]


@app.command("list")
def list_(
    stream: StreamName,
    code: Code = None,
    after: Annotated[int, Option(help="An id, to page on from.")] = 0,
    limit: Limit = 100,
    as_json: AsJson = False,
) -> None:
    """List refused events with their reasons, oldest first."""
    events = Client().quarantine.list(stream, code=code, after=after, limit=limit + 1)
    show_all(events[:limit], as_json)
    if len(events) > limit:
        note(f"There are more: add --after {events[limit - 1].id}")


@app.command()
def replay(
    stream: StreamName,
    ids: Ids = None,
    code: Code = None,
    fix: Annotated[list[str] | None, Option(metavar="ID=JSON", help="An event's corrected text. Repeatable.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check events again, and move those that now pass into the stream."""
    fixes = dict(map(_id_and_text, fix)) if fix else None
    outcome = Client().quarantine.replay(stream, ids=ids or None, code=code, fixes=fixes)
    if as_json:
        print_json(outcome)
    else:
        for problem in outcome.problems:
            note(f"Event {problem.id}: {problem.reason} [{problem.code}]")
        print(f"{outcome.replayed:,} replayed, {outcome.remaining:,} still quarantined.")
    if outcome.remaining:
        raise Exit(ExitCode.QUARANTINED)


@app.command()
def discard(
    stream: StreamName,
    ids: Ids = None,
    code: Code = None,
    everything: Annotated[bool, Option("--all", help="Every quarantined event.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete quarantined events for good."""
    if everything == bool(ids or code is not None):
        raise Failure("Say which events: either --all, or --id and --code.")
    show(Client().quarantine.discard(stream, ids=ids or None, code=code), as_json)


def _id_and_text(fix: str) -> tuple[int, str]:
    event_id, _, text = fix.partition("=")
    if not (event_id.isdecimal() and text):
        raise Failure("""Write a fix as ID=JSON, such as --fix '7={"total": 5}'.""")
    return int(event_id), text
