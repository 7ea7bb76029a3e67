"""Spark warehouses against a real cluster."""

import io
import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fondaco.client import Client
from fondaco.engine.process import WorkerProcess
from fondaco.engine.protocol import Run, Write
from fondaco.spark import guard, plans
from fondaco.spark.connection import Connection
from fondaco.spark.models import Endpoint, SparkSettings
from tests.governed import canary
from tests.harness import eventually, refused

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("spark")]
ENDLESS = "SELECT max(xxhash64(id)) FROM range(0, 1000000000000, 1, 2)"
PEOPLE = """
    CREATE TABLE hr.people AS FROM (VALUES
        (1, 'north', 'ann@a.example', 10.50, DATE '2020-01-05'), (2, 'south', 'bo@b.example', 20.25, DATE '2021-06-07'),
        (3, 'north', NULL, NULL, NULL), (4, 'a\\b', 'cy@c.example', -3.00, DATE '1999-12-31'), (5, NULL, 'di', 0, NULL)
    ) AS _(id, region, email, pay, since)
"""


def same(on_spark, reader, sql):
    rows = reader.sql(sql)
    assert on_spark(sql, by=reader) == rows, sql
    return rows


def test_a_query_runs_in_spark_sql_and_comes_in_every_format(on_spark, node, owner, orders):
    owner.send(orders, [{"id": 1, "items": [{"sku": "a"}, {"sku": "b"}]}, {"id": 2, "items": [{"sku": "it's"}]}])
    sql = """SELECT o.id, CAST(2.5 AS INT) AS cut, sort_array(collect_list(sku)) AS `all skus`
        FROM sales.orders o JOIN sales.orders__items USING (_id)
        WHERE sku <> ? AND sku <> "c" GROUP BY ALL ORDER BY 1"""
    assert on_spark(sql, ["b"]) == [[1, 2, ["a"]], [2, 2, ["it's"]]]
    owner.send(orders, [{"id": 3}])
    assert on_spark("SELECT get_json_object(payload, '$.id') FROM sales.orders__raw WHERE _id = 3") == [["3"]]
    assert on_spark("SELECT count(*) FROM sales.orders VERSION AS OF 0") == [[2]]

    def answer(sql, **options):
        return owner.http.post("/v1/sql", json={"sql": sql, "warehouse": "big", **options})

    sql = "SELECT id, '${x}\\n😀' AS s FROM range(3) ORDER BY id"
    rows = [{"id": at, "s": "${x}\n😀"} for at in range(3)]
    assert answer(sql, format="csv", max_rows=1).text == 'id,s\r\n0,"${x}\n😀"\r\n'
    assert pa.ipc.open_stream(answer(sql, format="arrow").content).read_all().to_pylist() == rows
    assert pq.read_table(io.BytesIO(answer(sql, format="parquet").content)).to_pylist() == rows
    empty = answer("SELECT 1 AS a, 1.5 AS a WHERE false").json()
    assert empty == {"columns": [{"name": "a", "type": "INTEGER"}, {"name": "a", "type": "DECIMAL(2,1)"}], "rows": []}
    (row,) = on_spark("""
        SELECT map('k', named_struct('n', 1L)), NULL, TIMESTAMP '2020-01-02 03:04:05',
            TIMESTAMP_NTZ '2020-01-02 03:04:05', DATE '2020-01-31' + INTERVAL 1 MONTH,
            transform(array(1), x -> x + 1)[0], X'41', 7 div 2, trim(BOTH 'x' FROM 'xax'),
            extract(YEAR FROM current_date) > 2000, 'a' RLIKE '^a', if(1 <=> NULL, 1, 2), lag(1, 1, 9) OVER (ORDER BY 1)
    """)
    assert row[:5] == [{"k": {"n": 1}}, None, "2020-01-02T03:04:05Z", "2020-01-02T03:04:05", "2020-02-29"]
    assert row[5:] == [2, "QQ==", 3, "a", True, True, 2, 9]
    node.platform.recorder.run()
    assert owner.sql("SELECT max(bytes_read) > 0 FROM system.queries WHERE warehouse = 'big'") == [[True]]
    with refused("invalid_sql.*UNRESOLVED_COLUMN.*`nope`"):
        on_spark("SELECT nope FROM sales.orders")
    with refused("invalid_sql.*DIVIDE_BY_ZERO"):
        on_spark("SELECT 1 / (id - 1) FROM sales.orders")


def test_what_spark_cannot_do_is_refused_and_goes_to_no_other_engine(on_spark, node, owner, stranger):
    owner.sql(PEOPLE)
    for sql in (
        "UPDATE hr.people SET id = 0",
        "DELETE FROM hr.people WHERE id = 1",
        "INSERT INTO hr.people (id) VALUES (9)",
        "CREATE VIEW hr.v AS SELECT 1 AS one",
        "SELECT * FROM system.audit",
        "SELECT reflect('java.lang.Math', 'abs', 1)",
    ):
        with refused("sql_not_allowed"):
            on_spark(sql)
    for name in ("parquet.`/made/up`", "files_0", "table_0", f"{owner.tenant}.hr.people"):
        with refused("table_not_found|invalid_name"):
            on_spark(f"SELECT * FROM {name}", by=stranger)
    node.operator.call("DELETE", "/spark/clusters/main")
    with refused("not_found.*Spark cluster 'main'"):
        on_spark("SELECT 1")


def test_the_cluster_has_two_executors_and_listens_on_loopback_alone(cluster):
    eventually(lambda: len(cluster.executors()) == 2, 120)
    sockets = [each for process in cluster.processes() for each in process.net_connections()]
    assert {each.laddr.ip.removeprefix("::ffff:") for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_spark_has_every_function_that_the_guard_allows(cluster):
    connection = Connection(Endpoint("main", SparkSettings(address=cluster.address), cluster.token), "UTC", 60)
    known = {
        name for batch in connection.batches_of(plans.query("SHOW FUNCTIONS"), []) for name in batch[0].to_pylist()
    }
    connection.close()
    assert guard.ALLOWED["functions"] - known == set()


def odd_rows(seed):
    chance = random.Random(seed)
    pieces = [
        "",
        "a",
        "é",
        "e\u0301",
        "😀",
        "\n",
        " ",
        "\x0b",
        "***",
        "@",
        "x.example",
        "2021-03-04",
        "T",
        "{",
        "'",
        "\\",
        "0",
    ]
    for at in range(150):
        number = chance.choice([-1, 1]) * chance.randrange(10 ** chance.randrange(1, 19))
        day = f"{chance.choice([1, 1582, 1969, 2024, 9999]):04}-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"
        moment = f"{day} {chance.randrange(24):02}:00:07{chance.choice(['', '.5', '.000001', '.120'])}"
        text = "".join(chance.choices(pieces, k=chance.randrange(7)))
        text = chance.choice([text, text, f"{text}@x.example", f"{text}@x.example\n", f"{day}{text}", f"{day}\n"])
        yield [str(at), text, str(number), f"{number}e-{chance.randrange(9)}", day, moment]
    yield ["150", *[None] * 5]


@pytest.mark.parametrize("seed", [random.randrange(10**6)], ids=["seeded"])
def test_every_mask_gives_what_duckdb_gives(on_spark, owner, seed):
    print("seed", seed)
    values = {"text": "r[2]", "big": "r[3]::BIGINT", "tiny": "r[1]::UTINYINT"}
    values |= {"small": "(r[3]::BIGINT % 128)::TINYINT", "huge": "r[3]::HUGEINT * 1000", "exact": "r[4]::DECIMAL(30,9)"}
    values |= {"day": "r[5]::DATE", "local": "r[6]::TIMESTAMP", "instant": "r[6]::TIMESTAMPTZ", "flag": "r[3] > '3'"}
    values |= {"uuid": "md5(r[2])::UUID", "real": "r[4]::DOUBLE", "list": "[r[2]]"}
    rules = [{"method": method} for method in canary.METHODS]
    rules += [
        {"method": "partial", "keep_first": 1, "keep_last": 1},
        {"method": "generalise", "step": 7, "unit": "month"},
    ]
    masks = {
        f"{name}{at}": (value, rule)
        for at, rule in enumerate(rules)
        for name, value in values.items()
        if name not in ("real", "list") or rule["method"] not in ("hash", "partial")
    }
    listed = ", ".join(f"{value} AS {name}" for name, (value, _) in masks.items())
    owner.sql(
        f"CREATE TABLE odd.t AS SELECT r[1]::INT AS id, r[4]::DOUBLE AS refused, {listed} "
        "FROM unnest($1::VARCHAR[][]) _(r)",
        [list(odd_rows(seed))],
    )
    wanted = [{"path": name, **rule} for name, (_, rule) in masks.items()]
    owner.call("PATCH", "/tables/odd.t/masks", {"set": [*wanted, {"path": "refused", "method": "hash"}]})
    sql = f"SELECT {', '.join(masks)} FROM odd.t ORDER BY id"
    here, there = (owner.call("POST", "/sql", {"sql": sql, "warehouse": each}) for each in ("default", "big"))
    assert all(each["masked"] for each in there["columns"])
    for at, name in enumerate(masks):
        assert [row[at] for row in there["rows"]] == [row[at] for row in here["rows"]], (name, seed)
    with refused("sql_not_allowed.*column 'refused'.*DOUBLE"):
        on_spark("SELECT refused FROM odd.t")


def test_row_filters_and_views_give_the_same_rows_or_say_why_not(on_spark, owner):
    owner.sql(PEOPLE)
    filters = [
        "region = 'north' OR pay < 0.5",
        "NOT region IN ('north', NULL) OR id % 2 = 0 AND since BETWEEN '1999-12-31' AND DATE '2021-01-01'",
        r"region LIKE 'a\%' OR email IS NULL OR list_contains(_groups, region) OR coalesce(email, '') || 'x' = _tenant",
        """(starts_with(email, 'b') OR ends_with(email, 'c.example') OR contains(email, 'zz') OR length(email) = 2)
            AND region IS DISTINCT FROM 'south' AND email NOT LIKE '_' AND id IS NOT NULL AND id NOT BETWEEN -2 AND 0
            AND NOT email IN _groups
            AND now() - INTERVAL 7 DAY > '2020-01-01' AND CASE id WHEN 4 THEN true ELSE _principal <> '' END""",
    ]
    for at, row_filter in enumerate(filters):
        reader = owner.new_account(f"reader{at}")
        owner.grant("hr.people", reader.name, row_filter=row_filter, columns=["id", "pay"])
        assert 0 < len(same(on_spark, reader, "SELECT * FROM hr.people ORDER BY id")) < 5
    for at, (row_filter, cause) in enumerate(
        [("pay::INT = 11", "casts"), ("lower(region) = 'x'", "lower"), ("id + 1 > 2", "fail")]
    ):
        reader = owner.new_account(f"refused{at}")
        owner.grant("hr.people", reader.name, row_filter=row_filter)
        with refused(f"sql_not_allowed.*row filter.*{cause}"):
            on_spark("SELECT id FROM hr.people", by=reader)
    owner.sql("""
        CREATE TABLE hr.regions AS FROM (VALUES ('north', 2), ('south', 3)) _(region, factor);
        CREATE VIEW hr.joined AS WITH r AS (FROM hr.regions)
            SELECT * EXCLUDE (email), pay * factor AS cost FROM hr.people LEFT JOIN r USING (region) WHERE id <> 2;
        CREATE VIEW hr.totals AS SELECT CASE WHEN factor > 1 THEN region ELSE '?' END AS place, count(*) AS n,
            sum(cost) AS cost, sum(id) AS ids, max(year(since)) AS latest FROM hr.joined GROUP BY ALL;
        CREATE VIEW hr.firsts AS SELECT id, id / 2 AS half FROM hr.people p WHERE id IN (SELECT id FROM hr.people)
            QUALIFY row_number() OVER (PARTITION BY region ORDER BY p.pay DESC) = 1
            UNION SELECT DISTINCT min(factor), count(DISTINCT factor) / 4 FROM hr.regions HAVING count(*) > 0;
        CREATE VIEW hr.rounded AS SELECT round(pay) AS pay FROM hr.people
    """)
    guest = owner.new_account("guest")
    owner.grant("hr.totals", guest.name)
    assert len(same(on_spark, guest, "SELECT * FROM hr.totals ORDER BY place")) == 2
    owner.grant("hr.joined", guest.name)
    trap = "SELECT count(*) FROM hr.joined WHERE CASE WHEN id = 2 THEN CAST(region AS INT) ELSE 1 END = 1"
    assert on_spark(trap, by=guest) == [[4]]
    assert len(same(on_spark, owner, "SELECT * FROM hr.firsts ORDER BY id, half")) == 5
    with refused("sql_not_allowed.*view.*round"):
        on_spark("SELECT * FROM hr.rounded")


def test_a_stream_drops_its_duplicates_and_has_its_latest_versions(on_spark, owner):
    stream = owner.stream(dedup={"by": ["event"]}, latest={"key": ["id"], "version": "v"})
    owner.send(stream, [{"event": e, "id": i, "v": v} for e, i, v in [(1, 1, 2), (1, 1, 3), (2, 1, 1), (None, 2, 1)]])
    assert len(same(on_spark, owner, "SELECT * FROM sales.orders ORDER BY _id")) == 3
    assert same(on_spark, owner, "SELECT id, v FROM sales.orders__latest ORDER BY id") == [[1, 2], [2, 1]]
    assert on_spark("SELECT count(*) FROM sales.orders TIMESTAMP AS OF ?", [datetime.now(UTC).isoformat()]) == [[3]]


def test_no_marker_of_the_canary_gets_out(on_spark, owner, stranger):
    stream, readers = canary.plant(owner, stranger, "hash")
    filtered = readers["filtered"].user
    assert same(on_spark, filtered, f"SELECT sku, card FROM {stream}__items ORDER BY _id")[0][0] == "plain"
    # Each would raise an error, if it met a row that the filter hides.
    trap = f"CASE WHEN tag = '{canary.OTHER_ROW}' THEN CAST(tag AS INT) ELSE 1 END"
    for sql in (
        f"SELECT count(*) FROM {stream} WHERE {trap} = 1",
        f"SELECT count(*) FROM {stream} JOIN range(2) r ON {trap} = r.id",
        f"SELECT count(*) FROM {stream} WHERE {trap} IN (SELECT id FROM range(2))",
    ):
        assert on_spark(sql, by=filtered) == [[16]]
    asked = [
        f"SELECT id, tag, pin, home_address, note FROM {stream}",
        f"SELECT 1 FROM {stream}__items WHERE card LIKE '%CANAR%' OR CAST(card || sku AS INT) = 1",
        f"SELECT * FROM {stream}",
        f"SELECT payload FROM {stream}__raw",
        f"SELECT * FROM {stream}__quarantine",
    ]
    answered = 0
    for name in ("filtered", "narrow", "cleared but limited", "writer", "stranger"):
        for sql in asked:
            answer = readers[name].user.http.post("/v1/sql", json={"sql": sql, "warehouse": "big"})
            assert answer.status_code < 500 and not [each for each in readers[name].forbidden if each in answer.text], (
                name,
                sql,
            )
            answered += answer.is_success
    assert answered
    with refused("CAST_INVALID_INPUT.*'[0-9a-f]{32}'") as error:
        on_spark(f"SELECT CAST(card AS INT) FROM {stream}__items")
    assert "sha2" not in str(error.value)
    with refused("sql_not_allowed.*column 'payload'.*JSON"):
        on_spark(f"SELECT payload FROM {stream}__raw")


def test_executors_write_a_table_and_masks_lineage_and_usage_follow(on_spark, node, owner, monkeypatch):
    owner.sql(PEOPLE)
    owner.call("PATCH", "/tables/hr.people/masks", {"set": [{"path": "email", "unmasked_for": [owner.name]}]})
    moved, lent = [], []
    with monkeypatch.context() as patched:
        execute, exchange = Connection._execute, WorkerProcess.exchange

        def noting(self, **plan):
            for answer in execute(self, **plan):
                moved.append(answer.ByteSize())
                yield answer

        patched.setattr(Connection, "_execute", noting)
        patched.setattr(WorkerProcess, "exchange", lambda self, asked: lent.append(asked) or exchange(self, asked))
        made = """CREATE TABLE `hr`.`wide` AS SELECT /*+ MERGE(p) */ r.id AS n, sha2(string(r.id), 256) AS noise, p.id,
            upper(email) AS shout, array(since) AS days FROM hr.people p, range(40000) r WHERE p.pay IS NOT NULL"""
        assert on_spark(made) == [[160_000]]
    # The table takes megabytes, of which none came from Spark or went to a worker.
    assert sum(moved) < 20_000 and not [each for each in lent if isinstance(each, Run | Write)]
    assert on_spark("INSERT INTO hr.wide (id, shout) SELECT -id, region FROM hr.people WHERE id = 1") == [[1]]
    assert owner.sql("SELECT count(*), count(DISTINCT noise), min(shout), max(days) FROM hr.wide") == [
        [160_001, 40_000, "ANN@A.EXAMPLE", [None]]
    ]
    reader = owner.new_account("reader")
    owner.grant("hr.wide", reader.name)
    assert same(on_spark, reader, "SELECT DISTINCT id, shout FROM hr.wide WHERE id = 1") == [[1, "***"]]
    edges = owner.call("GET", "/lineage/hr.wide")["columns"]
    pairs = {(each["from"].rpartition(".")[2], each["to"].rpartition(".")[2]) for each in edges}
    assert pairs == {("id", "id"), ("email", "shout"), ("region", "shout"), ("since", "days")}
    node.platform.recorder.run()
    used = """SELECT columns, cpu_seconds FROM system.table_uses
        WHERE warehouse = 'big' AND access = 'read' ORDER BY started_at"""
    columns, cpu_seconds = eventually(lambda: owner.sql(used))[0]
    assert columns == ["email", "id", "pay", "since"] and cpu_seconds > 0.2
    with refused("DIVIDE_BY_ZERO"):
        on_spark("CREATE TABLE hr.first AS SELECT 1 AS one; CREATE TABLE hr.broken AS SELECT 1 / id AS x FROM range(2)")
    with refused("table_not_found"):
        owner.sql("FROM hr.first")


def test_a_task_and_a_postgres_client_use_the_warehouse(on_spark, owner):
    owner.call("PUT", "/tasks/nightly", {"sql": "CREATE TABLE out.t AS SELECT 7 div 2 AS n", "warehouse": "big"})
    number = owner.call("POST", "/tasks/nightly/runs")["number"]
    run = eventually(lambda: (each := owner.call("GET", f"/tasks/nightly/runs/{number}"))["ended_at"] and each, 90)
    assert run["state"] == "succeeded", run
    with psycopg.connect(owner.dsn, autocommit=True) as connection:
        connection.execute("SET warehouse = big")
        found = connection.execute("SELECT n div %s AS `half`, %s, %s FROM out.t", [2, "it's", 1.5], binary=True)
        assert (found.fetchall(), found.description[0].name) == ([(1, "it's", 1.5)], "half")
        connection.execute("SET TIME ZONE 'Asia/Tokyo'")
        assert connection.execute("SELECT hour(TIMESTAMP '2020-01-01 00:00:00Z')", prepare=True).fetchall() == [(9,)]
        assert connection.execute("SHOW warehouse").fetchall() == [("big",)]


def test_a_cancel_or_the_time_limit_frees_the_cluster(on_spark, owner):
    with ThreadPoolExecutor() as pool:
        endless = pool.submit(on_spark, ENDLESS)
        (running,) = eventually(lambda: owner.call("GET", "/queries")["queries"])
        time.sleep(2)
        owner.call("DELETE", f"/queries/{running['id']}")
        with refused("query_cancelled"):
            endless.result()
    owner.call("PUT", "/warehouses/big", {"timeout_seconds": 1})
    with refused("query_timeout"):
        on_spark(ENDLESS)
    # Either would hold both of the cluster's cores.
    owner.call("PUT", "/warehouses/big", {"timeout_seconds": 60})
    assert on_spark("SELECT sum(id) FROM range(0, 4, 1, 2)") == [[6]]


def test_the_check_tells_a_wrong_token_and_a_wrong_address(node, cluster):
    spark = Client(node.url, node.operator.token).spark
    spark.add(cluster.address, "tried", token=cluster.token)
    spark.check("tried")
    spark.add(cluster.address, "tried", token="wrong")
    with refused("spark_unavailable.*token"):
        node.operator.call("POST", "/spark/clusters/tried/check")
    spark.add(cluster.address, "tried", token=cluster.token, tls=True)
    with refused("spark_unavailable.*cannot be reached"):
        node.operator.call("POST", "/spark/clusters/tried/check")
    spark.remove("tried")
    assert "tried" not in [each.name for each in spark.list()]
