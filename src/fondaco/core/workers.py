"""Processes for work that holds the GIL for long stretches, and so would stall the server. They start on demand."""

import gc
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, wait
from typing import Any, TypeVar

from fondaco.core.imports import keep_pandas_out

T = TypeVar("T")
_IDLE_SECONDS = 20
_NICENESS = 10


class Workers:
    def __init__(self, most: int) -> None:
        self.count = min(most, os.cpu_count() or 1)
        self._pool: ProcessPoolExecutor | None = None
        self._lock = threading.Lock()
        self._callers = 0
        self._used_at = 0.0

    def map(self, function: Callable[..., T], calls: Sequence[tuple[Any, ...]]) -> list[T]:
        with self._lock:
            self._callers += 1
            pool = self._pool = self._pool or ProcessPoolExecutor(
                self.count, multiprocessing.get_context("spawn"), _start
            )
        try:
            futures = [pool.submit(function, *arguments) for arguments in calls]
            wait(futures)
            return [future.result() for future in futures]
        except BrokenExecutor:
            with self._lock:
                self._pool = None if self._pool is pool else self._pool
            raise
        finally:
            with self._lock:
                self._callers -= 1
                self._used_at = time.monotonic()

    def stop_if_idle(self, seconds: float = _IDLE_SECONDS) -> None:
        with self._lock:
            if self._pool and not self._callers and time.monotonic() - self._used_at >= seconds:
                self._pool.shutdown()
                self._pool = None


def _start() -> None:
    keep_pandas_out()
    # It yields to ingest, and leaves it to the server to end it.
    os.nice(_NICENESS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # A batch makes a few hundred thousand containers, none of them in a cycle.
    gc.set_threshold(1_000_000)


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
