"""Tenants. One is a row and its first user, so it costs nothing until it is used."""

from sqlalchemy import insert, select

from fondaco.core.models import new_id
from fondaco.core.names import InvalidName, sql_name
from fondaco.core.store import Store, Transaction, platform_in
from fondaco.core.window import WHOLE, Window
from fondaco.identity import principals
from fondaco.identity.models import HOSTED, Caller, NewToken, Principal, Tenant
from fondaco.identity.schema import tenants
from fondaco.identity.tokens import Tokens

FIRST_TENANT = "main"
FIRST_USER = "admin"
OPERATOR = f"{FIRST_TENANT}/{FIRST_USER}"


class Tenants:
    def __init__(self, store: Store, tokens: Tokens) -> None:
        self._store = store
        self._tokens = tokens

    def create(self, caller: Caller, name: str, first_user: str = FIRST_USER) -> NewToken:
        """Returns the token of the tenant's first user, an administrator."""
        with self._store.transaction() as tx:
            return self._tokens.issue(tx, caller, add_tenant(tx, caller, name, first_user), "first token")

    def list(self, caller: Caller, window: Window = WHOLE) -> list[Tenant]:
        """Every tenant for the operator; one's own for anyone else."""
        query = select(tenants) if caller.operator else select(tenants).where(tenants.c.id == caller.tenant_id)
        with self._store.read() as db:
            rows = db.execute(window.onto(query, tenants.c.name))
            return [Tenant.of(row) for row in rows]

    def bootstrap(self) -> None:
        """Make the first tenant and the operator, unless they exist."""
        with self._store.transaction() as tx:
            if principals.find(tx.db, OPERATOR) is None:
                tenant_id = add_row(tx, FIRST_TENANT)
                principals.add(tx, tenant_id, OPERATOR, "user", admin=True, operator=True)
                tx.record(platform_in(tenant_id), "tenant.created", FIRST_TENANT, first_user=OPERATOR)

    def recover(self, name: str) -> NewToken:
        """A token for any user. No route leads here: it takes the data directory itself."""
        with self._store.transaction() as tx:
            user = principals.get(tx.db, name.lower(), "user")
            return self._tokens.issue(tx, platform_in(user.tenant_id), user, "issued from the data directory")


def add_tenant(tx: Transaction, caller: Caller, name: str, first_user: str) -> Principal:
    """Returns its first user, who has no token yet."""
    caller.require_operator("create tenants")
    name = sql_name(name, "tenant")
    if name in {"system", "information_schema", "pg_catalog"}:
        raise InvalidName(f"The name {name!r} is reserved.")
    if HOSTED in name:
        raise InvalidName("Only the names of read-only tenants have two underscores in a row.")
    tenant_id = add_row(tx, name)
    user = principals.add(tx, tenant_id, principals.new_name(name, first_user, "user"), "user", admin=True)
    tx.record(caller, "tenant.created", name, tenant_id=tenant_id, first_user=user.name)
    return user


def add_row(tx: Transaction, name: str) -> str:
    if tx.db.execute(select(tenants).where(tenants.c.name == name)).first():
        raise principals.NameTaken(f"Tenant {name!r} exists already.")
    tenant_id = new_id()
    tx.db.execute(insert(tenants).values(id=tenant_id, name=name, created_at=tx.now))
    return tenant_id
