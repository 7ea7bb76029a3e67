"""Sends each endpoint its events, in order and at least once."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import msgspec
from sqlalchemy import Row, delete, select, update

from fondaco.core.errors import FondacoError, Unavailable
from fondaco.core.jobs import report_failure
from fondaco.core.notifications.posting import notify
from fondaco.core.outbound import Outbound
from fondaco.core.store import Store
from fondaco.core.vault import Vault
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.lineage.openlineage.exporting import NO_TABLE, Cursor, Exporter
from fondaco.lineage.openlineage.models import Event, ExportRequest
from fondaco.lineage.openlineage.schema import endpoints
from fondaco.tasks.owners import people_behind

EndpointRow = Row[*tuple[Any, ...]]
_AT_ONCE, _TURN_SECONDS = 4, 10
_MAX_PAUSE_SECONDS, _FAILURES_TO_TELL = 3600, 3
_DAY = timedelta(days=1)
# The fault is the event's, so to try again would hold up all that follow.
_REJECTIONS = (400, 413, 422)


@dataclass
class _Turn:
    cursor: Cursor
    describes_anew: bool
    sent: int = 0
    rejected: int = 0
    error: str | None = None


class Pusher:
    def __init__(
        self, store: Store, vault: Vault, outbound: Outbound, exporter: Exporter, retry_seconds: float
    ) -> None:
        self._store = store
        self._vault = vault
        self._outbound = outbound
        self._exporter = exporter
        self._retry_seconds = retry_seconds

    def run(self, stopping: threading.Event) -> None:
        with self._store.read() as db:
            due = db.execute(select(endpoints).where(endpoints.c.next_try_at <= self._store.clock.now())).all()
        with ThreadPoolExecutor(_AT_ONCE, "openlineage") as pool:
            for endpoint in due:
                pool.submit(self._serve, endpoint, stopping)

    def _serve(self, endpoint: EndpointRow, stopping: threading.Event) -> None:
        try:
            with self._store.read() as db:
                owner = principals.as_caller(db, endpoint.owner_id)
            if owner is None:
                with self._store.transaction() as tx:
                    tx.db.execute(delete(endpoints).filter_by(id=endpoint.id))
            elif not stopping.is_set():
                self._take_turn(endpoint, replace(owner, at=self._store.clock.now()), stopping)
        except Exception:
            if not stopping.is_set():
                report_failure("openlineage", endpoint=endpoint.id)

    def _take_turn(self, endpoint: EndpointRow, owner: Caller, stopping: threading.Event) -> None:
        turn = _Turn(Cursor.parse(endpoint.cursor), describes_anew=owner.at > endpoint.described_at + _DAY)
        if turn.describes_anew:
            # A stream gains fields, and a view a new name, with no statement that would say so.
            turn.cursor = msgspec.structs.replace(turn.cursor, table=NO_TABLE)
        request = ExportRequest(namespace=endpoint.namespace, static=endpoint.static)
        deadline, more = time.monotonic() + _TURN_SECONDS, True
        try:
            while more:
                steps, more = self._exporter.steps(owner, turn.cursor, request)
                for step in steps:
                    for event in step.events:
                        self._send(endpoint, event, turn)
                    turn.cursor = step.after
                    if stopping.is_set() or time.monotonic() > deadline:
                        return
        except FondacoError as error:
            turn.error = None if stopping.is_set() else str(error)
        finally:
            if turn.error or turn.describes_anew or endpoint.failures or str(turn.cursor) != endpoint.cursor:
                self._save(endpoint, turn)

    def _send(self, endpoint: EndpointRow, event: Event, turn: _Turn) -> None:
        headers = {"Content-Type": "application/json"}
        if endpoint.sealed_api_key:
            headers["Authorization"] = f"Bearer {self._vault.open(endpoint.sealed_api_key)}"
        url, body = self._vault.open(endpoint.sealed_url), msgspec.json.encode(event)
        status = self._outbound.request("POST", url, headers, body, max_answer_bytes=0).status
        if status in _REJECTIONS:
            turn.rejected += 1
        elif 200 <= status < 300:
            turn.sent += 1
        else:
            raise Unavailable(f"{endpoint.origin} answered with status {status}.")

    def _save(self, endpoint: EndpointRow, turn: _Turn) -> None:
        failures = endpoint.failures + 1 if turn.error else 0
        pause = min(self._retry_seconds * 2 ** min(failures - 1, 30), _MAX_PAUSE_SECONDS) if failures else 0
        news = f"It rejected {turn.rejected} events as invalid; they are not sent again." if turn.rejected else None
        if failures >= _FAILURES_TO_TELL:
            news = f"{turn.error} Its events wait, and are tried again."
        with self._store.transaction() as tx:
            tells = news and (endpoint.told_at is None or tx.now > endpoint.told_at + _DAY)
            saved = update(endpoints).filter_by(id=endpoint.id, cursor=endpoint.cursor)
            saved = saved.values(
                cursor=str(turn.cursor),
                described_at=tx.now if turn.describes_anew else endpoint.described_at,
                sent=endpoints.c.sent + turn.sent,
                rejected=endpoints.c.rejected + turn.rejected,
                failures=failures,
                error=turn.error,
                next_try_at=tx.now + timedelta(seconds=pause),
                told_at=tx.now if tells else endpoint.told_at,
            )
            if tx.db.execute(saved).rowcount and tells:
                people = people_behind(tx.db, endpoint.owner_id)
                text = f"Lineage endpoint {endpoint.name} is missing events. {news}"
                notify(tx, people, "openlineage.failed", endpoint.name, text, endpoint=endpoint.name)
