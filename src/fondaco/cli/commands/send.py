import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import msgspec
from typer import Argument, Exit, Option

from fondaco.cli.exits import ExitCode, Failure
from fondaco.cli.options import AsJson, StreamName, verb
from fondaco.cli.output import print_json
from fondaco.cli.progress import progress_bar
from fondaco.cli.text import note, visible
from fondaco.client import Client, NotFound, Receipt

app = verb()
_STDIN = Path("-")
_SHOWN_PROBLEMS = 10


@app.command()
def send(
    stream: StreamName,
    files: Annotated[
        list[Path] | None,
        Argument(exists=True, dir_okay=False, allow_dash=True, help="By default, or for -, standard input."),
    ] = None,
    batch_kb: Annotated[int, Option(min=1, max=8192, help="Size of a request.")] = 2048,
    retry_seconds: Annotated[float, Option(min=0, help="How long to try a request again.")] = 60,
    as_json: AsJson = False,
) -> None:
    """Send NDJSON, a JSON array or objects; plain, gzip or zstd. A missing stream is created."""
    if not files and sys.stdin.isatty():
        raise Failure("Name a file, or pipe events in.")
    client = Client(retry_seconds=retry_seconds)
    _create_if_missing(client, stream)
    receipts: list[tuple[str, Receipt]] = []
    try:
        for file in files or [_STDIN]:
            name = "stdin" if file == _STDIN else os.fsencode(file).decode(errors="replace")
            receipts.append((name, Receipt()))
            _send_one(client, stream, file, batch_kb * 1024, lambda so_far: _update_last(receipts, so_far))
    except BaseException as error:
        error.add_note(receipts[-1][0])
        # After a failure or Ctrl-C it matters most to know what is stored.
        if any(receipt.sent for _, receipt in receipts):
            _summarise(stream, receipts, as_json)
        raise
    _summarise(stream, receipts, as_json)
    if any(receipt.quarantined for _, receipt in receipts):
        raise Exit(ExitCode.QUARANTINED)


def _create_if_missing(client: Client, stream: str) -> None:
    try:
        client.streams.describe(stream)
    except NotFound:
        note(f"Created stream {client.streams.create(stream).name}.")


def _update_last(receipts: list[tuple[str, Receipt]], so_far: Receipt) -> None:
    receipts[-1] = (receipts[-1][0], so_far)


def _send_one(client: Client, stream: str, file: Path, batch_bytes: int, record: Callable[[Receipt], None]) -> None:
    with ExitStack() as stack:
        descriptor = (sys.stdin if file == _STDIN else stack.enter_context(file.open("rb"))).fileno()
        size = file.stat().st_size if file != _STDIN and file.is_file() else None
        bar = stack.enter_context(progress_bar())
        task = bar.add_task(visible(file.name), total=size)

        def on_progress(so_far: Receipt) -> None:
            record(so_far)
            position = os.lseek(descriptor, 0, os.SEEK_CUR) if size else None
            bar.update(task, completed=position, description=f"{visible(file.name)}: {so_far.sent:,} events")

        client.send_file(stream, descriptor, batch_bytes=batch_bytes, on_progress=on_progress)


def _summarise(stream: str, receipts: list[tuple[str, Receipt]], as_json: bool) -> None:
    accepted = sum(receipt.accepted for _, receipt in receipts)
    quarantined = sum(receipt.quarantined for _, receipt in receipts)
    problems = [(file, problem) for file, receipt in receipts for problem in receipt.problems]
    if as_json:
        listed = [{"file": file, **msgspec.structs.asdict(problem)} for file, problem in problems]
        print_json({"accepted": accepted, "quarantined": quarantined, "problems": listed})
        return
    for file, problem in problems[:_SHOWN_PROBLEMS]:
        note(f"{file}:{problem.line}: {problem.reason} [{problem.code}]")
    if quarantined:
        note(f"To see all that is quarantined: fondaco quarantine list {stream}")
    print(f"{accepted:,} accepted, {quarantined:,} quarantined.")
