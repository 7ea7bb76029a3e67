import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from fondaco.client.connection import Noun, path
from fondaco.client.records import Record

Value = str | int
# A distinctive value; or values by their field, where None stands for any field.
Person = str | Mapping[str | None, Value | Sequence[Value]] | Mapping[str, Value | Sequence[Value]]
People = Person | Iterable[Person]


class Touched(Record, frozen=True):
    table: str
    action: str
    rows: int | None
    mentions: int | None
    older_rows: int | None
    dropped: bool


class Gap(Record, frozen=True):
    place: str
    reason: str


class Recipient(Record, frozen=True):
    principal: str
    table: str
    last_read_at: datetime


class Report(Record, frozen=True):
    people: int
    not_found: list[int]
    tables: list[Touched]
    also: list[str]
    not_traced: list[Gap]
    not_reached: list[Gap]
    recipients: list[Recipient]


class Erasure(Report, frozen=True):
    id: str
    state: str
    waiting_for: str | None
    requested_by: str
    requested_at: datetime
    ended_at: datetime | None
    suppressed_people: int
    suppressed_events: dict[str, int]


class Exported(Record, frozen=True):
    table: str
    rows: list[str]
    withheld: int


class Export(Record, frozen=True):
    tables: list[Exported]
    not_traced: list[Gap]


class Erasures(Noun):
    def preview(self, people: People, *, tables: Sequence[str] = (), blank: Sequence[str] = ()) -> Report:
        body = {"people": _written(people), "tables": tables, "blank": blank}
        return self._api.call("POST", path("erasures", "preview"), Report, body)

    def erase(
        self, people: People, *, tables: Sequence[str] = (), blank: Sequence[str] = (), wait: bool = True
    ) -> Erasure:
        """It cannot be undone. In the tables named in `blank`, or `*`, rows stay without their personal fields."""
        body = {"people": _written(people), "tables": tables, "blank": blank}
        erasure = self._api.call("POST", path("erasures"), Erasure, body)
        return self.wait(erasure.id) if wait else erasure

    def wait(self, erasure_id: str) -> Erasure:
        pause = 0.05
        while (erasure := self.get(erasure_id)).state != "done":
            time.sleep(pause := min(1.3 * pause, 2))
        return erasure

    def get(self, erasure_id: str) -> Erasure:
        return self._api.call("GET", path("erasures", erasure_id), Erasure)

    def list(self, *, limit: int = 100) -> Sequence[Erasure]:
        """Yours, newest first."""
        return self._api.items(path("erasures"), "erasures", Erasure, limit=limit)

    def lift(self, erasure_id: str, people: People | None = None) -> Erasure:
        """Let these people's events in again; by default, everyone's."""
        body = {"people": None if people is None else _written(people)}
        return self._api.call("POST", path("erasures", erasure_id, "lift"), Erasure, body)

    def export(self, people: People, *, tables: Sequence[str] = ()) -> Export:
        """Their own rows in your tables, as you may read them."""
        body = {"people": _written(people), "tables": tables}
        return self._api.call("POST", path("erasures", "export"), Export, body)


def _written(people: People) -> list[dict[str, Any]]:
    listed: Iterable[Any] = [people] if isinstance(people, str | Mapping) else people
    return [
        {
            "identifiers": [
                {"field": field, "value": value}
                for field, given in ({None: person} if isinstance(person, str) else person).items()
                for value in ([given] if isinstance(given, str | int) else given)
            ]
        }
        for person in listed
    ]
