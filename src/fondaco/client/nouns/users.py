from collections.abc import Sequence
from datetime import datetime

from fondaco.client.connection import Noun, path
from fondaco.client.nouns.principals import Principal, without_tenant
from fondaco.client.nouns.tokens import NewToken
from fondaco.client.records import Record


class Invitation(Record, frozen=True):
    """`invitation` is shown this once, and is good for one use."""

    name: str
    invitation: str
    expires_at: datetime

    def __repr__(self) -> str:
        # Reprs end up in logs.
        return f"Invitation(name={self.name!r})"


class Users(Noun):
    def invite(self, name: str, *, admin: bool = False) -> Invitation:
        return self._api.call("POST", path("invitations"), Invitation, {"name": name, "admin": admin})

    def accept(self, invitation: str) -> NewToken:
        """Needs no token: it returns your first."""
        return self._api.call("POST", path("invitations", "accept"), NewToken, {"invitation": invitation})

    def list(self) -> Sequence[Principal]:
        return self._api.items(path("users"), "users", Principal)

    def set_admin(self, name: str, admin: bool = True) -> Principal:
        return self._api.call("PATCH", path("users", without_tenant(self._api, name)), Principal, {"admin": admin})

    def deactivate(self, name: str) -> None:
        self._api.do("DELETE", path("users", without_tenant(self._api, name)))
