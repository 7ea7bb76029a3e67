"""Who controls a task. Whoever does already has every right of its owner, so a task lends nothing."""

from typing import Any

from sqlalchemy import Connection, Row, Select, select

from fondaco.core.errors import AccessDenied
from fondaco.core.notifications.posting import notify
from fondaco.core.store import Actor, Transaction
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.identity.schema import principals as principal_rows
from fondaco.tasks.models import TaskNotFound
from fondaco.tasks.schema import tasks

TaskRow = Row[*tuple[Any, ...]]


def spoken_for(db: Connection, caller: Caller) -> set[str]:
    """The caller, its groups, and the service accounts for which it could make a token."""
    managed = principal_rows.c.manager_id.in_(caller.acts_as) & principal_rows.c.deactivated_at.is_(None)
    return {*caller.acts_as, *db.scalars(select(principal_rows.c.id).where(managed))}


def in_tenant(caller: Caller) -> Select[*tuple[Any, ...]]:
    return select(tasks).filter_by(tenant_id=caller.tenant_id).order_by(tasks.c.name)


def find(db: Connection, caller: Caller, name: str) -> TaskRow | None:
    """Whoever owns it."""
    return db.execute(select(tasks).filter_by(tenant_id=caller.tenant_id, name=name.lower())).first()


def controlled(db: Connection, caller: Caller, name: str) -> TaskRow:
    task = find(db, caller, name)
    if task is None or task.owner_id not in spoken_for(db, caller):
        raise TaskNotFound(name)
    return task


def by_id(db: Connection, task_id: str) -> TaskRow:
    return db.execute(select(tasks).filter_by(id=task_id)).one()


def new_owner(db: Connection, caller: Caller, name: str) -> str:
    owner = principals.find(db, principals.full_name(caller, name))
    if owner is None or owner.tenant_id != caller.tenant_id or owner.id not in spoken_for(db, caller):
        raise AccessDenied(f"{name[:200]!r} is not you, nor a group or service account of yours in your tenant.")
    if caller.is_external and owner.id == caller.id:
        raise AccessDenied("A task of your own would outlast your sign-on. Name a group or service account as owner.")
    return owner.id


def require_startable(db: Connection, caller: Caller, task: TaskRow) -> None:
    """A recovered task can be the personal one of someone who could not have made it so."""
    new_owner(db, caller, principals.names_of(db, [task.owner_id])[task.owner_id])


def people_behind(db: Connection, principal_id: str) -> set[str]:
    """Nobody reads the inbox of a service account, so its managers count too."""
    principal = principals.by_id(db, principal_id)
    return principals.people_of(db, filter(None, [principal_id, principal.manager_id if principal else None]))


def tell(tx: Transaction, task: TaskRow, kind: str, text: str, **details: Any) -> None:
    # A group that people enter by sign-on has no members on record.
    people = people_behind(tx.db, task.owner_id) or principals.people_of(tx.db, [task.changed_by_id])
    notify(tx, people, kind, task.name, text, task=task.name, **details)


def record(tx: Transaction, actor: Actor, action: str, task: TaskRow, **details: Any) -> None:
    tx.record(actor, action, task.name, tenant_id=task.tenant_id, owner_id=task.owner_id, **details)
