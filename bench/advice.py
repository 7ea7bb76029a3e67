"""What accepted advice saves, and that there is none where clustering cannot help."""

import time

from bench.product import batches_of, product
from bench.report import Figure

QUERIES, SORTING_SECONDS = 8, 180
# Customers arrive in no order, so before advice a look-up reads every row group.
LOOKUP = "SELECT count(*), sum(total), max(order_id) FROM {} WHERE customer_id = {}"
UNHELPED = (
    "SELECT count(*), sum(total), max(order_id) FROM {} WHERE customer_id >= {}",
    "SELECT status, sum(total) FROM {} WHERE order_id::TEXT LIKE '%{}%' GROUP BY ALL",
)


def clustering(events, _path):
    with product() as fondaco:
        for kind, table in tables_of(fondaco, events).items():
            customers = [each for (each,) in fondaco.sql(f"SELECT customer_id FROM {table} LIMIT {QUERIES + 1}")]
            queries = [LOOKUP.format(table, each) for each in customers]
            fondaco.sql(queries.pop())
            answers, before = replayed(fondaco, queries)
            (advice,) = fondaco.call("POST", "/advice/check")["advice"]
            fondaco.call("POST", f"/advice/{advice['id']}/accept")
            fondaco.settle()
            deadline = time.monotonic() + SORTING_SECONDS
            while replayed(fondaco, queries[:1])[1] > before / QUERIES / 2 and time.monotonic() < deadline:
                time.sleep(1)
            fondaco.settle()
            again, after = replayed(fondaco, queries)
            assert again == answers
            detail = (
                f"{before / QUERIES / 1e6:.2f} MB a query to {after / QUERIES / 1e6:.2f} MB, with the same answers; "
                f"the trial foretold {advice['evidence']['gain']:.0f}x"
            )
            yield Figure(f"advice: fewer bytes read from a {kind}", before / after, "x", detail, 10)


def no_advice(events, _path):
    with product() as fondaco:
        for table in tables_of(fondaco, events).values():
            replayed(fondaco, [each.format(table, number) for each in UNHELPED for number in range(QUERIES)])
        done = fondaco.call("POST", "/advice/check")
        while done["postponed"]:
            done = fondaco.call("POST", "/advice/check")
        detail = f"{600 - done['trial_seconds_left']:.0f} s of trials, on a stream and a table"
        yield Figure("advice where clustering cannot help", len(done["advice"]), "", detail, 0, None, True)


def tables_of(fondaco, events):
    stream = fondaco.new_stream()
    fondaco.post_batches(fondaco.batch_requests([stream], batches_of(events)))
    fondaco.flush(stream, typed=True)
    fondaco.sql(f"CREATE TABLE bench.orders AS FROM {stream}")
    fondaco.settle()
    return {"stream": stream, "table": "bench.orders"}


def replayed(fondaco, queries):
    """Their answers, and the bytes that they read together."""
    answers = [fondaco.sql(each) for each in queries]
    latest = f"SELECT bytes_read FROM system.queries ORDER BY started_at DESC LIMIT {len(queries)}"
    return answers, sum(each for (each,) in fondaco.sql(latest))
