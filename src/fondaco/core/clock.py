"""Time, as something that is passed in, so that tests can move it."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TOLERATED_MICROS = 100_000


class Clock:
    system_ns = staticmethod(time.time_ns)
    _correction_micros = 0

    def micros(self) -> int:
        return self.system_ns() // 1000 + self._correction_micros

    def follow(self, read_other: Callable[[], datetime]) -> None:
        """Go by another clock, if this one is surely off: however long the reading took."""
        before = self.system_ns() // 1000
        other = to_micros(read_other())
        least, most = other - self.system_ns() // 1000, other - before
        if not least - _TOLERATED_MICROS <= self._correction_micros <= most + _TOLERATED_MICROS:
            self._correction_micros = min(max(self._correction_micros, least), most)

    def now(self) -> datetime:
        return from_micros(self.micros())


def from_micros(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)


def to_micros(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)
