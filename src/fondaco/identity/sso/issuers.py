"""The issuers that a tenant's people sign in with. Whoever sets one decides who its users are: only the operator."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, select, true, update

from fondaco.core.errors import Conflict, InvalidRequest, NotFound
from fondaco.core.models import new_id
from fondaco.core.names import label
from fondaco.core.store import Store, Transaction
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.identity.schema import tenants
from fondaco.identity.sso.claims import unmap
from fondaco.identity.sso.discovery import DiscoveryFailed, fetch_keys
from fondaco.identity.sso.models import Issuer, IssuerSettings, SignOn
from fondaco.identity.sso.schema import issuers, mappings

DEFAULTS = {
    "scopes": ["openid", "email", "profile", "offline_access"],
    "name_claim": "email",
    "groups_claim": "groups",
}


class Issuers:
    def __init__(self, store: Store) -> None:
        self._store = store

    def set(
        self, caller: Caller, tenant: str, name: str, settings: IssuerSettings, *, must_be_new: bool = False
    ) -> Issuer:
        """Add an issuer, or change it. A new URL or groups claim drops its mappings: nobody agreed to that one."""
        caller.require_operator("set issuers")
        if settings.url:
            check_url(settings.url)
        with self._store.transaction() as tx:
            if must_be_new and _where(tx.db, issuers.c.name == (full := _full_name(tenant, name))):
                raise Conflict(f"There is an issuer {full!r} already. Change that one, or choose another name.")
            return put(tx, caller, tenant, name, settings)

    def remove(self, caller: Caller, name: str, within: Transaction | None = None) -> None:
        """Its tokens are refused from the next request. Its users stay, with what they own."""
        caller.require_operator("remove issuers")
        with self._store.transaction(within) as tx:
            found = _where(tx.db, issuers.c.name == principals.full_name(caller, name))
            if not found:
                raise NotFound(f"There is no issuer {name[:200]!r}.")
            (issuer,) = found
            unmap(tx, caller, mappings.c.issuer_id == issuer.id)
            tx.db.execute(delete(issuers).where(issuers.c.id == issuer.id))
            tx.record(caller, "issuer.removed", issuer.name, tenant_id=issuer.tenant_id, url=issuer.url)

    def list(self, caller: Caller) -> Sequence[Issuer]:
        """Every issuer for the operator; those of one's own tenant for anyone else."""
        with self._store.read() as db:
            return _where(db, true() if caller.operator else issuers.c.tenant_id == caller.tenant_id)

    def sign_on(self, tenant: str) -> Sequence[SignOn]:
        """For anyone. A tenant that does not exist looks like one without issuers."""
        with self._store.read() as db:
            return [SignOn(**issuer.model_dump()) for issuer in _where(db, tenants.c.name == tenant.lower())]


def check_url(url: str) -> None:
    try:
        fetch_keys(url)
    except DiscoveryFailed as failure:
        raise InvalidRequest(f"Cannot use this URL as an issuer: {failure}.") from None


def put(tx: Transaction, caller: Caller, tenant: str, name: str, settings: IssuerSettings) -> Issuer:
    """The caller is the operator, and the URL has been checked."""
    name, given = _full_name(tenant, name), settings.model_dump(exclude_none=True)
    if found := _where(tx.db, issuers.c.name == name):
        _change(tx, caller, found[0], given)
    else:
        _add(tx, caller, name, given)
    return _where(tx.db, issuers.c.name == name)[0]


def all_issuers(db: Connection) -> list[Issuer]:
    return _where(db, true())


def issuers_at(db: Connection, url: str) -> list[Issuer]:
    return _where(db, issuers.c.url == url)


def _full_name(tenant: str, name: str) -> str:
    return f"{tenant.lower()}/{label(name, 'token issuer')}"


def _where(db: Connection, wanted: ColumnElement[bool]) -> list[Issuer]:
    query = select(issuers, tenants.c.name.label("tenant")).join(tenants).where(wanted).order_by(issuers.c.name)
    return [Issuer.of(row) for row in db.execute(query)]


def _add(tx: Transaction, caller: Caller, name: str, given: dict[str, Any]) -> None:
    tenant = name.partition("/")[0]
    tenant_id = tx.db.scalar(select(tenants.c.id).where(tenants.c.name == tenant))
    if tenant_id is None:
        raise NotFound(f"There is no tenant {tenant[:80]!r}.")
    if not {"url", "client_id"} <= given.keys():
        raise InvalidRequest(f"There is no issuer {name!r} yet, and a new one needs a URL and a client id.")
    values: dict[str, Any] = {**DEFAULTS, "audience": given["client_id"], **given}
    _require_distinct(tx.db, name, values["url"], values["audience"])
    tx.db.execute(insert(issuers).values(id=new_id(), tenant_id=tenant_id, name=name, created_at=tx.now, **values))
    tx.record(caller, "issuer.added", name, tenant_id=tenant_id, **values)


def _change(tx: Transaction, caller: Caller, issuer: Issuer, given: dict[str, Any]) -> None:
    if issuer.audience == issuer.client_id and "client_id" in given:
        given = {"audience": given["client_id"], **given}
    changes = {field: value for field, value in given.items() if value != getattr(issuer, field)}
    if not changes:
        return
    _require_distinct(tx.db, issuer.name, changes.get("url", issuer.url), changes.get("audience", issuer.audience))
    if changes.keys() & {"url", "groups_claim"}:
        unmap(tx, caller, mappings.c.issuer_id == issuer.id)
    tx.db.execute(update(issuers).where(issuers.c.id == issuer.id).values(**changes))
    tx.record(caller, "issuer.changed", issuer.name, tenant_id=issuer.tenant_id, **changes)


def _require_distinct(db: Connection, name: str, url: str, audience: str) -> None:
    for other in issuers_at(db, url):
        if other.audience == audience and other.name != name:
            raise Conflict(f"Issuer {other.name!r} has this URL and audience. Give each tenant an audience of its own.")
