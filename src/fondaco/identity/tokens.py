"""Bearer tokens: random, stored as hashes, expiring and revocable."""

import hashlib
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, bindparam, insert, select, update

from fondaco.core.errors import AccessDenied, FondacoError, InvalidRequest, NotFound, Unauthenticated
from fondaco.core.models import new_id
from fondaco.core.settings import IdentitySettings
from fondaco.core.store import Actor, Store, Transaction
from fondaco.core.window import Window
from fondaco.identity import principals
from fondaco.identity.models import Caller, ListedToken, NewToken, Principal, Token
from fondaco.identity.schema import principals as principal_rows
from fondaco.identity.schema import tokens

_BY_DIGEST = select(tokens).where(tokens.c.digest == bindparam("digest"), tokens.c.revoked_at.is_(None))


class ReadOnlyTenant(AccessDenied):
    code = "read_only_tenant"


def new_secret(prefix: str) -> str:
    return f"{prefix}_{secrets.token_urlsafe(32)}"


def digest(secret: str) -> str:
    # 256 random bits cannot be guessed, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


class Tokens:
    def __init__(
        self, store: Store, settings: IdentitySettings, external: Callable[[str], Caller] | None = None
    ) -> None:
        self._store = store
        self._settings = settings
        self._external = external

    def refresh(self, caller: Caller) -> Caller:
        """The caller with its present rights, for work that has waited since it signed in."""
        if caller.credential:
            return self.identify(caller.credential)
        # The platform acts for it, as in a task.
        with self._store.read() as db:
            if (present := principals.as_caller(db, caller.id)) is None:
                raise Unauthenticated(f"The account {caller.name!r} has ended.")
        return replace(present, at=self._store.clock.now())

    def authenticate(self, secret: str | None) -> Caller:
        """Every way in comes through here, and so is closed to read-only tenants unless it chooses `identify`."""
        if (caller := self.identify(secret)).is_read_only:
            raise ReadOnlyTenant(f"Tenant {caller.tenant!r} is read-only. It queries what is shared with it, no more.")
        return caller

    def identify(self, secret: str | None) -> Caller:
        """Only for ways in that can change nothing for a caller who `is_read_only`."""
        if not secret:
            raise Unauthenticated("Send a token as `Authorization: Bearer TOKEN`.")
        if self._external and secret.count(".") == 2:
            return replace(self._external(secret), credential=secret, is_external=True, at=self._store.clock.now())
        with self._store.read() as db:
            token = db.execute(_BY_DIGEST, {"digest": digest(secret)}).first()
            if token and token.expires_at <= self._store.clock.now():
                raise Unauthenticated(f"This token expired on {token.expires_at:%Y-%m-%d}. Use a newer one.")
            caller = principals.as_caller(db, token.principal_id, token.expires_at, secret) if token else None
        if caller is None:
            raise Unauthenticated("This token is unknown or was revoked.")
        return replace(caller, at=self._store.clock.now())

    def holder_of(self, secret: str) -> Actor | None:
        """Whose it is or was, for the record of a refusal. It gives no right."""
        with self._store.read() as db:
            row = db.execute(select(principal_rows).join(tokens).where(tokens.c.digest == digest(secret))).first()
        with suppress(FondacoError):
            return Actor(row.id, row.name, row.tenant_id) if row else self.identify(secret)
        return None

    def create(
        self, caller: Caller, principal: str | None = None, description: str = "", days: float | None = None
    ) -> NewToken:
        """A token for the caller, or for a service account that the caller manages. Never for another person."""
        with self._store.transaction() as tx:
            holder = self._holder(tx.db, caller, principal)
            if not _is_among(tx.db, holder, _spoken_for(caller)):
                raise AccessDenied("You may make tokens only for yourself and the service accounts you manage.")
            if caller.is_external and holder.id == caller.id:
                raise AccessDenied("A token of your own would outlast your sign-on. Make a service account instead.")
            return self.issue(tx, caller, holder, description, days)

    def issue(
        self, tx: Transaction, actor: Actor, holder: Principal, description: str, days: float | None = None
    ) -> NewToken:
        if days is not None and days > self._settings.max_token_days:
            raise InvalidRequest(f"A token lasts at most {self._settings.max_token_days:g} days.")
        secret = new_secret("fdc")
        created = insert(tokens).values(
            id=new_id(),
            principal_id=holder.id,
            digest=digest(secret),
            description=description,
            created_at=tx.now,
            expires_at=tx.now + timedelta(days=days or self._settings.token_days),
        )
        token = NewToken.of(tx.db.execute(created.returning(tokens)).one(), principal=holder.name, token=secret)
        tx.record(actor, "token.created", holder.name, tenant_id=holder.tenant_id, token_id=token.id)
        return token

    def list(self, caller: Caller, principal: str | None = None) -> list[Token]:
        with self._store.read() as db:
            holder = self._holder(db, caller, principal)
            if not _is_among(db, holder, _overseen(caller)):
                raise AccessDenied(f"You may not see the tokens of {holder.name!r}.")
            rows = db.execute(select(tokens).where(tokens.c.principal_id == holder.id).order_by("created_at"))
            return [Token.of(row, principal=holder.name) for row in rows]

    def listed(self, caller: Caller, window: Window, *, everyone: bool, ended: bool) -> Sequence[ListedToken]:
        """Those of the caller and its service accounts; with `everyone`, all that it may revoke. By holder."""
        query = select(tokens, principal_rows.c.name.label("principal")).join(principal_rows)
        query = query.where((_overseen if everyone else _spoken_for)(caller))
        if not ended:
            query = query.where(tokens.c.revoked_at.is_(None), tokens.c.expires_at > caller.at)
        with self._store.read() as db:
            rows = db.execute(window.onto(query, principal_rows.c.name).order_by(tokens.c.created_at.desc()))
            return [ListedToken.of(row, is_current=row.digest == digest(caller.credential)) for row in rows]

    def revoke(self, caller: Caller, token_id: str) -> None:
        """Requests that start afterwards are refused; revoking twice is harmless."""
        with self._store.transaction() as tx:
            held = select(principal_rows).join(tokens).where(tokens.c.id == token_id, _overseen(caller))
            row = tx.db.execute(held).first()
            if row is None:
                raise NotFound(f"There is no token {token_id[:80]!r} that you may revoke.")
            live = (tokens.c.id == token_id) & tokens.c.revoked_at.is_(None)
            if tx.db.execute(update(tokens).where(live).values(revoked_at=tx.now)).rowcount:
                tx.record(caller, "token.revoked", row.name, tenant_id=row.tenant_id, token_id=token_id)

    def _holder(self, db: Connection, caller: Caller, name: str | None) -> Principal:
        return principals.get(db, principals.full_name(caller, name or caller.name), "user", "service_account")


def id_of(db: Connection, secret: str) -> str | None:
    """None for a token of single sign-on."""
    found: str | None = db.scalar(select(tokens.c.id).where(tokens.c.digest == digest(secret)))
    return found


def is_live(db: Connection, token_id: str, now: datetime) -> bool:
    live = (tokens.c.id == token_id, tokens.c.revoked_at.is_(None), tokens.c.expires_at > now)
    return db.scalar(select(tokens.c.id).where(*live)) is not None


def _spoken_for(caller: Caller) -> ColumnElement[bool]:
    return (principal_rows.c.id == caller.id) | principal_rows.c.manager_id.in_(caller.acts_as)


def _overseen(caller: Caller) -> ColumnElement[bool]:
    colleagues = (principal_rows.c.tenant_id == caller.tenant_id) & ~principal_rows.c.operator
    return _spoken_for(caller) | colleagues if caller.admin else _spoken_for(caller)


def _is_among(db: Connection, holder: Principal, holders: ColumnElement[bool]) -> bool:
    return db.scalar(select(principal_rows.c.id).where(principal_rows.c.id == holder.id, holders)) is not None
