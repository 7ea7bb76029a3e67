"""Reading the audit log."""

from sqlalchemy import ColumnElement, select

from fondaco.core.schema import audit
from fondaco.core.store import Store
from fondaco.identity.models import AuditRecord, Caller


def visible_to(caller: Caller) -> ColumnElement[bool]:
    """What the caller did and what was done to its things; for an administrator, the whole tenant."""
    own = (audit.c.actor_id == caller.id) | audit.c.owner_id.in_(caller.acts_as)
    return own | (audit.c.tenant_id == caller.tenant_id) if caller.admin else own


class Audit:
    def __init__(self, store: Store) -> None:
        self._store = store

    def list(self, caller: Caller, limit: int, before: int | None = None) -> list[AuditRecord]:
        """Newest first. To page on, pass the last record's position as `before`."""
        query = select(audit).where(visible_to(caller)).order_by(audit.c.position.desc()).limit(limit)
        with self._store.read() as db:
            rows = db.execute(query if before is None else query.where(audit.c.position < before))
            return [AuditRecord.of(row) for row in rows]
