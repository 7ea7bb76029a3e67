"""Queries: a large scan, and a small query among many tables."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import duckdb
from deltalake import DeltaTable

from bench.product import batches_of, product
from bench.report import Figure

SCAN_ROWS = 10_000_000
TABLES = 25_000
SAMPLED_TABLES = 1000
SCAN = "SELECT payload->>'status' AS status, count(*) FROM {table} GROUP BY ALL ORDER BY ALL"


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def fill(fondaco, stream, events, rows):
    requests = fondaco.batch_requests([stream], batches_of(events))
    fondaco.post_batches(requests * (rows // len(events)))
    fondaco.flush(stream, typed=True)
    fondaco.settle()


def scan(events, _path):
    ours, theirs = [], []
    with product() as fondaco, duckdb.connect() as bare:
        stream = fondaco.new_stream()
        fill(fondaco, stream, events, SCAN_ROWS)
        files = DeltaTable(fondaco.call("GET", f"/streams/{stream}")["location"]).file_uris()
        for _ in range(6):
            seconds, rows = timed(lambda: fondaco.sql(SCAN.format(table=f"{stream}__raw")))
            ours.append(seconds)
            seconds, expected = timed(lambda: bare.execute(SCAN.format(table=f"read_parquet({files})")).fetchall())
            theirs.append(seconds)
            assert list(map(tuple, rows)) == expected
    ours, theirs = median(ours[1:]), median(theirs[1:])
    detail = f"{ours * 1000:,.0f} ms against {theirs * 1000:,.0f} ms on {sum(row[1] for row in rows):,} rows"
    yield Figure("scan through REST, time against bare DuckDB", ours / theirs, "×", detail, 1.25, 1.1, True)


def small_query(events, _path):
    with product() as fondaco:
        with ThreadPoolExecutor(2) as pool:
            streams = list(pool.map(lambda _: fondaco.new_stream(), range(TABLES)))
        sample = random.Random(1).sample(streams, SAMPLED_TABLES)
        fondaco.post_batches(fondaco.batch_requests(sample, batches_of(events[: SAMPLED_TABLES * 20], 20)))
        for stream in sample:
            fondaco.flush(stream, typed=True)
        fondaco.settle()
        seconds = []
        for stream in sample:
            took, rows = timed(lambda: fondaco.sql(f"SELECT status, count(*) FROM {stream} GROUP BY ALL"))  # noqa: B023
            assert sum(row[1] for row in rows) == 20
            seconds.append(took)
    detail = f"p95 {sorted(seconds)[len(seconds) * 95 // 100] * 1000:.1f} ms; each table queried for the first time"
    yield Figure("small query among 25,000 tables, median", median(seconds) * 1000, " ms", detail, 25, 10, True)
