"""PostgreSQL and S3 against the embedded shape, and what a unit of work costs there. All share the machine."""

import time
from contextlib import ExitStack, suppress
from functools import partial
from statistics import geometric_mean, median

import psutil
import psycopg

from bench import load
from bench.ingest import RUNS, SINGLE_CONNECTIONS
from bench.product import batches_of, product
from bench.queries import timed
from bench.report import Figure, rate
from bench.typed import AGGREGATES
from tests.services import PostgresServer, SeaweedServer, new_installation
from tests.shapes import as_variables

SINGLE_EVENTS, SMALL_QUERIES, IDLE_SECONDS = 100_000, 300, 20
SMALL_QUERY = "SELECT status, count(*) FROM {} WHERE total > {} GROUP BY ALL"


def shapes(events, _path):
    with ExitStack() as running:
        running.callback((postgres := PostgresServer()).remove)
        running.callback((s3 := SeaweedServer()).remove)
        settings = new_installation(postgres, s3)
        embedded, shared = running.enter_context(product()), running.enter_context(product(**as_variables(settings)))
        meter = Meter(shared, postgres, s3, settings["database_url"])
        streams = yield from _batches(events, embedded, shared, meter)
        yield from _singles(events[:SINGLE_EVENTS], embedded, shared, meter)
        yield from _aggregates(streams, embedded, shared, meter)
        yield from _small_queries(events[:1000], embedded, shared, meter)
        shared.settle()
        yield meter.cost("an idle second", IDLE_SECONDS, lambda: time.sleep(IDLE_SECONDS))


class Meter:
    def __init__(self, node, postgres, s3, database_url):
        self._node, self._s3, self._database_url = node, s3, database_url
        self._postgres = psutil.Process(postgres.process.pid)

    def cost(self, unit, count, work):
        """With all that the node does in the background meanwhile."""
        before = self._read()
        work()
        requests, node_seconds, postgres_seconds, log_bytes = (
            new - old for new, old in zip(self._read(), before, strict=True)
        )
        kinds = ", ".join(f"{number / count:.3g} {kind}" for kind, number in requests.most_common())
        detail = (
            f"{kinds or 'none'}; CPU of the node {node_seconds / count * 1000:,.1f} ms, "
            f"of PostgreSQL {postgres_seconds / count * 1000:,.1f} ms; {log_bytes / count / 1000:,.1f} kB of its log"
        )
        return Figure(f"shapes: S3 requests for {unit}", requests.total() / count, "", detail)

    def _read(self):
        with psycopg.connect(self._database_url) as connection:
            (log_bytes,) = connection.execute("SELECT (pg_current_wal_lsn() - '0/0')::BIGINT").fetchone()
        return self._s3.requests(), _cpu_seconds(self._node.process), _cpu_seconds(self._postgres), log_bytes


def _cpu_seconds(parent):
    """With its children, ended ones too."""
    total = 0
    for process in (parent, *parent.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def _ratio(measure, count, seconds, must=None):
    """The first run of each side is its warm-up."""
    embedded, shared = (median(each[1:]) for each in seconds.values())
    return Figure(
        f"shapes: {measure}", embedded / shared, "×", f"{rate(count, shared)} against {rate(count, embedded)}", must
    )


def _batches(events, embedded, shared, meter):
    def send(side):
        streams[side] = stream = side.new_stream()
        requests = side.batch_requests([stream], bodies)
        seconds[side].append(timed(lambda: (side.post_batches(requests), side.flush(stream)))[0])
        side.flush(stream, typed=True)
        assert side.sql(f"SELECT count(*) FROM {stream}") == [[len(events)]]
        side.settle()

    bodies, streams, seconds = batches_of(events), {}, {embedded: [], shared: []}
    for _ in range(1 + RUNS):
        send(embedded)
        cost = meter.cost("a million events in batches, until typed", len(events) / 1e6, lambda: send(shared))
    yield _ratio("batches until in Delta, against embedded", len(events), seconds, 0.4)
    yield cost
    return streams


def _singles(events, embedded, shared, meter):
    def send(side):
        requests = side.batch_requests([stream := side.new_stream()], events)
        seconds[side].append(load.post_small(side.port, requests, SINGLE_CONNECTIONS))
        side.flush(stream, typed=True)
        assert side.sql(f"SELECT count(*) FROM {stream}") == [[len(events)]]

    seconds = {embedded: [], shared: []}
    for _ in range(1 + RUNS):
        send(embedded)
        cost = meter.cost("a million single events, until typed", len(events) / 1e6, lambda: send(shared))
    yield _ratio("single events, against embedded", len(events), seconds, 0.4)
    yield cost


def _aggregates(streams, embedded, shared, meter):
    embedded.settle()
    shared.settle()
    ratios = []
    for query, _ in AGGREGATES:
        runs = [[timed(lambda: side.sql(query.format(name))) for side, name in streams.items()] for _ in range(8)]  # noqa: B023
        assert [row[0] for row in runs[-1][0][1]] == [row[0] for row in runs[-1][1][1]]
        ratios.append(median(run[0][0] for run in runs[1:]) / median(run[1][0] for run in runs[1:]))
    yield Figure(
        "shapes: five aggregates, speed against embedded", geometric_mean(ratios), "×", "geometric mean; cached"
    )
    queries = [query.format(streams[shared]) for query, _ in AGGREGATES] * 10
    yield meter.cost("an aggregate", len(queries), lambda: [shared.sql(each) for each in queries])


def _small_queries(events, embedded, shared, meter):
    def ask(side):
        queries = (SMALL_QUERY.format(streams[side], at) for at in range(SMALL_QUERIES))
        took[side] = median(timed(partial(side.sql, each))[0] for each in queries)

    streams, took = {side: side.new_stream() for side in (embedded, shared)}, {}
    for side, stream in streams.items():
        side.post_batches(side.batch_requests([stream], batches_of(events)))
        side.flush(stream, typed=True)
    ask(embedded)
    cost = meter.cost("a small query", SMALL_QUERIES, lambda: ask(shared))
    detail = f"{took[shared] * 1000:.1f} ms against {took[embedded] * 1000:.1f} ms"
    yield Figure("shapes: a small query, speed against embedded", took[embedded] / took[shared], "×", detail)
    yield cost
