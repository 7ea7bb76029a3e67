"""Long background work gives way to requests, with which it shares one interpreter."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")
_QUIET_SECONDS, _FREE_SECONDS = 1.0, 1.0
# A tenth of the time is left to the work, so that a server which is never quiet still catches up.
_REST_PER_SECOND = 9
_LONGEST_GAP_SECONDS = 0.1


class Pace:
    def __init__(self) -> None:
        self._quiet_at = 0.0

    def note_request(self) -> None:
        self._quiet_at = time.monotonic() + _QUIET_SECONDS

    def through(self, pieces: Iterable[T], stopping: threading.Event) -> Iterator[T]:
        """Rests between pieces while requests arrive, unless the work is short. It ends at shutdown."""
        began = resumed = time.monotonic()
        for piece in pieces:
            now = time.monotonic()
            rested_at = now + _REST_PER_SECOND * (now - resumed) if now - began > _FREE_SECONDS else now
            while (rest := min(rested_at, self._quiet_at) - time.monotonic()) > 0 and not stopping.wait(rest):
                pass
            if stopping.is_set():
                return
            resumed = time.monotonic()
            yield piece


# One for the process, as the interpreter's lock is.
PACE = Pace()


def spread(pieces: Sequence[T], seconds: float, stopping: threading.Event) -> Iterator[T]:
    """For a steady load: as a trickle and not a burst, with gaps of `seconds` in all at most. It ends at shutdown."""
    for at, piece in enumerate(pieces):
        if stopping.wait(min(seconds / len(pieces), _LONGEST_GAP_SECONDS) if at else 0):
            return
        yield piece
