"""Time, as something that is passed in, so that tests can move it."""

import time
from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Clock:
    def micros(self) -> int:
        return time.time_ns() // 1000

    def now(self) -> datetime:
        return from_micros(self.micros())


def from_micros(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)


def to_micros(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)
