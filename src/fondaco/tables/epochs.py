"""Erasure rewrites files under their own names. It then begins an epoch, and each node drops what it had kept."""

import secrets
import threading
import time

from sqlalchemy import delete, insert, select

from fondaco.core.jobs import Job
from fondaco.core.schema import counters
from fondaco.core.store import Store
from fondaco.tables.file_cache import FileCache

_NAME = "file epoch"
# A node goes by its last look for this long, so that no query waits for one.
_TRUSTED_SECONDS = 1
_SWEEP_SECONDS = 600


class Epochs:
    def __init__(self, store: Store, cache: FileCache) -> None:
        self._store = store
        self._cache = cache
        self._lock = threading.Lock()
        self._known: int | None = None
        self._trusted_until = 0.0

    def jobs(self) -> list[Job]:
        return [
            Job("file epoch", _TRUSTED_SECONDS / 2, lambda _: self._catch_up(), on_every_node=True),
            Job("file cache", _SWEEP_SECONDS, lambda _: self._cache.sweep(), on_every_node=True),
        ]

    def present(self) -> int:
        if time.monotonic() >= self._trusted_until:
            self._catch_up()
        return self._known or 0

    def begin(self) -> None:
        """When this returns, no node starts a read from what it had kept, even one that is paused or down."""
        with self._store.transaction() as tx:
            tx.db.execute(delete(counters).filter_by(name=_NAME))
            # Not a count, which would repeat itself after a restore.
            tx.db.execute(insert(counters).values(name=_NAME, value=secrets.randbits(62)))
        time.sleep(_TRUSTED_SECONDS)
        self._catch_up()

    def _catch_up(self) -> None:
        asked = time.monotonic()
        with self._store.read() as db:
            epoch = db.scalar(select(counters.c.value).filter_by(name=_NAME)) or 0
        with self._lock:
            # A look that began later may have ended sooner.
            if asked + _TRUSTED_SECONDS > self._trusted_until:
                if epoch != self._known:
                    self._cache.enter(epoch)
                self._known, self._trusted_until = epoch, asked + _TRUSTED_SECONDS
