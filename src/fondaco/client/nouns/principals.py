"""What users, service accounts and groups share. Inside your own tenant, `name` stands for `tenant/name`."""

from datetime import datetime

from fondaco.client.connection import Connection, path
from fondaco.client.errors import InvalidInput
from fondaco.client.records import Record


class Principal(Record, frozen=True):
    name: str
    kind: str
    admin: bool
    operator: bool
    created_at: datetime
    deactivated_at: datetime | None
    manager: str | None


class Profile(Record, frozen=True):
    name: str
    tenant: str
    kind: str
    admin: bool
    operator: bool
    groups: list[str]
    token_expires_at: datetime | None


def whoami(api: Connection) -> Profile:
    return api.call("GET", path("me"), Profile)


def with_tenant(api: Connection, name: str) -> list[str]:
    return name.split("/", 1) if "/" in name else [whoami(api).tenant, name]


def without_tenant(api: Connection, name: str) -> str:
    if "/" not in name:
        return name
    tenant, short = name.split("/", 1)
    if tenant.lower() != whoami(api).tenant:
        raise InvalidInput(f"{name!r} is not in your tenant.")
    return short
