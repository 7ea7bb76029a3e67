import threading
import time

import pytest

from fondaco.core import pace


class Stopping(threading.Event):
    """Its waits take no time, but move the clock."""

    now = 0.0

    def wait(self, seconds):
        self.now += seconds
        return self.is_set()


@pytest.fixture
def stopping(monkeypatch):
    stopping = Stopping()
    monkeypatch.setattr(pace, "time", type(time)("time"))
    pace.time.monotonic = lambda: stopping.now
    return stopping


@pytest.mark.parametrize(("pieces", "is_busy", "seconds"), [(32, False, 2), (16, True, 1), (32, True, 2 + 15 * 9 / 16)])
def test_only_long_work_on_a_busy_server_rests(stopping, pieces, is_busy, seconds):
    own = pace.Pace()
    for _ in own.through(range(pieces), stopping):
        stopping.now += 1 / 16
        if is_busy:
            own.note_request()
    assert stopping.now == seconds


def test_a_sweep_of_any_size_is_spread_within_its_time_and_ends_at_shutdown(stopping):
    assert list(pace.spread(range(1000), 5, stopping)) == list(range(1000))
    assert 4.9 < stopping.now <= 5
    stopping.set()
    assert list(pace.spread("ab", 5, stopping)) == list(pace.Pace().through("ab", stopping)) == []
