"""Typing: from the first byte until the typed cache is full, and aggregates over the result."""

import time
from statistics import geometric_mean, median

from bench import peers
from bench.product import batches_of, product
from bench.queries import SCAN_ROWS, fill, timed
from bench.report import Figure, rate
from bench.webhooks import webhook_events

RUNS = 3
WIDE_EVENTS = 60_000
COMPACT_PARTS = ", min_bytes_for_wide_part = 100000000000, min_rows_for_wide_part = 100000000000"
# Fondaco's query, then chDB's. The first column of each answer is compared.
AGGREGATES = [
    (
        "SELECT count(*) AS n, status FROM {} GROUP BY status ORDER BY n",
        "SELECT count() AS n, payload.status.:String AS s FROM {} GROUP BY s ORDER BY n",
    ),
    (
        "SELECT count(*) AS n, sum(total) FROM {} WHERE gift GROUP BY customer_address_country ORDER BY n",
        "SELECT count() AS n, sum(payload.total.:Float64) FROM {} WHERE payload.gift.:Bool "
        "GROUP BY payload.customer.address.country.:String ORDER BY n",
    ),
    (
        "SELECT count(DISTINCT customer_id) FROM {}",
        "SELECT uniqExact(payload.customer.id.:Int64) FROM {}",
    ),
    (
        "SELECT count(*) AS n, avg(total) FROM {} GROUP BY placed_at::DATE ORDER BY n DESC LIMIT 10",
        "SELECT count() AS n, avg(payload.total.:Float64) FROM {} GROUP BY "
        "toDate(payload.placed_at.:`DateTime64(9)`, 'UTC') ORDER BY n DESC LIMIT 10",
    ),
    (
        "SELECT sum(quantity) AS n, sku FROM {}__items GROUP BY sku ORDER BY n DESC LIMIT 10",
        "SELECT sum(q) AS n, s FROM {} ARRAY JOIN payload.items[].sku.:String AS s, "
        "payload.items[].quantity.:Int64 AS q GROUP BY s ORDER BY n DESC LIMIT 10",
    ),
]


def narrow(events, path):
    yield from _until_typed("narrow", events, path, 10_000, "", 20_000)


def wide(_events, path):
    events, path = list(webhook_events(WIDE_EVENTS, 1)), path.with_name("webhooks.ndjson")
    path.write_bytes(b"\n".join(events) + b"\n")
    yield from _until_typed("wide", events, path, 300, COMPACT_PARTS, 2000)


def _until_typed(name, events, path, batch_events, table_settings, dlt_events):
    ours, theirs = [], []
    with product() as fondaco, peers.clickhouse() as clickhouse:
        for _ in range(RUNS + 1):
            table, seconds = clickhouse.insert(path, "JSON", table_settings)
            clickhouse.drop(table)
            theirs.append(seconds)
            stream = fondaco.new_stream()
            requests = fondaco.batch_requests([stream], batches_of(events, batch_events))
            started = time.perf_counter()
            fondaco.post_batches(requests)
            fondaco.flush(stream, typed=True)
            ours.append(time.perf_counter() - started)
            cache = fondaco.call("GET", f"/streams/{stream}")["cache"]
            assert (cache["cached_events"], cache["outdated_events"]) == (len(events), 0)
            fondaco.settle()
        columns = len(fondaco.call("GET", f"/streams/{stream}/fields")["fields"])
    ours, theirs = median(ours[1:]), median(theirs[1:])
    detail = f"{rate(len(events), ours)} against {rate(len(events), theirs)}; {columns:,} columns"
    yield Figure(f"{name} events until typed, against chDB JSON", theirs / ours, "×", detail, 1, 2)
    peers.dlt_seconds(events[:100])
    seconds = peers.dlt_seconds(events[:dlt_events])
    ratio, detail = (
        len(events) / ours * seconds / dlt_events,
        f"dlt {rate(dlt_events, seconds)} on {dlt_events:,} events",
    )
    yield Figure(f"{name} events until typed, against dlt", ratio, "×", detail, 30, 100)


def aggregates(events, path):
    ratios, details = [], []
    with product() as fondaco, peers.clickhouse() as clickhouse:
        table, _ = clickhouse.insert(path, "JSON")
        for _ in range(SCAN_ROWS // len(events) - 1):
            clickhouse.query(f"INSERT INTO {table} SELECT * FROM file('{path}', JSONAsObject)")
        clickhouse.query(f"OPTIMIZE TABLE {table} FINAL")
        stream = fondaco.new_stream()
        fill(fondaco, stream, events, SCAN_ROWS)
        for own_query, their_query in AGGREGATES:
            ours, theirs = [], []
            for _ in range(8):
                seconds, rows = timed(lambda: fondaco.sql(own_query.format(stream)))  # noqa: B023
                ours.append(seconds)
                seconds, text = timed(lambda: clickhouse.query(their_query.format(table)))  # noqa: B023
                theirs.append(seconds)
                assert [row[0] for row in rows] == [int(line.split(",")[0]) for line in text.splitlines()], their_query
            ratios.append(median(theirs[1:]) / median(ours[1:]))
            details.append(f"{median(ours[1:]) * 1000:.0f}/{median(theirs[1:]) * 1000:.0f}")
    detail = f"geometric mean; ms, ours/theirs: {', '.join(details)}"
    yield Figure("five aggregates, speed against chDB JSON", geometric_mean(ratios), "×", detail, 0.8, 2)
