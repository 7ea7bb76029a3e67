"""What recording costs a query, and how fast the questions about usage are answered."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import mean, median

import duckdb
from deltalake import DeltaTable

from bench.product import batches_of, product
from bench.queries import TABLES, timed
from bench.report import Figure
from fondaco.core.clock import Clock
from fondaco.core.settings import UsageSettings
from fondaco.tables.delta import Delta
from fondaco.tables.storage import Storage
from fondaco.usage.datasets import SCHEMAS, key_of
from fondaco.usage.log import UsageLog

ROUNDS, ROUND_QUERIES, RECORDED, RUNS = 4, 1200, 1_000_000, 5
WORKLOADS = {
    "that differ in a value": "SELECT status, count(*) FROM {0} WHERE total > {1} GROUP BY ALL",
    "that are each new": "SELECT status, count(*) AS n{1} FROM {0} WHERE total > 5 GROUP BY ALL",
}
QUESTIONS = {
    **{each: f"tables/bench.s0/{each}" for each in ("readers", "columns", "performance")},
    "shares": "shares",
    "charges by tenant": "charges?by=tenant&since=2000-01-01",
}


def recording(events, _path):
    """The mean, since the work is done in bursts. Each round outlasts the pause between them."""
    with product() as recorded, product(module="bench.unrecorded") as plain:
        for each in (recorded, plain):
            stream = each.new_stream()
            each.post_batches(each.batch_requests([stream], batches_of(events[:1000])))
            each.flush(stream, typed=True)
        for name, sql in WORKLOADS.items():
            times = {recorded: [], plain: []}
            for first in range(0, ROUNDS * ROUND_QUERIES, ROUND_QUERIES):
                for each, seconds in times.items():
                    for number in range(first, first + ROUND_QUERIES):
                        seconds.append(timed(lambda: each.sql(sql.format(stream, number)))[0])  # noqa: B023
                    recorded.sql("SELECT count(*) FROM system.queries")
            ours, without = (mean(seconds[ROUND_QUERIES:]) * 1000 for seconds in times.values())
            detail = f"{ours:.2f} ms against {without:.2f} ms"
            yield Figure(f"recording, added to queries {name}", ours - without, " ms", detail, 1, None, True)


def questions(events, _path):
    with product(FONDACO_USAGE__FLUSH_SECONDS="1") as fondaco:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda _: fondaco.new_stream(), range(TABLES)))
        fondaco.post_batches(fondaco.batch_requests(["bench.s0", "bench.s1"], batches_of(events[:40], 20)))
        fondaco.sql("SELECT s0.status, s1.total FROM bench.s0 JOIN bench.s1 USING (order_id) WHERE s0.total > 5")
        time.sleep(5)
        multiply_records(fondaco.data)
        fondaco.settle()
        assert fondaco.sql("SELECT count(*) FROM system.table_uses")[0][0] > 2 * RECORDED
        for name, route in QUESTIONS.items():
            runs = [timed(lambda: fondaco.call("GET", f"/usage/{route}")) for _ in range(1 + RUNS)]  # noqa: B023
            rows = list(runs[-1][1].values())[-1]
            took = median(seconds for seconds, _ in runs[1:]) * 1000
            yield Figure(f"usage: {name}", took, " ms", f"{len(rows):,} rows", 300, None, True)


def multiply_records(data):
    """Copies the one real query's records over a month, 200 readers in 20 tenants, and tables of uneven fame."""
    log = UsageLog(Delta(Storage(str(data / "tables")), Clock()), UsageSettings(), lambda _: None)
    uses = DeltaTable(data / "tables" / key_of("table_uses")).file_uris()
    ((hottest,),) = duckdb.sql(f"SELECT arg_min(table_id, table_name) FROM read_parquet({uses})").fetchall()
    for name in ("queries", "table_uses", "joins", "meters"):
        schema, files = SCHEMAS[name], DeltaTable(data / "tables" / key_of(name)).file_uris()
        reader, table = "hash(n, 'reader') % 200", _drawn("table_name")
        changes = {
            "query_id": "md5(n::TEXT)[:20]",
            "started_at": f"started_at - to_seconds(({RECORDED} - n) * 2)",
            "tenant_id": f"'id' || {reader} % 20",
            "principal_id": f"'id' || {reader}",
            "tenant": f"'t' || {reader} % 20",
            "principal": f"'t' || {reader} % 20 || '/user' || {reader}",
            "table_name": f"'main.bench.s' || {table}",
            "table_id": f"CASE {table} WHEN 0 THEN '{hottest}' ELSE md5({table}::TEXT)[:20] END",
            "other_table": f"'main.bench.s' || {_drawn('other_table')}",
            "all_joined": f"owner_id || ' main.bench.s' || {_drawn('all_joined[22:]')}",
            "seconds": "seconds * (0.5 + random())",
            "cpu_seconds": "cpu_seconds * (0.5 + random())",
            "cpu_micros": "(cpu_micros * (0.5 + random()))::BIGINT",
            "bytes_read": "(hash(n, 'read') % 10000000)::BIGINT",
            "bytes_sent": "(hash(n, 'sent') % 100000)::BIGINT",
        }
        replaced = ", ".join(f"{sql} AS {column}" for column, sql in changes.items() if column in schema.names)
        real = (
            f"FROM read_parquet({files}) WHERE warehouse IS NOT NULL"
            if name == "meters"
            else f"FROM read_parquet({files})"
        )
        copies = f"SELECT * REPLACE ({replaced}) FROM ({real}), range({RECORDED}) AS copies(n) ORDER BY n"
        rows = duckdb.sql(copies).to_arrow_table()
        log.append(name, rows.select(schema.names).cast(schema))


def _drawn(name):
    """The number of the table that stands for this one in copy `n`. The first gets 8% of all use."""
    return f"floor({TABLES} * pow(hash(n, {name}) % 1000000 / 1e6, 4))::INT"
