"""The queries in progress, which can be listed and cancelled from any node."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

from fondaco.core.errors import NotFound, Unavailable
from fondaco.core.metrics import QUERIES
from fondaco.core.peers.alone import Peers
from fondaco.identity.models import Caller
from fondaco.sql.models import RunningQuery

State = Literal["queued", "running"]
_ANSWER_SECONDS = 2


@dataclass
class Query:
    id: str
    caller: Caller
    sql: str
    warehouse: str
    started_at: datetime
    deadline: asyncio.Timeout
    state: State = "queued"
    cancelled: bool = False
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)


class _Asker(NamedTuple):
    id: str | None
    tenant_id: str
    admin: bool

    def oversees(self, query: Query) -> bool:
        return self.id == query.caller.id or (self.admin and self.tenant_id == query.caller.tenant_id)


class ActiveQueries:
    def __init__(self, peers: Peers) -> None:
        self._peers = peers
        self._here: dict[str, Query] = {}
        peers.on("list queries", lambda asker: self._list_here(_Asker(*asker)))
        peers.on("cancel query", lambda body: self._cancel_here(_Asker(*body[0]), body[1]))
        QUERIES.labels("queued").set_function(lambda: self.count("queued"))
        QUERIES.labels("running").set_function(lambda: self.count("running"))

    @contextmanager
    def holding(self, query: Query) -> Iterator[None]:
        self._here[query.id] = query
        try:
            yield
        finally:
            del self._here[query.id]

    def count(self, state: State) -> int:
        """On this node."""
        return sum(query.state == state for query in self._here.copy().values())

    async def list(self, caller: Caller) -> list[RunningQuery]:
        """The caller's; for an administrator, the tenant's. Those of a node that does not answer are missing."""
        asker = _Asker(caller.id, caller.tenant_id, caller.admin)
        answers = await asyncio.to_thread(self._peers.ask, "list queries", asker, _ANSWER_SECONDS)
        found = (each for some in (self._list_here(asker), *answers.given.values()) for each in some)
        return sorted(map(RunningQuery.model_validate, found), key=lambda query: query.started_at)

    async def cancel(self, caller: Caller, query_id: str) -> None:
        asker = _Asker(caller.id, caller.tenant_id, caller.admin)
        if self._cancel_here(asker, query_id):
            return
        answers = await asyncio.to_thread(self._peers.ask, "cancel query", [asker, query_id[:80]], _ANSWER_SECONDS)
        if any(answers.given.values()):
            return
        if answers.silent:
            raise Unavailable("A node that may be running the query does not answer. Try again.")
        raise NotFound(f"There is no query {query_id[:80]!r} in progress that you may cancel.")

    def _list_here(self, asker: _Asker) -> Sequence[dict[str, Any]]:
        return [
            {
                "id": query.id,
                "principal": query.caller.name,
                "warehouse": query.warehouse,
                "state": query.state,
                "started_at": query.started_at,
                "sql": query.sql if query.caller.id == asker.id else None,
            }
            for query in self._here.copy().values()
            if asker.oversees(query)
        ]

    def _cancel_here(self, asker: _Asker, query_id: str) -> bool:
        """From any thread."""
        query = self._here.get(query_id)
        if query is None or not asker.oversees(query):
            return False
        query.cancelled = True
        query.loop.call_soon_threadsafe(self._expire, query)
        return True

    def _expire(self, query: Query) -> None:
        if query.id in self._here and not query.deadline.expired():
            query.deadline.reschedule(0)
