"""Browser sessions, and the one-time links that start them.

Each stands for a token, which it holds encrypted under its own secret. So it has that token's rights and ends with
it, and the control store alone reveals no token.
"""

from datetime import datetime, timedelta
from typing import Any, Literal

import msgspec
from sqlalchemy import ColumnElement, delete, insert, select, update

from fondaco.core.errors import Unauthenticated
from fondaco.core.settings import IdentitySettings
from fondaco.core.store import Store, Transaction
from fondaco.core.vault import Vault
from fondaco.identity.models import Caller, SignInLink
from fondaco.identity.schema import sessions
from fondaco.identity.tokens import Tokens, digest, new_secret

LINK_PATH = "/sign-in/link/"
_MOST_EACH = 50
_Kind = Literal["session", "link"]


class Held(msgspec.Struct, frozen=True):
    token: str
    # What an issuer needs to renew the token.
    renewal: dict[str, Any] | None = None


class Sessions:
    def __init__(self, store: Store, tokens: Tokens, settings: IdentitySettings) -> None:
        self._store = store
        self._tokens = tokens
        self._settings = settings

    def begin(self, held: Held) -> str:
        """Returns the secret for the cookie."""
        caller = self._tokens.identify(held.token)
        with self._store.transaction() as tx:
            tx.record(caller, "session.begun", caller.name)
            return _keep(tx, caller, "session", held, tx.now + timedelta(hours=self._settings.session_hours))

    def held_by(self, secret: str) -> Held | None:
        return self._find(secret, "session")

    def renew(self, secret: str, held: Held) -> None:
        with self._store.transaction() as tx:
            tx.db.execute(update(sessions).where(_is(secret, "session")).values(sealed=_sealed(secret, held)))

    def end(self, secret: str) -> None:
        with self._store.transaction() as tx:
            tx.db.execute(delete(sessions).where(_is(secret, "session")))

    def end_all(self, caller: Caller) -> None:
        """The caller's sessions in every browser, and unused links."""
        with self._store.transaction() as tx:
            tx.db.execute(delete(sessions).where(sessions.c.principal_id == caller.id))
            tx.record(caller, "sessions.ended", caller.name)

    def new_link(self, caller: Caller, base_url: str) -> SignInLink:
        with self._store.transaction() as tx:
            expires_at = tx.now + timedelta(minutes=self._settings.link_minutes)
            secret = _keep(tx, caller, "link", Held(caller.credential), expires_at)
        return SignInLink(url=f"{base_url.rstrip('/')}{LINK_PATH}{secret}", expires_at=expires_at)

    def behind_link(self, secret: str) -> Caller:
        """Whom it would sign in. Looking does not use it up."""
        return self._tokens.identify(self._of_link(secret).token)

    def redeem_link(self, secret: str) -> Held:
        # Looked up before the write lock is taken, since anyone can call this.
        held = self._of_link(secret)
        with self._store.transaction() as tx:
            if not tx.db.execute(delete(sessions).where(_is(secret, "link"))).rowcount:
                raise _spent_link()
        return held

    def _of_link(self, secret: str) -> Held:
        if (held := self._find(secret, "link")) is None:
            raise _spent_link()
        return held

    def _find(self, secret: str, kind: _Kind) -> Held | None:
        is_live = sessions.c.expires_at > self._store.clock.now()
        with self._store.read() as db:
            sealed = db.scalar(select(sessions.c.sealed).where(_is(secret, kind), is_live))
        return msgspec.json.decode(_vault(secret).open(sealed), type=Held) if sealed else None


def _keep(tx: Transaction, caller: Caller, kind: _Kind, held: Held, expires_at: datetime) -> str:
    own = (sessions.c.principal_id == caller.id) & (sessions.c.kind == kind)
    newest = select(sessions.c.digest).where(own).order_by(sessions.c.expires_at.desc()).limit(_MOST_EACH - 1)
    tx.db.execute(delete(sessions).where((sessions.c.expires_at <= tx.now) | own & sessions.c.digest.not_in(newest)))
    secret = new_secret("fds")
    row = {"digest": digest(secret), "kind": kind, "principal_id": caller.id, "expires_at": expires_at}
    tx.db.execute(insert(sessions).values(**row, sealed=_sealed(secret, held)))
    return secret


def _is(secret: str, kind: _Kind) -> ColumnElement[bool]:
    return (sessions.c.digest == digest(secret)) & (sessions.c.kind == kind)


def _vault(secret: str) -> Vault:
    # A vault's key is the hash of what it is given, and the secret's own hash is stored.
    return Vault(f"session:{secret}")


def _sealed(secret: str, held: Held) -> str:
    return _vault(secret).seal(msgspec.json.encode(held).decode())


def _spent_link() -> Unauthenticated:
    return Unauthenticated("This link is used or has expired. Run `fondaco portal` for a new one.")
