from collections.abc import Sequence
from datetime import datetime

from msgspec import UNSET

from fondaco.client.connection import Noun, path
from fondaco.client.nouns.tokens import NewToken
from fondaco.client.records import Record


class Tenant(Record, frozen=True):
    name: str
    created_at: datetime


class Tenants(Noun):
    """For the operator."""

    def create(self, name: str, *, first_user: str | None = None) -> NewToken:
        """Returns the token of the tenant's first user, an administrator."""
        return self._api.call("POST", path("tenants"), NewToken, {"name": name, "first_user": first_user or UNSET})

    def list(self) -> Sequence[Tenant]:
        return self._api.items(path("tenants"), "tenants", Tenant)
