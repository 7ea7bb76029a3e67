"""Ingest: batches, single events, many streams, and memory."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from bench import load, peers
from bench.product import batches_of, product
from bench.report import Figure, rate

RUNS = 3
SINGLE_EVENTS = 300_000
SINGLE_CONNECTIONS = 64
MANY_STREAMS = 1000
SUSTAINED_SECONDS = 60


def batches(events, path):
    ratio, detail = _batches(events, path)
    yield Figure("batches until in Delta, against chDB String", ratio, "×", detail, 0.5, 1)


def untyped_batches(events, path):
    ratio, detail = _batches(events, path, FONDACO_TYPING__BACKGROUND="false")
    yield Figure("batches with background typing off, against chDB String", ratio, "×", detail, 0.9, 2)


def _batches(events, path, **settings):
    ours, theirs = [], []
    with product(**settings) as fondaco, peers.clickhouse() as clickhouse:
        for _ in range(RUNS + 1):
            table, seconds = clickhouse.insert(path, "String")
            assert int(clickhouse.query(f"SELECT count() FROM {table}")) == len(events)
            clickhouse.drop(table)
            theirs.append(seconds)
            stream = fondaco.new_stream()
            requests = fondaco.batch_requests([stream], batches_of(events))
            started = time.perf_counter()
            fondaco.post_batches(requests)
            fondaco.flush(stream)
            ours.append(time.perf_counter() - started)
            statistics = fondaco.call("GET", f"/streams/{stream}")["statistics"]
            assert (statistics["events"], statistics["pending_bytes"]) == (len(events), 0)
            fondaco.settle()
    # The first run of each side is its warm-up.
    ours, theirs = median(ours[1:]), median(theirs[1:])
    return theirs / ours, f"{rate(len(events), ours)} against {rate(len(events), theirs)}"


def singles(events, _path):
    events = events[:SINGLE_EVENTS]
    seconds = {"peer": [], "one": [], "many": []}
    with product() as fondaco, peers.fastapi_route() as peer_port:
        one, many = fondaco.new_stream(), [fondaco.new_stream() for _ in range(MANY_STREAMS)]
        to_one, to_many = fondaco.batch_requests([one], events), fondaco.batch_requests(many, events)
        for _ in range(RUNS + 1):
            seconds["peer"].append(load.post_small(peer_port, to_one, SINGLE_CONNECTIONS))
            for name, requests in (("one", to_one), ("many", to_many)):
                seconds[name].append(load.post_small(fondaco.port, requests, SINGLE_CONNECTIONS))
                fondaco.settle()
        assert fondaco.sql(f"SELECT count(*) FROM {one}__raw") == [[len(events) * (RUNS + 1)]]
    peer, one, many = (median(runs[1:]) for runs in seconds.values())
    detail = f"{rate(len(events), one)} against {rate(len(events), peer)}"
    yield Figure("single events, against an empty FastAPI route", peer / one, "×", detail, 1.5, 2.5)
    yield Figure("single events over 1,000 streams, against one", one / many, "×", rate(len(events), many), 0.5, 0.8)


def spread_batches(events, _path):
    seconds = {"one": [], "many": []}
    bodies = batches_of(events, len(events) // MANY_STREAMS)
    with product() as fondaco:
        one, many = [fondaco.new_stream()], [fondaco.new_stream() for _ in range(MANY_STREAMS)]
        for _ in range(RUNS + 1):
            for name, streams in (("one", one), ("many", many)):
                seconds[name].append(fondaco.post_batches(fondaco.batch_requests(streams, bodies)))
                fondaco.settle()
    one, many = (median(runs[1:]) for runs in seconds.values())
    detail = f"{rate(len(events), many)} against {rate(len(events), one)}, until acknowledged"
    yield Figure("batches over 1,000 streams, against one", one / many, "×", detail, 0.5, 0.8)


def memory(events, _path):
    with product() as fondaco, ThreadPoolExecutor(1) as pool:
        fondaco.settle()
        yield Figure("memory, idle", fondaco.memory_mb(), " MB", "server and its spare worker", 400, 250, True)
        stream = fondaco.new_stream()
        requests = fondaco.batch_requests([stream], batches_of(events))
        ends = time.monotonic() + SUSTAINED_SECONDS
        sending = pool.submit(
            fondaco.post_batches, itertools.takewhile(lambda _: time.monotonic() < ends, itertools.cycle(requests))
        )
        samples = []
        while not sending.done():
            samples.append(fondaco.memory_mb())
            time.sleep(0.25)
        seconds, sent = sending.result(), fondaco.call("GET", f"/streams/{stream}")["statistics"]["events"]
    third = len(samples) // 3
    thirds = ", ".join(f"{median(samples[part * third :][:third]):.0f}" for part in range(3))
    detail = f"peak over {seconds:.0f} s at {rate(sent, seconds)}; median of each third {thirds} MB"
    yield Figure("memory, sustained ingest", max(samples), " MB", detail, 1500, 1000, True)
