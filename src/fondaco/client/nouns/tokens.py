from collections.abc import Sequence
from datetime import datetime

from fondaco.client.connection import Noun, path
from fondaco.client.records import Record


class Token(Record, frozen=True):
    id: str
    principal: str
    description: str
    created_at: datetime
    expires_at: datetime
    revoked_at: datetime | None


class NewToken(Token, frozen=True):
    """`token` is shown this once."""

    token: str

    def __repr__(self) -> str:
        # Reprs end up in logs.
        return f"NewToken(id={self.id!r}, principal={self.principal!r})"


class Tokens(Noun):
    """Your own, or those of a service account that you manage."""

    def create(self, *, principal: str | None = None, description: str = "", days: float | None = None) -> NewToken:
        body = {"principal": principal, "description": description, "days": days}
        return self._api.call("POST", path("tokens"), NewToken, body)

    def list(self, *, principal: str | None = None) -> Sequence[Token]:
        return self._api.items(path("tokens"), "tokens", Token, principal=principal)

    def revoke(self, token_id: str) -> None:
        self._api.do("DELETE", path("tokens", token_id))
