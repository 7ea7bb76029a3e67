"""Single sign-on from a browser: the authorization code flow with PKCE, and the renewal of its tokens."""

import secrets
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import msgspec

from fondaco.api.services import Services
from fondaco.client import errors as client_errors
from fondaco.client.login_store import Login, SignOn
from fondaco.core.errors import NotFound, Unauthenticated, Unavailable
from fondaco.identity.sessions import Held

if TYPE_CHECKING:
    from fondaco.client.login_issuer import IssuerClient


class Attempt(msgspec.Struct, frozen=True):
    """The browser keeps it while it is away, so only that browser can finish the sign-on."""

    issuer: str
    state: str
    verifier: str
    then: str


class SignOns:
    def __init__(self, services: Services) -> None:
        self._sessions = services.sessions
        self._issuers = services.sso.issuers
        self._renewing: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()

    def begin(self, issuer: str, callback: str, then: str) -> tuple[str, Attempt]:
        """Also returns the issuer's page."""
        attempt = Attempt(issuer, secrets.token_urlsafe(24), secrets.token_urlsafe(48), then)
        with _talking_to(self._named(issuer)) as client:
            return client.authorization_page(callback, attempt.state, attempt.verifier), attempt

    def finish(self, attempt: Attempt, callback: str, answer: Mapping[str, str]) -> Held:
        if not secrets.compare_digest(answer.get("state", "").encode(), attempt.state.encode()):
            raise Unauthenticated("This sign-on was not started in this browser. Start it again.")
        with _talking_to(self._named(attempt.issuer)) as client:
            return _held(client.redeem(answer, callback, attempt.verifier))

    def token_of(self, secret: str) -> str | None:
        """The session's token, renewed if that is due."""
        held = self._sessions.held_by(secret)
        if _due_login(held):
            # A refresh token may be good for one use, and a page makes several requests at once.
            with self._renewing.setdefault(secret, threading.Semaphore()):
                held = self._renewed(secret)
        return held.token if held else None

    def _renewed(self, secret: str) -> Held | None:
        held = self._sessions.held_by(secret)
        if (login := _due_login(held)) and login.issuer:
            # The present token serves until it expires.
            with (
                suppress(Unauthenticated, Unavailable, NotFound),
                _talking_to(self._named(login.issuer.name)) as client,
            ):
                self._sessions.renew(secret, held := _held(client.renew(login)))
        return held

    def _named(self, name: str) -> SignOn:
        for each in self._issuers.sign_on(name.partition("/")[0]):
            if each.name == name:
                return msgspec.convert(each.model_dump(), SignOn)
        raise NotFound(f"There is no issuer {name[:200]!r}.")


def _held(login: Login) -> Held:
    return Held(login.token, msgspec.to_builtins(login) if login.refresh_token else None)


def _due_login(held: Held | None) -> Login | None:
    login = msgspec.convert(held.renewal, Login) if held and held.renewal else None
    return login if login and (login.renew_at or 0) <= time.time() else None


@contextmanager
def _talking_to(issuer: SignOn) -> Iterator["IssuerClient"]:
    # Late, since Authlib is slow to import.
    from fondaco.client.login_issuer import IssuerClient

    try:
        with IssuerClient(issuer, None) as client:
            yield client
    except client_errors.Unreachable as error:
        raise Unavailable(str(error)) from None
    except (client_errors.Unauthenticated, client_errors.Misconfigured) as error:
        raise Unauthenticated(str(error)) from None
