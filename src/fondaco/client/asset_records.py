"""What the use of an asset answers. `json` is a value's text, as it was sent."""

from datetime import datetime
from decimal import Decimal
from typing import Any

import msgspec

from fondaco.client.records import Record


def _fraction(digits: str) -> float | Decimal:
    return float(digits) if Decimal(repr(float(digits))) == Decimal(digits) else Decimal(digits)


# A fraction is a Decimal where a float would round it.
_EXACT = msgspec.json.Decoder(float_hook=_fraction)


class Event(Record, frozen=True):
    id: int
    ingested_at: datetime
    # To go on after this event.
    cursor: str
    json: msgspec.Raw = msgspec.field(name="payload")

    @property
    def payload(self) -> Any:
        return _EXACT.decode(self.json)


class Page(Record, frozen=True):
    events: list[Event]
    cursor: str
    has_more: bool


class Answer(Record, frozen=True):
    version: int
    json: msgspec.Raw = msgspec.field(name="output")

    @property
    def output(self) -> Any:
        return _EXACT.decode(self.json)


class ChartColumn(Record, frozen=True):
    name: str
    type: str
    masked: bool = False


class Chart(Record, frozen=True):
    version: int
    title: str
    mark: str
    x: str | None
    y: list[str]
    series: str | None
    stacked: bool
    columns: list[ChartColumn]
    json: msgspec.Raw = msgspec.field(name="rows")

    @property
    def rows(self) -> Any:
        return _EXACT.decode(self.json)


class Decision(Record, frozen=True):
    # None if no rule held.
    rule: str | None
    outputs: dict[str, Any]


class Decisions(Record, frozen=True):
    version: int
    decisions: list[Decision]


class Credential(Record, frozen=True):
    origin: str
    header: str
