"""Owners open their tables to principals of any tenant."""

from sqlalchemy import ColumnElement, Connection, delete, insert, or_, select

from fondaco.access import rights
from fondaco.access.models import Grant, GrantRequest
from fondaco.access.schema import grants
from fondaco.core.errors import NotFound
from fondaco.core.models import new_id
from fondaco.core.store import Store
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.identity.schema import principals as principal_rows
from fondaco.tables import catalog
from fondaco.tables.names import TableName


class Grants:
    def __init__(self, store: Store) -> None:
        self._store = store

    def create(self, caller: Caller, request: GrantRequest) -> Grant:
        """A grant on a stream covers all of its tables. Asking again returns the grant that exists."""
        with self._store.transaction() as tx:
            table = rights.require(tx.db, caller, TableName.parse(request.table, caller.tenant), "own")
            grantee = principals.get(tx.db, principals.full_name(caller, request.to))
            terms = {
                "table_name": table.name,
                "owner_id": table.owner_id,
                "grantee_id": grantee.id,
                "privilege": request.privilege,
            }
            same = [grants.c[name] == value for name, value in terms.items()]
            if not _where(tx.db, *same):
                tx.db.execute(insert(grants).values(id=new_id(), created_at=tx.now, **terms))
                catalog.record(tx, caller, "grant.created", table, to=grantee.name, privilege=request.privilege)
            return _where(tx.db, *same)[0]

    def list(self, caller: Caller, table: str | None = None) -> list[Grant]:
        """The grants on the caller's tables, and those that the caller holds."""
        wanted = or_(grants.c.owner_id.in_(caller.acts_as), grants.c.grantee_id.in_(caller.acts_as))
        if table:
            wanted &= grants.c.table_name == str(TableName.parse(table, caller.tenant))
        with self._store.read() as db:
            return _where(db, wanted)

    def revoke(self, caller: Caller, grant_id: str) -> None:
        """Requests that start afterwards are refused."""
        with self._store.transaction() as tx:
            owned = (grants.c.id == grant_id) & grants.c.owner_id.in_(caller.acts_as)
            found = _where(tx.db, owned)
            if not found:
                raise NotFound(f"There is no grant {grant_id[:80]!r} on a table of yours.")
            owner_id = tx.db.scalar(delete(grants).where(owned).returning(grants.c.owner_id))
            grant = found[0]
            tenant_id = tx.db.scalar(select(principal_rows.c.tenant_id).where(principal_rows.c.id == owner_id))
            details = {"to": grant.to, "privilege": grant.privilege}
            tx.record(caller, "grant.revoked", grant.table, tenant_id=tenant_id, owner_id=owner_id, **details)


def _where(db: Connection, *conditions: ColumnElement[bool]) -> list[Grant]:
    rows = db.execute(
        select(grants, grants.c.table_name.label("table"), principal_rows.c.name.label("to"))
        .join(principal_rows, principal_rows.c.id == grants.c.grantee_id)
        .where(*conditions)
        .order_by(grants.c.table_name, grants.c.created_at)
    )
    return [Grant.of(row) for row in rows]
