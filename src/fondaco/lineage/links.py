"""The graph as the platform knows it, before anything is hidden from a reader."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import NamedTuple, Self, TypeVar

import msgspec

from fondaco.core.errors import InvalidRequest
from fondaco.lineage.models import EdgeKind, Period
from fondaco.tables.paths import Keys

T = TypeVar("T")
_RECENT = timedelta(days=30)


class Node(NamedTuple):
    # Streams and views are of kind `table` here, since one may take another's place.
    kind: str
    name: str
    # What tells it from a namesake: its owner's id, or for what is outside, its tenant's name.
    scope: str = ""

    @property
    def tenant(self) -> str:
        if self.kind in ("job", "dataset"):
            return self.scope
        return self.name.partition("." if self.kind == "table" else "/")[0]


class Flow(msgspec.Struct, frozen=True, array_like=True):
    """What a link takes from one column of its source."""

    suffix: str
    column: str
    # In a stream's events, or else beginning with the column. None for a column that the platform adds.
    keys: Keys | None
    # As for an origin; or `named` if a view mentions the column and does not show it; or `granted`.
    how: str
    to: str = ""


_FLOWS = msgspec.json.Decoder(list[Flow])


def packed(flows: Iterable[Flow]) -> bytes:
    return b"[%b]" % b",".join(sorted(set(map(msgspec.json.encode, flows))))


class Link(NamedTuple):
    source: Node
    target: Node
    kind: EdgeKind
    first_at: datetime
    # None while a definition still says so.
    last_at: datetime | None
    packed_flows: bytes = b"[]"
    reporter_id: str | None = None
    # The reporter's tenant, by name.
    reported_in: str | None = None

    @property
    def flows(self) -> list[Flow]:
        return _FLOWS.decode(self.packed_flows)


@dataclass(frozen=True)
class Window:
    since: datetime
    until: datetime
    # A definition counts if it was in force at any moment from this one to `until`.
    defined_since: datetime
    now: datetime

    @classmethod
    def of(cls, period: Period, now: datetime) -> Self:
        """With no start: the definitions in force at its end, and the use made in the month before."""
        until = min(period.until or now, now)
        if period.since and period.since >= until:
            raise InvalidRequest("since must be in the past, and before until.")
        return cls(period.since or until - _RECENT, until, period.since or until, now)

    def holds(self, since: datetime, until: datetime | None) -> bool:
        return since <= self.until and (until is None or until > self.defined_since)


def overlap(one: Keys, other: Keys) -> bool:
    return one[: len(other)] == other[: len(one)]


def in_batches(items: Iterable[T], size: int = 5000) -> Iterator[list[T]]:
    """A database takes only so many parameters."""
    rest = iter(items)
    return iter(lambda: list(islice(rest, size)), [])
