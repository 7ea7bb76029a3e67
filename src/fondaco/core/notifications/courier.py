"""Works off the queue of deliveries, at least once each. A channel has a thread of its own while it has work."""

import threading
from datetime import timedelta
from typing import Any

from sqlalchemy import Row, select, update

from fondaco.core.errors import FondacoError
from fondaco.core.jobs import report_failure
from fondaco.core.notifications.mail import Mailer
from fondaco.core.notifications.models import TEST, Message
from fondaco.core.notifications.posting import ChannelRow, report_undelivered
from fondaco.core.notifications.schema import channels, deliveries
from fondaco.core.notifications.webhook import send_webhook
from fondaco.core.outbound import Outbound
from fondaco.core.settings import Settings
from fondaco.core.store import Store

DeliveryRow = Row[*tuple[Any, ...]]
MAX_ATTEMPTS = 10
# Channels served at once. The shares keep one user's or one tenant's dead endpoints from taking every thread.
_MAX_THREADS = 128
_MAX_TENANT_THREADS = 32
_MAX_USER_THREADS = 3
# After this a thread makes way, so that busy channels take turns.
_TURN = timedelta(seconds=5)
# An exchange with a mail server has about this many steps, each with the whole time limit.
_CLAIM_TIMEOUTS = 12


class Courier:
    def __init__(self, store: Store, outbound: Outbound, mailer: Mailer, settings: Settings) -> None:
        self._store = store
        self._outbound = outbound
        self._mailer = mailer
        self._first_pause = timedelta(seconds=settings.notifications.retry_seconds)
        self._claim_length = timedelta(seconds=settings.outbound.timeout_seconds * _CLAIM_TIMEOUTS)
        self._serving: dict[threading.Thread, ChannelRow] = {}

    def dispatch(self, stopping: threading.Event) -> None:
        """Start on what is due, and wait for none of it. With nothing due, this is one indexed read."""
        self._serving = {thread: channel for thread, channel in self._serving.items() if thread.is_alive()}
        due = select(deliveries.c.channel_id).where(deliveries.c.next_try_at <= self._store.clock.now())
        with self._store.read() as db:
            waiting = db.execute(select(channels).where(channels.c.id.in_(due)).order_by(channels.c.served_at)).all()
        for channel in waiting:
            if self._has_room_for(channel):
                # A daemon, since shutdown waits for no endpoint.
                thread = threading.Thread(target=self._serve, args=(channel, stopping), name="deliver", daemon=True)
                self._serving[thread] = channel
                thread.start()

    def _has_room_for(self, channel: ChannelRow) -> bool:
        busy = self._serving.values()
        return (
            len(busy) < _MAX_THREADS
            and all(other.id != channel.id for other in busy)
            and sum(other.tenant_id == channel.tenant_id for other in busy) < _MAX_TENANT_THREADS
            and sum(other.recipient_id == channel.recipient_id for other in busy) < _MAX_USER_THREADS
        )

    def _serve(self, channel: ChannelRow, stopping: threading.Event) -> None:
        turn_ends = self._store.clock.now() + _TURN
        try:
            while not stopping.is_set() and (delivery := self._claim(channel)):
                error = self._attempt(channel, delivery)
                if stopping.is_set():
                    # The store may be closed by now. The claim runs out, and the message goes again.
                    return
                self._settle(channel, delivery, error)
                if error or self._store.clock.now() > turn_ends:
                    return
        except Exception:
            report_failure("notify", channel=channel.id)

    def _claim(self, channel: ChannelRow) -> DeliveryRow | None:
        """Putting the next try off hides a delivery from other nodes, and brings it back if this one dies."""
        with self._store.transaction() as tx:
            due = select(deliveries).where(deliveries.c.channel_id == channel.id, deliveries.c.next_try_at <= tx.now)
            delivery = tx.db.execute(due.order_by(deliveries.c.next_try_at, deliveries.c.position).limit(1)).first()
            if delivery:
                claim = update(deliveries).values(next_try_at=tx.now + self._claim_length)
                tx.db.execute(claim.where(deliveries.c.id == delivery.id))
                tx.db.execute(update(channels).where(channels.c.id == channel.id).values(served_at=tx.now))
            return delivery

    def _attempt(self, channel: ChannelRow, delivery: DeliveryRow) -> str | None:
        """What went wrong, in words for the channel's owner."""
        try:
            message = Message.model_validate(delivery.message)
            if channel.type == "webhook":
                send_webhook(self._outbound, channel.destination, channel.secret, delivery.id, message)
            else:
                self._mailer.send(channel.destination, delivery.id, message)
        except FondacoError as error:
            return str(error)
        except Exception:
            # It still counts as an attempt, or a message that can never be sent would be tried for ever.
            report_failure("notify", channel=channel.id)
            return "The server failed to send it. The operator's log says why."
        return None

    def _settle(self, channel: ChannelRow, delivery: DeliveryRow, error: str | None) -> None:
        attempts, is_test = delivery.attempts + 1, delivery.message["kind"] == TEST
        state = "delivered" if error is None else "failed" if is_test or attempts >= MAX_ATTEMPTS else "pending"
        with self._store.transaction() as tx:
            next_try_at = tx.now + self._first_pause * 2 ** (attempts - 1) if state == "pending" else None
            # It matches nothing if the channel was removed meanwhile, or another node got there first.
            settled = tx.db.execute(
                update(deliveries)
                .where(deliveries.c.id == delivery.id, deliveries.c.attempts == delivery.attempts)
                .values(state=state, attempts=attempts, next_try_at=next_try_at, error=error)
            )
            if settled.rowcount and state == "failed" and not is_test:
                report_undelivered(tx, channel, f"It was tried {attempts} times. {error}")
