"""What the other nodes keep for themselves: usage records not yet written, and caches."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from sqlalchemy import select

from fondaco.core.peers.alone import Peers
from fondaco.core.store import Store
from fondaco.privacy.erasure.models import Gap
from fondaco.privacy.erasure.schema import erasures
from fondaco.privacy.erasure.work import Waiting, Work

_ANSWER_SECONDS = 20


def ask_all(peers: Peers, kind: str, body: Any = None) -> dict[str, Any]:
    """The answers of all other nodes, by their ids."""
    answers = peers.ask(kind, body, _ANSWER_SECONDS)
    if answers.silent:
        raise Waiting("a node that does not answer")
    return answers.given


class OtherNodes:
    """It must come before the holder of the usage records."""

    name = ""

    def __init__(
        self, store: Store, peers: Peers, write_usage: Callable[[], object], caches: Sequence[Callable[[], object]]
    ) -> None:
        self._store = store
        self._peers = peers
        self._write_usage = write_usage
        self._caches = caches
        self._present_as, self._present_at = peers.id, store.clock.now()
        peers.on("erased", self._clear_here)

    def clear(self, work: Work) -> None:
        ask_all(self._peers, "erased", bool(work.progress.changed))

    def left(self, work: Work) -> Iterable[Gap]:
        return ()

    def has_missed_one(self) -> bool:
        """Whether an erasure may have passed this node over since the last call, because it had been given up."""
        node_id, now, has_missed = self._peers.id, self._store.clock.now(), False
        is_live = self._peers.is_live()
        if node_id != self._present_as or not is_live:
            before = erasures.c.requested_at <= (self._peers.joined_at if is_live else now)
            since = erasures.c.ended_at.is_(None) | (erasures.c.ended_at >= self._present_at)
            with self._store.read() as db:
                has_missed = db.execute(select(erasures.c.id).where(since, before)).first() is not None
        if has_missed:
            self._discard_caches()
        self._present_as, self._present_at = node_id, now
        return has_missed

    def _clear_here(self, has_changed_tables: bool) -> None:
        self._write_usage()
        if has_changed_tables:
            self._discard_caches()

    def _discard_caches(self) -> None:
        for discard in self._caches:
            discard()
