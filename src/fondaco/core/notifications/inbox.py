"""Reading one's own notifications. Nobody reads another's, administrators included."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, func, select, update

from fondaco.core.notifications.models import Notification
from fondaco.core.notifications.schema import notifications
from fondaco.core.store import Actor, Store


class Inbox:
    def __init__(self, store: Store) -> None:
        self._store = store

    def list(self, caller: Actor, unread: bool, limit: int, before: int | None = None) -> list[Notification]:
        """Newest first. To page on, pass the last one's position as `before`."""
        query = select(notifications).where(_unread(caller) if unread else _own(caller))
        if before is not None:
            query = query.where(notifications.c.position < before)
        with self._store.read() as db:
            rows = db.execute(query.order_by(notifications.c.position.desc()).limit(limit))
            return [Notification.of(row) for row in rows]

    def count_unread(self, caller: Actor) -> int:
        with self._store.read() as db:
            return db.execute(select(func.count()).where(_unread(caller))).scalar_one()

    def mark_read(self, caller: Actor, ids: Sequence[str] | None) -> int:
        """None means all. An id that is read, gone or another's is passed over. Returns how many were marked."""
        chosen = _unread(caller) if ids is None else _unread(caller) & notifications.c.id.in_(ids)
        with self._store.transaction() as tx:
            return tx.db.execute(update(notifications).where(chosen).values(read_at=tx.now)).rowcount


def _own(caller: Actor) -> ColumnElement[bool]:
    return notifications.c.recipient_id == caller.id


def _unread(caller: Actor) -> ColumnElement[bool]:
    return _own(caller) & notifications.c.read_at.is_(None)
