import math
import os
import random
import threading
from itertools import pairwise
from pathlib import Path

import pytest

from fondaco.tables import catalog
from fondaco.tables.compaction import plan_merges
from fondaco.tables.files import DataFile
from tests.harness import MovableClock, eventually, refused
from tests.stored import stock_table, stored

MANUAL = {"streams": {"flush_seconds": 1e9}, "tables": {"upkeep_seconds": 1000, "sweep_seconds": 1e9}}


@pytest.fixture
def past(start_node):
    """A server whose clock starts 20 days ago, since Delta's vacuum goes by the real time."""
    return start_node(MovableClock(days=-20), **MANUAL)


def tend(node):
    node.platform.upkeep._written.clear()
    with node.platform.store.read() as db:
        tables = catalog.where(db)
    for table in tables:
        node.platform.upkeep.tend(table, threading.Event())


def send_and_flush(user, stream, *numbers):
    for number in numbers:
        user.send(stream, [{"n": number}])
        user.flush(stream)


def numbers(user, table):
    return user.column(f"SELECT (payload->>'n')::INT FROM {table} ORDER BY _id")


def location(user, stream):
    return user.call("GET", f"/streams/{stream}")["location"]


def test_compaction_keeps_order_and_old_versions_until_vacuum(past):
    user, stream = past.operator, past.operator.stream(history_days=30)
    send_and_flush(user, stream, *range(5))
    tend(past)
    tend(past)
    stock = stock_table(location(user, stream))
    assert len(stock.file_uris()) == 1
    assert stock.to_pyarrow_table(engine="datafusion")["_id"].to_pylist() == [1, 2, 3, 4, 5]
    assert numbers(user, f"{stream}__raw AT (VERSION => 1)") == [0, 1]
    user.stream(history_days=7)
    past.clock.advance(days=20)
    tend(past)
    assert len(stored(past, "*/raw/0*.parquet")) == 1
    assert numbers(user, f"{stream}__raw") == [0, 1, 2, 3, 4]
    with refused("history_unavailable"):
        numbers(user, f"{stream}__raw AT (VERSION => 1)")


@pytest.mark.embedded
def test_vacuum_takes_orphans_but_not_files_that_await_their_commit(past):
    user, stream = past.operator, past.operator.stream()
    send_and_flush(user, stream, 0)
    user.send(stream, [{"n": 1, "pad": "x" * 400_000}])
    (orphan := Path(location(user, stream), "orphan.parquet")).touch()
    for path in orphan.parent.glob("*.parquet"):
        os.utime(path, (0, 0))
    tend(past)
    assert not orphan.exists()
    assert numbers(user, f"{stream}__raw") == [0, 1]


def test_retention_removes_old_events_and_time_travel_still_sees_them(past):
    user, stream = past.operator, past.operator.stream(retention_days=3, history_days=30)
    for day in range(5):
        send_and_flush(user, stream, day)
        tend(past)
        before = past.clock.now()
        past.clock.advance(days=1, hours=4)
    assert numbers(user, f"{stream}__raw") == [2, 3, 4]
    tend(past)
    assert numbers(user, f"{stream}__raw") == [3, 4]
    past.clock.advance(days=3)
    tend(past)
    assert numbers(user, f"{stream}__raw") == []
    assert numbers(user, f"{stream}__raw AT (TIMESTAMP => TIMESTAMPTZ '{before}')") == [2, 3, 4]
    send_and_flush(user, stream, 5)
    assert user.column(f"SELECT _id FROM {stream}__raw") == [6]


def test_time_travel_sees_what_was_then_only_in_the_inbox(past):
    user, stream = past.operator, past.operator.stream()
    user.send(stream, [{"n": 1}])
    then = f"{stream}__raw AT (TIMESTAMP => TIMESTAMPTZ '{past.clock.now()}')"
    user.send(stream, [{"n": 2}])
    assert numbers(user, then) == [1]
    user.flush(stream)
    assert numbers(user, then) == [1]
    with refused("history_unavailable"):
        numbers(user, f"{stream}__raw AT (VERSION => 1)")
    past.clock.advance(days=8)
    with refused("keeps 7 days"):
        numbers(user, then)


def test_a_dropped_stream_is_restored_whole(owner, stranger, orders):
    grant = owner.grant(orders, stranger.name)
    send_and_flush(owner, orders, 1)
    owner.send(orders, [{"n": 2}])
    owner.call("DELETE", f"/streams/{orders}")
    with refused("table_not_found"):
        owner.send(orders, [{}])
    with refused("not_found"):
        stranger.call("POST", f"/dropped-tables/{orders}/restore")
    owner.call("POST", f"/dropped-tables/{orders}/restore")
    assert numbers(stranger, f"{orders}__raw") == [1, 2]
    owner.call("DELETE", f"/grants/{grant['id']}")
    owner.call("DELETE", f"/streams/{orders}")
    owner.stream(orders)
    with refused("name_taken"):
        owner.call("POST", f"/dropped-tables/{orders}/restore")
    owner.call("POST", f"/dropped-tables/{orders}/restore", {"to": "sales.old"})
    assert (numbers(owner, "sales.old__raw"), numbers(owner, f"{orders}__raw")) == ([1, 2], [])


def test_a_dropped_stream_is_purged_by_itself_after_its_history(start_node):
    node = start_node(tables={"upkeep_seconds": 0.02, "sweep_seconds": 0.02})
    user, stream = node.operator, node.operator.stream(history_days=2)
    send_and_flush(user, stream, 1)
    files = location(user, stream).split("/")[-2] + "/*"
    assert stored(node, files)
    user.call("DELETE", f"/streams/{stream}")
    assert len(user.call("GET", "/dropped-tables")["tables"]) == 1
    node.clock.advance(days=3)
    eventually(lambda: user.call("GET", "/audit?limit=1")["records"][0]["action"] == "table.purged")
    assert not stored(node, files)
    with refused("not_found"):
        user.call("POST", f"/dropped-tables/{stream}/restore")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("quiet", [True, False])
def test_merging_keeps_files_few_and_rewrites_each_byte_few_times(seed, quiet):
    rng, target = random.Random(seed), 64 * 2**20
    files, appended, rewritten = [], 0, 0
    for number in range(3000):
        size = int(rng.lognormvariate(math.log(10_000 * 4**seed), 1.5))
        files.append(DataFile(str(number), size, 1, number, number, 0, 0))
        appended += size
        for run in list(plan_merges(files, target, quiet)):
            start, size = files.index(run[0]), sum(file.size for file in run)
            assert files[start : start + len(run)] == run
            files[start : start + len(run)] = [DataFile(f"m{number}", size, 1, run[0].first_id, run[-1].last_id, 0, 0)]
            rewritten += size
        assert len(files) <= 25 + 4 * appended / target
    assert all(left.last_id < right.first_id for left, right in pairwise(files))
    assert rewritten / appended < 12
