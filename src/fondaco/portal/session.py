"""What a request's session cookie leads to."""

import hmac
from dataclasses import dataclass, field
from functools import cached_property

from starlette.requests import Request

from fondaco.core.vault import Vault

COOKIE = "session"


@dataclass(frozen=True)
class Session:
    secret: str = field(repr=False)
    token: str = field(repr=False)

    @cached_property
    def vault(self) -> Vault:
        """For what only this browser may hand back."""
        return Vault(f"portal:{self.secret}")

    @property
    def csrf_token(self) -> str:
        return self.vault.derived("csrf").hex()

    def issued(self, csrf_token: str) -> bool:
        return hmac.compare_digest(self.csrf_token.encode(), csrf_token.encode())


def session_of(request: Request) -> Session | None:
    found: Session | None = request.scope.get("fondaco.session")
    return found
