"""Puts the parts together, and does their background work."""

import threading
from datetime import timedelta

from sqlalchemy import delete, exists, select

from fondaco.core.notifications.channels import QUOTA_PERIOD, Channels
from fondaco.core.notifications.courier import Courier
from fondaco.core.notifications.inbox import Inbox
from fondaco.core.notifications.mail import Mailer
from fondaco.core.notifications.schema import deliveries, notifications, quota_uses
from fondaco.core.outbound import Outbound
from fondaco.core.settings import Settings
from fondaco.core.store import Store

_SWEEP_EVERY = timedelta(minutes=10)


class Notifications:
    def __init__(self, store: Store, settings: Settings) -> None:
        outbound = Outbound(settings.outbound)
        mailer = Mailer(settings.notifications, settings.outbound.timeout_seconds)
        self.inbox = Inbox(store)
        self.channels = Channels(store, outbound, mailer)
        self._courier = Courier(store, outbound, mailer, settings)
        self._store = store
        self._keep = timedelta(days=settings.notifications.keep_days)
        self._sweep_at = store.clock.now()

    def run(self, stopping: threading.Event) -> None:
        """The background job. It writes only when something is due or has expired."""
        self._courier.dispatch(stopping)
        if self._store.clock.now() >= self._sweep_at:
            self._sweep()

    def _sweep(self) -> None:
        now = self._store.clock.now()
        self._sweep_at = now + _SWEEP_EVERY
        expired = {
            notifications: notifications.c.at < now - self._keep,
            deliveries: (deliveries.c.at < now - self._keep) & (deliveries.c.state != "pending"),
            quota_uses: quota_uses.c.at < now - QUOTA_PERIOD,
        }
        for table, condition in expired.items():
            with self._store.read() as db:
                found = db.scalar(select(exists().where(condition)))
            if found:
                with self._store.transaction() as tx:
                    tx.db.execute(delete(table).where(condition))
