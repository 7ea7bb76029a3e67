import io
from concurrent.futures import ThreadPoolExecutor

import httpx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.harness import eventually, refused

ENDLESS = "SELECT max(hash(i)) FROM range(1000000000000000) t(i)"


def queries(user):
    return user.call("GET", "/queries")["queries"]


def test_parameters_are_values_not_text(owner, orders):
    owner.send(orders, [{"name": "o'clock"}, {"name": "other"}])
    assert owner.sql("SELECT count(*) FROM sales.orders__raw WHERE payload->>'name' = ?", ["o'clock"]) == [[1]]
    assert owner.sql("SELECT $n + 1, $text", {"n": 2**70, "text": "'; --"}) == [[2**70 + 1, "'; --"]]


@pytest.mark.parametrize("by_header", [True, False])
@pytest.mark.parametrize(
    ("name", "media_type", "read"),
    [
        ("csv", "text/csv", lambda body: list(map(int, body.split()[1:]))),
        ("parquet", "application/vnd.apache.parquet", lambda body: pq.read_table(io.BytesIO(body))["n"].to_pylist()),
        (
            "arrow",
            "application/vnd.apache.arrow.stream",
            lambda body: pa.ipc.open_stream(body).read_all()["n"].to_pylist(),
        ),
    ],
)
def test_formats(owner, name, media_type, read, by_header):
    body = {"sql": "FROM range(400000) t(n)", "format": None if by_header else name}
    response = owner.http.post("/v1/sql", json=body, headers={"Accept": media_type} if by_header else {})
    assert response.headers["content-type"].startswith(media_type)
    assert read(response.content) == list(range(400_000))


def test_a_result_is_never_cut_silently(owner):
    with refused("result_too_large"):
        owner.sql("FROM range(1000001)")
    late_failure = "SELECT CASE WHEN i < 5000000 THEN i ELSE ('x' || i)::BIGINT END FROM range(6000000) t(i)"
    with pytest.raises(httpx.RemoteProtocolError):
        owner.http.post("/v1/sql", json={"sql": late_failure, "format": "csv"})


def test_information_schema_shows_what_the_caller_may_read(owner, stranger, orders):
    listed = "SELECT concat_ws('.', table_catalog, table_schema, table_name) FROM information_schema.tables"
    listed += " WHERE table_schema <> 'system'"
    owner.grant(owner.stream("sales.dropbox"), stranger.name, "write")
    assert stranger.sql(listed) == []
    owner.grant(orders, stranger.name)
    assert sorted(stranger.column(listed)) == [orders, f"{orders}__raw"]
    assert stranger.sql(f"FROM {owner.tenant}.information_schema.schemata") == [[owner.tenant, "sales", owner.name]]
    columns = "SELECT column_name, data_type FROM information_schema.columns WHERE table_name = 'orders__raw'"
    assert stranger.sql(columns) == [row[:2] for row in stranger.sql(f"DESCRIBE {orders}__raw")]


def test_the_guard_stands_before_the_servers_own_files(node, owner):
    for sql in (f"FROM read_text('{node.data}/token')", f"COPY (SELECT 1) TO '{node.data}/token'"):
        with refused("sql_not_allowed"):
            owner.sql(sql)


def test_warehouses_belong_to_a_tenant_and_its_administrators(owner, stranger):
    owner.call("PUT", "/warehouses/Small", {"memory_mb": 128})
    assert owner.call("PUT", "/warehouses/small", {"concurrency": 1})["memory_mb"] == 128
    analyst = owner.new_user("analyst")
    assert analyst.sql("SELECT 1", warehouse="small") == [[1]]
    with refused("access_denied"):
        analyst.call("PUT", "/warehouses/small", {})
    with refused("warehouse_not_found"):
        stranger.sql("SELECT 1", warehouse="small")
    with refused("at most"):
        owner.call("PUT", "/warehouses/small", {"memory_mb": 10**9})


def test_time_and_memory_limits(owner):
    owner.call("PUT", "/warehouses/brief", {"timeout_seconds": 0.5})
    owner.call("PUT", "/warehouses/small", {"memory_mb": 64})
    with refused("query_timeout"):
        owner.sql(ENDLESS, warehouse="brief")
    with refused("query_out_of_memory"):
        owner.sql("SELECT length(repeat('x', 4000000000))", warehouse="small")
    assert owner.sql("SELECT 1", warehouse="small") == [[1]]


def test_a_runaway_query_queues_its_own_tenant_alone_and_can_be_cancelled(owner, stranger, orders):
    owner.call("PUT", "/warehouses/default", {"concurrency": 1, "queue_length": 1})
    analyst = owner.new_user("analyst")
    with ThreadPoolExecutor(2) as pool:
        runaway = pool.submit(analyst.sql, ENDLESS)
        eventually(lambda: queries(owner))
        waiting = pool.submit(owner.sql, "SELECT 2")
        eventually(lambda: len(queries(owner)) == 2)
        assert [(each["state"], each["sql"]) for each in queries(owner)] == [("running", None), ("queued", "SELECT 2")]
        with refused("warehouse_busy"):
            owner.sql("SELECT 3")
        assert (stranger.sql("SELECT 4"), queries(stranger)) == ([[4]], [])
        assert owner.send(orders, [{}])["accepted"] == 1
        running = queries(analyst)[0]["id"]
        with refused("not_found"):
            stranger.call("DELETE", f"/queries/{running}")
        owner.call("DELETE", f"/queries/{running}")
        with refused("query_cancelled"):
            runaway.result()
        assert waiting.result() == [[2]]


def test_a_query_stops_when_its_client_leaves(owner):
    with pytest.raises(httpx.ReadTimeout):
        owner.http.post("/v1/sql", json={"sql": ENDLESS}, timeout=0.5)
    eventually(lambda: not queries(owner))


def test_an_idle_warehouse_keeps_no_process(start_node):
    node = start_node(sql={"worker_idle_seconds": 0.2})
    for _ in range(2):
        node.operator.new_tenant().sql("SELECT 1")
    eventually(lambda: node.platform.pool.worker_count == 1)


def test_a_query_that_waited_runs_with_the_rights_of_now(owner):
    owner.call("PUT", "/warehouses/default", {"concurrency": 1})
    robot = owner.new_account("robot")
    with ThreadPoolExecutor(2) as pool:
        pool.submit(owner.sql, ENDLESS)
        eventually(lambda: queries(owner))
        waiting = pool.submit(robot.sql, "SELECT 1")
        eventually(lambda: len(queries(owner)) == 2)
        owner.call("DELETE", "/service-accounts/robot")
        owner.call("DELETE", f"/queries/{queries(owner)[0]['id']}")
        with refused("unauthenticated"):
            waiting.result()


def test_grouping_by_time_keeps_the_names_and_types_of_its_columns(owner, orders):
    owner.send(orders, [{"t": "2024-03-01T23:30:00-01:00"}])
    answer = owner.call("POST", "/sql", {"sql": "SELECT date_trunc('day', t), hour(t) FROM sales.orders GROUP BY ALL"})
    assert answer["columns"][0] == {"name": "date_trunc('day', t)", "type": "TIMESTAMP WITH TIME ZONE"}
    assert answer["rows"] == [["2024-03-02T00:00:00Z", 0]]
