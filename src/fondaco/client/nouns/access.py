from collections.abc import Sequence
from datetime import datetime

from fondaco.client.connection import Noun, path
from fondaco.client.records import Record


class Reader(Record, frozen=True):
    principal: str
    sees: str
    why: str
    grant_id: str | None
    columns: list[str | list[str | None]] | None
    row_filter: str | None
    expires_at: datetime | None


class Handover(Record, frozen=True):
    table: str
    owner: str
    offered_to: str | None


class Access(Noun):
    def readers(self, table: str, column: str | None = None) -> Sequence[Reader]:
        """Who can see the table or one of its columns, how much of it, and why."""
        return self._api.items(path("tables", table, "readers"), "readers", Reader, column=column)

    def hand_over(self, table: str, to: str) -> Handover:
        """At once to a group that you are in; to anyone else, as an offer."""
        return self._api.call("POST", path("tables", table, "hand-over"), Handover, {"to": to})

    def offers(self) -> Sequence[Handover]:
        return self._api.items(path("handovers"), "offers", Handover)

    def accept(self, table: str) -> Handover:
        return self._api.call("POST", path("tables", table, "accept"), Handover)

    def decline(self, table: str) -> None:
        self._api.do("POST", path("tables", table, "decline"))

    def ownerless(self) -> Sequence[Handover]:
        return self._api.items(path("ownerless-tables"), "tables", Handover)

    def recover(self, table: str, to: str) -> Handover:
        """For an administrator: give an ownerless table to another person."""
        return self._api.call("POST", path("tables", table, "recover"), Handover, {"to": to})
