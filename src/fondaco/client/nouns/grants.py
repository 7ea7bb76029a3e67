from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from fondaco.client.connection import Noun, path
from fondaco.client.records import Record

Privilege = Literal["select", "write", "manage"]


class Grant(Record, frozen=True):
    id: str
    table: str
    owner: str
    to: str
    pending: bool
    privilege: str
    columns: list[str | list[str | None]] | None
    row_filter: str | None
    onward: bool
    agreement: str | None
    share: str | None
    expires_at: datetime | None
    created_by: str
    created_at: datetime


class Grants(Noun):
    def create(
        self,
        table: str,
        to: str,
        privilege: Privilege = "select",
        *,
        columns: Sequence[str | Sequence[str | None]] | None = None,
        row_filter: str | None = None,
        onward: bool = False,
        expires_at: datetime | str | None = None,
        owner: str | None = None,
    ) -> Grant:
        """`table` may be `schema.*`, for the owner's present and future tables there."""
        terms = {
            "columns": columns,
            "row_filter": row_filter,
            "onward": onward,
            "expires_at": expires_at,
            "owner": owner,
        }
        return self._api.call(
            "POST", path("grants"), Grant, {"table": table, "to": to, "privilege": privilege, **terms}
        )

    def list(self, *, table: str | None = None) -> Sequence[Grant]:
        """The grants that you manage, and those that you hold."""
        return self._api.items(path("grants"), "grants", Grant, table=table)

    def revoke(self, grant_id: str) -> None:
        self._api.do("DELETE", path("grants", grant_id))
