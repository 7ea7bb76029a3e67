"""An acknowledged event is never lost, changed or doubled, and can be queried at once."""

import itertools
import random
import resource
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from fondaco.streams.flusher import Flusher
from tests.harness import Refused, eventually, refused
from tests.stored import stock_table

RESTLESS = {
    "FONDACO_STREAMS__FLUSH_SECONDS": "0.02",
    "FONDACO_STREAMS__FLUSH_MB": "0.3",
    "FONDACO_TABLES__UPKEEP_SECONDS": "0.05",
    "FONDACO_TABLES__SWEEP_SECONDS": "0.3",
}


def batch(tag, size):
    return [{"tag": tag, "n": number, "pad": "x" * 200} for number in range(size)]


def stored(user, table):
    """The rows and distinct rows of each batch."""
    rows = user.sql(f"SELECT payload->>'tag', count(*), count(DISTINCT payload) FROM {table} GROUP BY 1")
    return {tag: (total, distinct) for tag, total, distinct in rows}


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_kill_9_under_load_neither_loses_nor_doubles(start_process, seed):
    rng, server = random.Random(seed), start_process(**RESTLESS)
    user, stopping = server.operator, threading.Event()
    streams = [user.stream(f"sales.s{number}") for number in range(2)]
    acknowledged = {stream: {} for stream in streams}
    unknown = set()

    def produce(number):
        """Even producers retry with a key; odd ones have none, and leave a cut-off batch unknown."""
        own, stream = random.Random(f"{seed}-{number}"), streams[number // 3]
        for sequence in itertools.takewhile(lambda _: not stopping.is_set(), itertools.count()):
            tag, size = f"{number}-{sequence}", own.choice([1, 1, 1, 20, 20, 1500])
            while tag not in acknowledged[stream] and tag not in unknown:
                try:
                    user.send(stream, batch(tag, size), **({} if number % 2 else {"Idempotency_Key": tag}))
                    acknowledged[stream][tag] = (size, size)
                except httpx.TransportError:
                    if number % 2:
                        unknown.add(tag)
                    time.sleep(0.05)

    with ThreadPoolExecutor(6) as pool:
        producers = [pool.submit(produce, number) for number in range(6)]
        try:
            for _ in range(5):
                time.sleep(rng.uniform(0.1, 1.2))
                server.stop()
                server = start_process(port=server.port, **RESTLESS)
        finally:
            stopping.set()
    for producer in producers:
        producer.result()
    for stream in streams:
        found = stored(user, f"{stream}__raw")
        assert len(acknowledged[stream]) > 20
        assert {tag: rows for tag, rows in found.items() if tag not in unknown} == acknowledged[stream]
        assert set(found.values()) <= {(1, 1), (20, 20), (1500, 1500)}
        user.flush(stream)
        ids = stock_table(user.call("GET", f"/streams/{stream}")["location"]).to_pyarrow_table(
            engine="datafusion", columns=["_id"]
        )["_id"]
        assert sorted(ids.to_pylist()) == list(range(1, sum(rows for rows, _ in found.values()) + 1))


@pytest.mark.parametrize("size", [3, 1500])
@pytest.mark.parametrize("moment", ["before commit", "after commit", "before trim"])
def test_a_flush_that_fails_at_any_step_is_finished_by_the_next(start_node, monkeypatch, moment, size):
    node = start_node(streams={"flush_seconds": 1000})
    user, stream, commit = node.operator, node.operator.stream(), node.platform.delta.commit

    def fail(*arguments):
        if moment == "after commit":
            commit(*arguments)
        raise OSError("the power went out")

    for tag in "ab":
        user.send(stream, batch(tag, size))
        with monkeypatch.context() as patch:
            patch.setattr(
                *((node.platform.inbox, "trim") if "trim" in moment else (node.platform.delta, "commit")), fail
            )
            with refused("internal_error"):
                user.flush(stream)
        assert stored(user, f"{stream}__raw")[tag] == (size, size)
    user.flush(stream)
    assert stored(user, f"{stream}__raw") == {"a": (size, size), "b": (size, size)}
    assert node.platform.inbox.pending() == []


def test_each_event_is_visible_at_once_while_flushers_race(start_node):
    node = start_node(streams={"flush_seconds": 0.01}, tables={"upkeep_seconds": 0.01})
    user, stream, platform, stopping = node.operator, node.operator.stream(), node.platform, threading.Event()

    def rival():
        flusher = Flusher(platform.inbox, platform.delta, platform.settings.streams, platform.peers)
        while not stopping.wait(0.002):
            for lane in platform.inbox.pending():
                flusher.flush(lane.dataset)

    with ThreadPoolExecutor(2) as pool:
        rivals = [pool.submit(rival) for _ in range(2)]
        try:
            for sent in range(1, 101):
                user.send(stream, [{"n": sent}])
                assert user.sql(f"SELECT count(*), max(_id) FROM {stream}__raw") == [[sent, sent]]
        finally:
            stopping.set()
    for each in rivals:
        each.result()


@pytest.mark.slow
def test_single_posts_end_up_in_a_handful_of_files(start_process):
    user = start_process(**RESTLESS).operator
    stream, counts = user.stream(), []
    with ThreadPoolExecutor(4) as pool:
        posts = [pool.submit(user.send, stream, [{"n": number}]) for number in range(3000)]
        while not posts[-1].done():
            counts += user.column(f"SELECT count(*) FROM {stream}__raw")
    assert all(post.result()["accepted"] == 1 for post in posts)
    assert counts == sorted(counts)

    def is_settled():
        statistics = user.call("GET", f"/streams/{stream}")["statistics"]
        return statistics["pending_bytes"] == 0 and statistics["files"] <= 3

    eventually(is_settled)
    assert len(user.call("GET", f"/streams/{stream}/history")["versions"]) > 10
    assert user.sql(f"SELECT count(*), count(DISTINCT payload) FROM {stream}__raw") == [[3000, 3000]]


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux to limit another process's files")
@pytest.mark.embedded
def test_a_full_disk_gets_an_error_and_no_acknowledgement(start_process):
    server = start_process()
    user, stream, rng = server.operator, server.operator.stream(), random.Random(1)
    # A limit on file size makes writes fail as on a full disk, and needs no privileges.
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (400_000, resource.RLIM_INFINITY))
    acknowledged, refusals = {}, set()
    for tag, size in enumerate([100] * 20 + [3000]):
        try:
            user.send(stream, [{"tag": tag, "noise": rng.randbytes(200).hex()} for _ in range(size)])
            acknowledged[str(tag)] = (size, size)
        except Refused as refusal:
            refusals.add((size, refusal.status, refusal.problem["code"]))
    assert refusals == {(100, 507, "storage_failed"), (3000, 507, "storage_failed")}
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    user.send(stream, batch("after", 1))
    server.stop()
    assert stored(start_process().operator, f"{stream}__raw") == {**acknowledged, "after": (1, 1)}
