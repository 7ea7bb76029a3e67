from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from fondaco.client.connection import Noun, path
from fondaco.client.records import Record

Privilege = Literal["select", "write"]


class Grant(Record, frozen=True):
    id: str
    table: str
    to: str
    privilege: str
    created_at: datetime


class Grants(Noun):
    def create(self, table: str, to: str, privilege: Privilege = "select") -> Grant:
        return self._api.call("POST", path("grants"), Grant, {"table": table, "to": to, "privilege": privilege})

    def list(self, *, table: str | None = None) -> Sequence[Grant]:
        """The grants on your tables, and those that you hold."""
        return self._api.items(path("grants"), "grants", Grant, table=table)

    def revoke(self, grant_id: str) -> None:
        self._api.do("DELETE", path("grants", grant_id))
