"""Events that travel together, and the server's account of them."""

import os
import uuid
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, Self

import msgspec

from fondaco.client.records import Record

BATCH_BYTES = 2 * 1024 * 1024
_LISTED_PROBLEMS = 100


class Problem(Record, frozen=True):
    line: int
    code: str
    reason: str


class Receipt(Record, frozen=True):
    """`problems` names the first few of the quarantined events."""

    accepted: int = 0
    quarantined: int = 0
    problems: tuple[Problem, ...] = ()

    @property
    def sent(self) -> int:
        return self.accepted + self.quarantined

    def plus(self, later: "Receipt", renumber: Callable[[int], int] | None = None) -> "Receipt":
        """The sum of both. By default, the later one's problems are numbered on from the events of this one."""
        moved = [
            Problem(renumber(each.line) if renumber else self.sent + each.line, each.code, each.reason)
            for each in later.problems[: _LISTED_PROBLEMS - len(self.problems)]
        ]
        return Receipt(self.accepted + later.accepted, self.quarantined + later.quarantined, (*self.problems, *moved))


class Batch(msgspec.Struct, frozen=True):
    """One request. Sent again with its key, it is stored once however often it arrives."""

    stream: str
    body: bytes
    key: str = msgspec.field(default_factory=lambda: uuid.uuid4().hex)

    @classmethod
    def of(cls, stream: str, events: Sequence[bytes]) -> Self:
        # In an array, an event over a limit is quarantined even if it travels alone; as NDJSON it would be an error.
        return cls(stream, b"[%b]" % b",".join(events))

    def events(self) -> list[dict[str, Any]]:
        """What `Client.send` or a producer put in it, with fractions as Decimal."""
        return msgspec.json.Decoder(list[dict[str, Any]], float_hook=Decimal).decode(self.body)

    def __repr__(self) -> str:
        return f"Batch(stream={self.stream!r}, key={self.key!r}, {len(self.body)} bytes)"


class _Saved(msgspec.Struct):
    stream: str
    key: str
    events: msgspec.Raw
    format: int = 1


def save_batches(batches: Iterable[Batch], folder: Path) -> Path:
    """A new file that only its owner can read, with a line for each batch."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder / f"{uuid.uuid4().hex}.batches"
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        for batch in batches:
            file.write(msgspec.json.encode(_Saved(batch.stream, batch.key, msgspec.Raw(batch.body))) + b"\n")
        file.flush()
        os.fsync(file.fileno())
    return path


def load_batches(path: str | os.PathLike[str]) -> list[Batch]:
    """What a program saved as it exited, for `Client.resend`."""
    saved = msgspec.json.Decoder(_Saved).decode_lines(Path(path).read_bytes())
    return [Batch(each.stream, bytes(each.events), each.key) for each in saved]
