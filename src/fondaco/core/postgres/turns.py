"""Bounds a node's connections without deadlock, though a thread that holds one may need more."""

import threading
import time
from bisect import insort
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

# For each level of nesting one connection is kept from the levels above it, so the deepest can always go on.
_LEVELS = 3
_STALL_SECONDS = 0.5


class _Held(threading.local):
    def __init__(self) -> None:
        # Across databases, since a thread may hold one's connection while it waits for the other's.
        self.levels: list[int] = []


_HELD = _Held()


@dataclass(eq=False)
class _Waiter:
    level: int
    admitted: threading.Event = field(default_factory=threading.Event)


class Turns:
    """The holders may be waiting for a lock that a waiter has. So if none gives way, the limit does, one at a time."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._taken = 0
        self._admitted_at = [0.0] * (_LEVELS + 1)
        self._waiting: list[_Waiter] = []
        self._lock = threading.Lock()

    @contextmanager
    def take(self, *, urgent: bool = False) -> Iterator[None]:
        """`urgent` goes before the queue of readers."""
        held = _HELD.levels
        level = max(max(held, default=-1) + 1, urgent)
        self._enter(min(level, _LEVELS))
        held.append(level)
        try:
            yield
        finally:
            held.remove(level)
            self._leave()

    def _enter(self, level: int) -> None:
        with self._lock:
            if self._has_room(level):
                self._count(level)
                return
            insort(self._waiting, waiter := _Waiter(level), key=lambda each: -each.level)
        while not waiter.admitted.wait(_STALL_SECONDS / 2):
            with self._lock:
                first = next((each for each in self._waiting if each.level == level), None)
                if first and time.monotonic() - self._admitted_at[level] > _STALL_SECONDS:
                    self._admit(first)

    def _leave(self) -> None:
        with self._lock:
            self._taken -= 1
            while self._waiting and self._has_room(self._waiting[0].level):
                self._admit(self._waiting[0])

    def _has_room(self, level: int) -> bool:
        return self._taken < max(self._limit - _LEVELS, 1) + level

    def _admit(self, waiter: _Waiter) -> None:
        self._waiting.remove(waiter)
        self._count(waiter.level)
        waiter.admitted.set()

    def _count(self, level: int) -> None:
        self._taken += 1
        self._admitted_at[level] = time.monotonic()
