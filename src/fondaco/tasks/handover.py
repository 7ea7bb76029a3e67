"""A task changes hands. It arrives paused, since its SQL would run with the rights of one who did not write it."""

from sqlalchemy import ColumnElement, Connection, select

from fondaco.access import ownership
from fondaco.core.notifications.posting import notify
from fondaco.core.portions import Portion, read_portion
from fondaco.core.store import Actor, Store, Transaction, platform_in
from fondaco.core.window import Window
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.tasks import owners, runs
from fondaco.tasks.models import TaskHandover, TaskNotFound
from fondaco.tasks.owners import TaskRow
from fondaco.tasks.schema import tasks

NEWLY_OWNERLESS = ~tasks.c.is_ownerless & tasks.c.owner_id.in_(ownership.DEPARTED)


def transfer(tx: Transaction, actor: Actor, task: TaskRow, owner_id: str, action: str = "task.handed_over") -> TaskRow:
    runs.cancel(tx, task.id)
    names = principals.names_of(tx.db, [task.owner_id, owner_id])
    cleared = dict.fromkeys(["offered_to_id", "next_run_at", "problem", "tell_at", "told_code"])
    moved = runs.change_task(tx, task.id, owner_id=owner_id, paused=True, is_ownerless=False, **cleared)
    owners.record(tx, actor, action, moved, was=names[task.owner_id], to=names[owner_id])
    return moved


def stop_if_ownerless(tx: Transaction, task: TaskRow) -> None:
    if ownership.is_kept_from_above(tx.db, task.owner_id):
        return
    runs.cancel(tx, task.id)
    runs.change_task(tx, task.id, paused=True, is_ownerless=True, next_run_at=None, problem="Its owner has left.")
    owners.record(tx, platform_in(task.tenant_id), "task.paused", task, reason="Its owner has left.")
    told = {user.id for user in principals.in_tenant(tx.db, task.tenant_id, "user") if user.admin}
    told.update(*(owners.people_behind(tx.db, child.owner_id) for child in runs.children(tx.db, task.id)))
    text = f"Task {task.name} has stopped: its owner has left. An administrator can use `fondaco tasks recover`."
    notify(tx, told, "task.stopped", task.name, text, task=task.name)


def is_ownerless(db: Connection, task: TaskRow) -> bool:
    has_departed = db.scalar(select(tasks.c.id).where(tasks.c.id == task.id, tasks.c.owner_id.in_(ownership.DEPARTED)))
    return bool(has_departed) and not ownership.is_kept_from_above(db, task.owner_id)


class Handovers:
    def __init__(self, store: Store) -> None:
        self._store = store

    def hand_over(self, caller: Caller, name: str, to: str) -> TaskHandover:
        """At once to a group or service account of the caller's. Anyone else must accept."""
        with self._store.transaction() as tx:
            task = owners.controlled(tx.db, caller, name)
            heir = principals.get(tx.db, principals.new_name(caller.tenant, to, "user"))
            if heir.id == task.owner_id:
                return _described(tx.db, runs.change_task(tx, task.id, offered_to_id=None))
            if heir.id in owners.spoken_for(tx.db, caller):
                return _described(tx.db, transfer(tx, caller, task, owners.new_owner(tx.db, caller, heir.name)))
            owners.record(tx, caller, "task.offered", task, to=heir.name)
            text = f"{caller.name} offers {heir.name} the task {task.name}."
            notify(tx, owners.people_behind(tx.db, heir.id), "task.offered", task.name, text, task=task.name)
            return _described(tx.db, runs.change_task(tx, task.id, offered_to_id=heir.id))

    def offers(self, caller: Caller) -> list[TaskHandover]:
        """Those made to the caller, and by it."""
        with self._store.read() as db:
            own = owners.spoken_for(db, caller)
            is_party = tasks.c.offered_to_id.in_(own) | tasks.c.owner_id.in_(own)
            return [_described(db, task) for task in _where(db, caller, is_party, tasks.c.offered_to_id.is_not(None))]

    def offered_to(self, caller: Caller, window: Window) -> Portion[TaskHandover]:
        with self._store.snapshot() as db:
            wanted = owners.in_tenant(caller).where(tasks.c.offered_to_id.in_(owners.spoken_for(db, caller)))
            return read_portion(db, wanted, window, lambda rows: [_described(db, task) for task in rows])

    def decline(self, caller: Caller, name: str) -> None:
        with self._store.transaction() as tx:
            task = runs.change_task(tx, _offered(tx.db, caller, name).id, offered_to_id=None)
            owners.record(tx, caller, "task.offer_declined", task)
            owners.tell(tx, task, "task.offer_declined", f"{caller.name} has declined the task {task.name}.")

    def accept(self, caller: Caller, name: str) -> TaskHandover:
        with self._store.transaction() as tx:
            task = _offered(tx.db, caller, name)
            heir = principals.names_of(tx.db, [task.offered_to_id])[task.offered_to_id]
            owners.tell(tx, task, "task.handed_over", f"{caller.name} has accepted the task {task.name}.")
            return _described(tx.db, transfer(tx, caller, task, owners.new_owner(tx.db, caller, heir)))

    def ownerless(self, caller: Caller) -> list[TaskHandover]:
        caller.require_admin("see the tasks that have no owner")
        with self._store.read() as db:
            found = _where(db, caller, tasks.c.owner_id.in_(ownership.DEPARTED))
            return [_described(db, task) for task in found if is_ownerless(db, task)]

    def recover(self, caller: Caller, name: str, to: str) -> TaskHandover:
        """An administrator names another person, who gets its SQL and none of the rights that it ran with."""
        caller.require_admin("recover tasks")
        with self._store.transaction() as tx:
            task = owners.find(tx.db, caller, name)
            if task is None or not is_ownerless(tx.db, task):
                raise TaskNotFound(name)
            heir = ownership.heir_for(tx.db, caller, to, task.owner_id)
            text = f"Task {task.name} had no owner left. {caller.name} has given it to {heir.name}; it is paused."
            notify(tx, ownership.everyone(tx.db, caller.tenant_id), "task.recovered", task.name, text, task=task.name)
            return _described(tx.db, transfer(tx, caller, task, heir.id, "task.recovered"))


def _offered(db: Connection, caller: Caller, name: str) -> TaskRow:
    task = owners.find(db, caller, name)
    if task is None or task.offered_to_id not in owners.spoken_for(db, caller):
        raise TaskNotFound(name)
    return task


def _where(db: Connection, caller: Caller, *conditions: ColumnElement[bool]) -> list[TaskRow]:
    return list(db.execute(owners.in_tenant(caller).where(*conditions)))


def _described(db: Connection, task: TaskRow) -> TaskHandover:
    names = principals.names_of(db, filter(None, [task.owner_id, task.offered_to_id]))
    return TaskHandover(task=task.name, owner=names[task.owner_id], offered_to=names.get(task.offered_to_id))
