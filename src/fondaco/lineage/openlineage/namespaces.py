"""Tells this platform's tables from those of the same name elsewhere."""

import hashlib
import re
from contextlib import suppress
from functools import cached_property
from urllib.parse import urlsplit

from sqlalchemy import delete, insert, select

from fondaco.core.store import Store
from fondaco.identity.models import Caller
from fondaco.identity.schema import tenants
from fondaco.lineage.openlineage.models import OwnNamespaces
from fondaco.lineage.openlineage.schema import aliases

_LOOPBACK = ("127.0.0.1", "::1")
# A login with a password, and the properties of a connection string.
_SECRETS = re.compile(r"(?<=//)[^/:@]*:[^/]*@|[?;].*")
_LOGIN_OR_QUERY = re.compile(r"(?<=//)[^/:@]*:[^/]*@|\?[\w-]+=.*")


class Namespaces:
    def __init__(self, store: Store) -> None:
        # Known once the server listens.
        self.postgres_port: int | None = None
        self._store = store

    @cached_property
    def own(self) -> str:
        """The same on every node, and unlike any other installation's."""
        with self._store.read() as db:
            first = db.execute(select(tenants.c.id).filter_by(name="main")).scalar_one()
        return f"fondaco://{hashlib.sha256(first.encode()).hexdigest()[:12]}"

    def show(self, caller: Caller) -> OwnNamespaces:
        with self._store.read() as db:
            listed = db.scalars(select(aliases.c.namespace).filter_by(tenant_id=caller.tenant_id))
            return OwnNamespaces(namespace=self.own, aliases=sorted(listed))

    def set_aliases(self, caller: Caller, namespaces: list[str]) -> OwnNamespaces:
        caller.require_admin("say which namespaces mean this platform")
        wanted = sorted(set(map(canonical, namespaces)))
        with self._store.transaction() as tx:
            tx.db.execute(delete(aliases).filter_by(tenant_id=caller.tenant_id))
            for namespace in wanted:
                tx.db.execute(insert(aliases).values(tenant_id=caller.tenant_id, namespace=namespace))
            tx.record(caller, "openlineage.aliases_set", caller.tenant, aliases=wanted)
        return self.show(caller)

    def ours_for(self, caller: Caller, host: str) -> set[str]:
        """`host` is the name by which the caller reached the server, which its Postgres clients will use too."""
        return {self.own, _postgres(host, self.postgres_port), *self.show(caller).aliases}


def canonical(namespace: str) -> str:
    """One spelling for each Postgres server."""
    namespace = _SECRETS.sub("", namespace)
    with suppress(ValueError):
        url = urlsplit(namespace.removeprefix("jdbc:"))
        if url.scheme in ("postgres", "postgresql") and url.hostname:
            return _postgres(url.hostname, url.port or 5432)
    return namespace


def outside_name(namespace: str, name: str) -> str:
    return f"{_SECRETS.sub('', namespace).removesuffix('/')}/{_LOGIN_OR_QUERY.sub('', name).removeprefix('/')}"


def _postgres(host: str, port: int | None) -> str:
    host = "localhost" if host in _LOOPBACK else host.lower()
    return f"postgres://{f'[{host}]' if ':' in host else host}:{port}"
