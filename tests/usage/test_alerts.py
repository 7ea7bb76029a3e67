"""An owner is told, once, when a stream behaves unlike its past; and not otherwise."""

from datetime import timedelta

import pytest

from fondaco.core.clock import Clock
from fondaco.tables import catalog
from fondaco.tables.names import TableName
from tests.harness import MovableClock, eventually

HOUR = timedelta(hours=1)


class Watched:
    def __init__(self, node):
        self.node, self.owner, self.clock = node, node.operator, node.clock

    def stream(self, name, past):
        """`past` gives the events of each hour that has gone, by how long ago it was; None for no hour at all."""
        stream = self.owner.stream(f"s.{name}")
        with self.node.platform.store.read() as db:
            table = catalog.find(db, TableName.parse(stream, "main"))
        times = ((self.clock.now() - hours * HOUR - HOUR / 6, count) for hours, count in past.items())
        rows = [
            {"table_id": table.id, "outcome": outcome, "events": events, "started_at": at, "ended_at": at}
            for at, count in times
            for outcome, events in (count if isinstance(count, dict) else {"ok": count}).items()
        ]
        self.node.platform.usage_log.add("ingests", rows)
        return stream

    def news(self):
        self.node.platform.usage.alerts.run()
        found = self.owner.call("GET", "/notifications", params={"unread": True})["notifications"]
        self.owner.call("POST", "/notifications/read", {"ids": None})
        self.texts = [each["text"] for each in found]
        return sorted((each["subject"].rpartition(".")[2], each["kind"].partition(".")[2]) for each in found)


@pytest.fixture
def watched(start_node):
    node = start_node(MovableClock(hours=-2))
    node.clock.advance(hours=2)
    return Watched(node)


def hourly(count, start=1, stop=100):
    return dict.fromkeys(range(start, stop), count)


def test_silence_is_judged_by_the_streams_own_rhythm(watched):
    weekdays = {hour: 5 for hour in range(40, 600) if (hour - 40) % 168 < 120}
    watched.stream("stopped", hourly(5, start=2))
    watched.stream("after_outage", hourly(5, 2, 30) | hourly(5, 80, 100))
    watched.stream("steady", hourly(5, start=0))
    watched.stream("nightly", dict.fromkeys(range(20, 300, 24), 5))
    watched.stream("missed_a_night", dict.fromkeys(range(40, 300, 24), 5))
    watched.stream("at_the_weekend", weekdays)
    watched.stream("loaded_once", {50: 10_000})
    watched.owner.call("DELETE", f"/streams/{watched.stream('deleted', hourly(5, start=2))}")
    assert watched.news() == [("after_outage", "silent"), ("missed_a_night", "silent"), ("stopped", "silent")]
    assert watched.news() == []
    watched.owner.send("s.stopped", [{}])
    watched.owner.flush("s.stopped")
    watched.clock.advance(hours=3)
    assert watched.news() == [("steady", "silent"), ("stopped", "silent")]


def test_the_servers_own_absence_is_no_silence(start_node):
    watched = Watched(start_node())
    watched.stream("stopped", hourly(5, start=2))
    assert watched.news() == []
    watched.clock.advance(minutes=20)
    assert watched.news() == [("stopped", "silent")]


def test_volume_is_judged_by_the_busiest_and_the_quiet_hours(watched):
    watched.stream("jumped", hourly(1000) | {0: 5000, 100: 1_000_000})
    watched.stream("daily_peak", hourly(1000) | dict.fromkeys(range(0, 100, 24), 9000))
    watched.stream("tiny", hourly(1) | {0: 20})
    watched.stream("new", {0: 50_000, 1: 10})
    watched.stream("dropped", hourly(1000) | {0: 50})
    assert watched.news() == [("dropped", "volume_dropped"), ("jumped", "volume_jumped")]
    assert "main.s.jumped took 5,000 events in the last hour." in " ".join(watched.texts)
    assert watched.news() == []


def test_a_quarantine_that_grows_unusually(watched):
    usual = {"ok": 1000, "invalid_json": 10}
    watched.stream("as_ever", hourly(usual, start=0))
    watched.stream("worse", hourly(usual) | {0: {"ok": 800, "invalid_json": 200}})
    watched.stream("retracted", hourly(1000) | {0: {"ok": 1000, "retracted": 500}})
    watched.owner.send(first := watched.stream("first_junk", {}), b"{}\n{broken\n")
    watched.owner.flush(first)
    assert watched.news() == [("first_junk", "quarantine_grew"), ("worse", "quarantine_grew")]
    assert watched.news() == []


def test_a_column_that_changes_type(watched):
    stream = watched.stream("orders", {})
    for event, told in [({"total": 1}, 0), ({"total": 2, "new": 1}, 0), ({"total": "n/a"}, 1)]:
        watched.owner.send(stream, [event])
        watched.owner.sql(f"FROM {stream}")
        assert watched.news() == [("orders", "column_retyped")] * told
    assert "main.s.orders.total from BIGINT to" in watched.texts[0]
    assert watched.news() == []


def test_the_watch_runs_by_itself(start_node):
    owner = start_node(Clock(), usage={"watch_seconds": 0.2}, streams={"flush_seconds": 0.1}).operator
    owner.send(owner.stream("s.orders"), b"{}\n{broken\n")
    assert (
        eventually(lambda: owner.call("GET", "/notifications")["notifications"])[0]["kind"] == "stream.quarantine_grew"
    )
    assert eventually(lambda: owner.sql("FROM system.storage"))
