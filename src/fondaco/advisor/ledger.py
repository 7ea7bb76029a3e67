"""Advice as it is stored: offered, decided and withdrawn, each time with its audit record."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, false, func, insert, select, update

from fondaco.advisor.looking import AdviceRow, Lead
from fondaco.advisor.models import Advice, AdviceNotFound, AdviceOutdated, Proposal, State
from fondaco.advisor.schema import advice
from fondaco.core.models import new_id
from fondaco.core.notifications.posting import notify
from fondaco.core.store import Actor, Transaction, platform_in
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.identity.schema import principals as principal_rows
from fondaco.tasks.owners import people_behind

MAX_OPEN = 100
IS_OPEN = advice.c.state == "open"


def seen_by(caller: Caller) -> ColumnElement[bool]:
    of_tenant = advice.c.owner_id.is_(None) & (advice.c.tenant_id == caller.tenant_id)
    return advice.c.owner_id.in_(caller.acts_as) | (of_tenant if caller.admin else false())


def where(db: Connection, *conditions: ColumnElement[bool], limit: int | None = None) -> Sequence[AdviceRow]:
    return db.execute(select(advice).where(*conditions).order_by(advice.c.created_at.desc()).limit(limit)).all()


def get(db: Connection, caller: Caller, advice_id: str) -> AdviceRow:
    if not (found := where(db, advice.c.id == advice_id, seen_by(caller))):
        raise AdviceNotFound(advice_id)
    return found[0]


def described(db: Connection, rows: Sequence[AdviceRow]) -> list[Advice]:
    names = principals.names_of(db, (row.decided_by_id for row in rows if row.decided_by_id))
    return [Advice.of(row, decided_by=names.get(row.decided_by_id)) for row in rows]


def has_room_for(db: Connection, lead: Lead) -> bool:
    """It is not open already, has not been turned down, and its owner has few enough of its kind to read."""
    own = _of_owner(lead) & (advice.c.kind == lead.kind)
    if db.execute(select(func.count()).where(own, IS_OPEN)).scalar_one() >= MAX_OPEN:
        return False
    itself = (advice.c.table_id == lead.table.id) if lead.table else false()
    same = own & (advice.c.variant == lead.variant) & ((advice.c.subject == lead.subject) | itself)
    # To restore a table is to turn down the advice that dropped it.
    is_restored = itself & (advice.c.kind == "unread") & (advice.c.state == "accepted")
    return not where(db, same, advice.c.state.in_(("open", "rejected")) | is_restored, limit=1)


def offer(tx: Transaction, lead: Lead, proposal: Proposal) -> None:
    if not has_room_for(tx.db, lead):
        return
    place = {"kind": lead.kind, "subject": lead.subject, "variant": lead.variant, "tenant_id": lead.tenant_id}
    tx.db.execute(delete(advice).filter_by(**place, state="withdrawn").where(_of_owner(lead)))
    table = {"owner_id": lead.table.owner_id, "table_id": lead.table.id} if lead.table else {}
    values = {"id": new_id(), "state": "open", "created_at": tx.now, **place, **table, **proposal.model_dump()}
    row = tx.db.execute(insert(advice).values(values).returning(advice)).one()
    record(tx, platform_in(lead.tenant_id), "advice.offered", row)
    tell(tx, row, "advice.offered", f"{row.summary} To apply it: fondaco advice accept {row.id}")


def revise(tx: Transaction, row: AdviceRow, /, **values: Any) -> bool:
    """False if someone else has decided it first."""
    return tx.db.execute(update(advice).filter_by(id=row.id, state=row.state).values(values)).rowcount > 0


def decide(tx: Transaction, caller: Caller, row: AdviceRow, state: State, **details: Any) -> None:
    if not revise(tx, row, state=state, decided_at=tx.now, decided_by_id=caller.id, applied_at=tx.now):
        raise AdviceOutdated
    record(tx, caller, f"advice.{state}", row, **details)


def close(tx: Transaction, row: AdviceRow, state: State = "withdrawn") -> bool:
    """By the platform itself."""
    if is_closed := revise(tx, row, state=state, decided_at=tx.now, decided_by_id=None):
        record(tx, platform_in(row.tenant_id), f"advice.{state}", row)
    return is_closed


def record(tx: Transaction, actor: Actor, action: str, row: AdviceRow, **details: Any) -> None:
    whose = {"tenant_id": row.tenant_id, "owner_id": row.owner_id}
    tx.record(actor, action, row.subject, **whose, advice=row.id, kind=row.kind, **details)


def tell(tx: Transaction, row: AdviceRow, kind: str, text: str) -> None:
    admins = select(principal_rows.c.id).filter_by(tenant_id=row.tenant_id, admin=True, deactivated_at=None)
    people = people_behind(tx.db, row.owner_id) if row.owner_id else tx.db.scalars(admins).all()
    notify(tx, people, kind, row.subject, text, advice=row.id, advice_kind=row.kind)


def _of_owner(lead: Lead) -> ColumnElement[bool]:
    return (advice.c.tenant_id == lead.tenant_id) & (advice.c.owner_id == (lead.table.owner_id if lead.table else None))
