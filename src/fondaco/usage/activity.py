"""Records of sessions, task runs and refusals."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from typing import NamedTuple

from fondaco.core.errors import FondacoError
from fondaco.core.metrics import REFUSALS, USAGE_DROPPED
from fondaco.core.store import Actor, Store
from fondaco.identity.tokens import Tokens
from fondaco.sql.traces import Channel, TaskAttempt
from fondaco.tables import catalog
from fondaco.tables.definition import Ancestor
from fondaco.tables.names import TableName
from fondaco.usage.datasets import Name, Record, about, storable, who
from fondaco.usage.recorder import Recorder

# Anyone can cause refusals, so they must not crowd out other records.
_MAX_DISTINCT_REFUSALS, _MAX_TOKEN_LENGTH = 2000, 8192


class Refused(NamedTuple):
    code: str
    # Such as `PUT /v1/streams/{table}`: an address as it was sent can hold a secret.
    request: str
    # The caller, or the token that it showed.
    by: Actor | str | None
    table: str | None = None
    client: str = ""
    address: str = ""


class Activity:
    def __init__(self, store: Store, tokens: Tokens, recorder: Recorder) -> None:
        self._store = store
        self._tokens = tokens
        self._recorder = recorder
        # With the time of the first, and their number.
        self._refusals: dict[Refused, tuple[datetime, int]] = {}
        self._lock = threading.Lock()

    @contextmanager
    def session(self, actor: Actor, channel: Channel, address: str) -> Iterator[None]:
        opened_at = self._store.clock.now()
        record = who(actor) | {"session_id": channel.session_id, "client": storable(channel.client), "address": address}
        self._note("sessions", record | {"started_at": opened_at, "event": "opened"})
        try:
            yield
        finally:
            now = self._store.clock.now()
            seconds = (now - opened_at).total_seconds()
            self._note("sessions", record | {"started_at": now, "event": "closed", "seconds": seconds})

    def note_task_attempt(self, attempt: TaskAttempt) -> None:
        self._note("task_runs", attempt._asdict() | who(attempt.owner))

    def note_use(self, actor: Actor, agreement_id: str, what: str, bytes_sent: int) -> None:
        """Of an asset, other than by a query."""
        use = {
            "started_at": self._store.clock.now(),
            "agreement_id": agreement_id,
            "what": what,
            "bytes_sent": bytes_sent,
        }
        self._note("agreement_uses", who(actor) | use)

    def note_refusal(self, refusal: Refused) -> None:
        REFUSALS.labels(refusal.code).inc()
        by = refusal.by
        by = by[:_MAX_TOKEN_LENGTH] if isinstance(by, str) else by and Actor(by.id, by.name, by.tenant_id)
        table = refusal.table and storable(refusal.table)
        refusal = refusal._replace(by=by, table=table, client=storable(refusal.client))
        with self._lock:
            if not self._refusals:
                self._recorder.note(self._refusal_records)
            if len(self._refusals) >= _MAX_DISTINCT_REFUSALS and refusal not in self._refusals:
                USAGE_DROPPED.inc()
                return
            first_at, times = self._refusals.get(refusal) or (self._store.clock.now(), 0)
            self._refusals[refusal] = first_at, times + 1

    def _note(self, name: Name, record: Record) -> None:
        self._recorder.note(partial(list, [(name, record)]))

    def _refusal_records(self) -> Iterator[tuple[Name, Record]]:
        with self._lock:
            refusals, self._refusals = self._refusals, {}
        for refusal, (first_at, times) in refusals.items():
            actor = self._tokens.holder_of(refusal.by) if isinstance(refusal.by, str) else refusal.by
            record = refusal._asdict() | {"started_at": first_at, "times": times}
            yield "refusals", record | (who(actor) | self._wanted(actor, refusal.table) if actor else {})

    def _wanted(self, actor: Actor, typed: str | None) -> Record:
        """The name stays as it was asked for: its stream's would tell the asker that there is one."""
        with suppress(FondacoError), self._store.read() as db:
            name = TableName.parse(typed or "", actor.name.partition("/")[0])
            table = catalog.find(db, name)
            return (about(Ancestor.of(table)) if table else {}) | {"table_name": str(name)}
        return {}
