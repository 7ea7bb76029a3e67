"""Requests from one node to others. They go through the database, so nodes need not reach each other."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Any

import msgspec
import structlog
from sqlalchemy import ColumnElement, Connection, delete, false, func, insert, literal, select, update

from fondaco.core.database import Database
from fondaco.core.models import new_id
from fondaco.core.peers.schema import errands, nodes
from fondaco.core.vault import Vault

log = structlog.get_logger()
_LIFETIME = timedelta(minutes=1)
_AT_ONCE, _POLL_SECONDS = 8, 0.025


class Errands:
    """What they carry is sealed, since it can hold a query's text."""

    def __init__(self, database: Database, vault: Vault, handlers: Mapping[str, Callable[[Any], Any]]) -> None:
        self._database = database
        self._vault = vault
        self._handlers = handlers
        self._threads = ThreadPoolExecutor(_AT_ONCE, "errand")

    def send(self, kind: str, body: Any, to: ColumnElement[bool]) -> tuple[str, list[str]]:
        """Returns its id, and the nodes that it went to."""
        errand_id = new_id()
        values = (*map(literal, (errand_id, kind, self._seal(body))), nodes.c.id, false(), func.now() + _LIFETIME)
        rows = select(*values).where(to).with_for_update(read=True, key_share=True)
        names = ["id", "kind", "sealed_body", "node_id", "is_taken", "expires_at"]
        with self._database.read() as db:
            return errand_id, list(db.scalars(insert(errands).from_select(names, rows).returning(errands.c.node_id)))

    def ask(self, kind: str, body: Any, to: ColumnElement[bool], seconds: float) -> tuple[dict[str, Any], list[str]]:
        """The answers by node, and the nodes that still owe one. One that has gone meanwhile is in neither."""
        (errand_id, asked), deadline = self.send(kind, body, to), time.monotonic() + seconds
        if not asked:
            return {}, []
        own = errands.c.id == errand_id
        while True:
            time.sleep(_POLL_SECONDS)
            with self._database.read() as db:
                rows = db.execute(select(errands.c.node_id, errands.c.sealed_answer).where(own)).all()
                silent = [node_id for node_id, answer in rows if answer is None]
                if not silent or time.monotonic() > deadline:
                    db.execute(delete(errands).where(own))
                    break
        return {node_id: self._open(answer) for node_id, answer in rows if answer}, silent

    def take(self, node_id: str) -> None:
        new = update(errands).where(errands.c.node_id == node_id, ~errands.c.is_taken).values(is_taken=True)
        with self._database.read() as db:
            for row in db.execute(new.returning(errands.c.id, errands.c.kind, errands.c.sealed_body)):
                self._threads.submit(self._do, node_id, *row)

    def expire(self, db: Connection) -> None:
        db.execute(delete(errands).where(errands.c.expires_at < func.now()))

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def _do(self, node_id: str, errand_id: str, kind: str, sealed_body: str) -> None:
        """One that fails, or that only a later version knows, gets no answer."""
        try:
            answer = self._seal(self._handlers[kind](self._open(sealed_body)))
            with self._database.read() as db:
                db.execute(update(errands).filter_by(id=errand_id, node_id=node_id).values(sealed_answer=answer))
        except Exception:
            log.exception("an errand for another node failed", kind=kind)

    def _seal(self, value: Any) -> str:
        return self._vault.seal(msgspec.json.encode(value).decode())

    def _open(self, sealed: str) -> Any:
        return msgspec.json.decode(self._vault.open(sealed))
