import json
import os
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from fondaco.client.connection import Noun, path
from fondaco.client.records import Record

# A table's name, or its `table` with `columns` and `row_filter`.
Tables = Sequence[str | Mapping[str, Any]]


class SharedTable(Record, frozen=True):
    table: str
    columns: list[str | list[str | None]] | None
    row_filter: str | None


class Share(Record, frozen=True):
    name: str
    owner: str
    description: str
    tables: list[SharedTable]
    recipients: list[str]
    revoked: list[str]
    created_at: datetime


class ReceivedTable(Record, frozen=True):
    table: str
    address: str


class Person(Record, frozen=True):
    name: str
    token_expires_at: datetime | None


class Recipient(Record, frozen=True):
    name: str
    tenant: str
    owner: str
    description: str
    shares: list[str]
    people: list[Person]
    created_at: datetime


class Credentials(Record, frozen=True):
    principal: str
    token: str
    expires_at: datetime
    profile: dict[str, Any]

    def __repr__(self) -> str:
        return f"Credentials(principal={self.principal!r}, expires_at={self.expires_at!r})"

    def save(self, file: str | os.PathLike[str]) -> Path:
        """Write the Delta Sharing profile, for your eyes only."""
        target = Path(file)
        with NamedTemporaryFile("w", dir=target.parent, delete=False) as draft:
            json.dump(self.profile, draft, indent=2)
        Path(draft.name).replace(target)
        return target


class Shares(Noun):
    def put(
        self,
        name: str,
        tables: Tables | None = None,
        *,
        recipients: Sequence[str] | None = None,
        description: str | None = None,
    ) -> Share:
        """Create a share, or replace what is given. A recipient is a read-only tenant of yours, or `tenant/name`."""
        body = {"tables": tables, "recipients": recipients, "description": description}
        return self._api.call("PUT", path("shares", name), Share, body)

    def add(self, name: str, tables: Tables = (), *, recipients: Sequence[str] = ()) -> Share:
        body = {"add_tables": tables, "add_recipients": recipients}
        return self._api.call("PATCH", path("shares", name), Share, body)

    def remove(self, name: str, tables: Sequence[str] = (), *, recipients: Sequence[str] = ()) -> Share:
        body = {"remove_tables": tables, "remove_recipients": recipients}
        return self._api.call("PATCH", path("shares", name), Share, body)

    def get(self, name: str) -> Share:
        return self._api.call("GET", path("shares", name), Share)

    def list(self) -> Sequence[Share]:
        return self._api.items(path("shares"), "shares", Share)

    def delete(self, name: str) -> None:
        self._api.do("DELETE", path("shares", name))

    def received(self) -> Sequence[ReceivedTable]:
        """Others' tables that you may read."""
        return self._api.items(path("received-tables"), "tables", ReceivedTable)

    def profile(self, *, principal: str | None = None, days: float | None = None) -> Credentials:
        """A new token for a Delta Sharing client: yours, or that of a service account that you manage."""
        return self._api.call("POST", path("sharing-profiles"), Credentials, {"principal": principal, "days": days})

    def create_recipient(
        self,
        name: str,
        *,
        shares: Sequence[str] = (),
        owner: str | None = None,
        description: str = "",
        days: float | None = None,
    ) -> Credentials:
        """A read-only tenant for a third party."""
        body = {"name": name, "shares": shares, "owner": owner, "description": description, "days": days}
        return self._api.call("POST", path("recipients"), Credentials, body)

    def recipients(self) -> Sequence[Recipient]:
        return self._api.items(path("recipients"), "recipients", Recipient)

    def rotate(
        self, recipient: str, *, person: str = "reader", days: float | None = None, grace_hours: float = 0
    ) -> Credentials:
        """A new token in the place of that person's others. A new name adds a person."""
        body = {"person": person, "days": days, "grace_hours": grace_hours}
        return self._api.call("POST", path("recipients", recipient, "tokens"), Credentials, body)

    def revoke(self, recipient: str, *, person: str = "reader") -> None:
        self._api.do("DELETE", path("recipients", recipient, "tokens", person))

    def end_recipient(self, name: str) -> None:
        self._api.do("DELETE", path("recipients", name))
