"""Reading the audit log."""

from sqlalchemy import ColumnElement, or_, select

from fondaco.core.schema import audit
from fondaco.core.store import Store
from fondaco.identity import principals
from fondaco.identity.models import AuditRecord, Caller


def visible_to(caller: Caller) -> ColumnElement[bool]:
    """What the caller did and what was done to its things; for an administrator, the whole tenant."""
    return or_(*_ways_to_see(caller))


def _ways_to_see(caller: Caller) -> list[ColumnElement[bool]]:
    own = [audit.c.actor_id == caller.id, *(audit.c.owner_id == each for each in sorted(caller.acts_as))]
    return [*own, audit.c.tenant_id == caller.tenant_id] if caller.admin else own


class Audit:
    def __init__(self, store: Store) -> None:
        self._store = store

    def list(
        self, caller: Caller, limit: int, before: int | None = None, *, actor: str = "", subject: str = ""
    ) -> list[AuditRecord]:
        """Newest first. To page on, pass the last record's position as `before`. Filters are whole names."""
        with self._store.read() as db:
            query = select(audit.c.position).order_by(audit.c.position.desc()).limit(limit)
            if before is not None:
                query = query.where(audit.c.position < before)
            if subject:
                query = query.where(audit.c.subject.in_(_readings(caller, subject)))
            if actor:
                if (found := principals.find(db, principals.full_name(caller, actor))) is None:
                    return []
                query = query.where(audit.c.actor_id == found.id)
            # Each way has an index in the log's order. Asked as one, the store would sort all that they find.
            ways = [visible_to(caller)] if actor or subject else _ways_to_see(caller)
            newest = sorted({position for way in ways for position in db.scalars(query.where(way))})[-limit:]
            rows = db.execute(select(audit).where(audit.c.position.in_(newest)).order_by(audit.c.position.desc()))
            return [AuditRecord.of(row) for row in rows]


def _readings(caller: Caller, name: str) -> list[str]:
    """As it stands, and as a principal or a table of the caller's tenant."""
    return [name, name.lower(), principals.full_name(caller, name), f"{caller.tenant}.{name.lower()}"]
