"""Records of what is not a query."""

import httpx
import psycopg
import pytest

from fondaco import Client
from tests.harness import MovableClock, User, eventually, ndjson, refused


def test_ingest_is_recorded_for_each_sender_and_outcome(owner, stranger, orders):
    owner.grant(orders, stranger.name, "write")
    body = ndjson({"id": number, "text": "x" * 100} for number in range(5000))
    for sender in (owner, stranger, stranger):
        sender.send(orders, body)
    owner.send(orders, b'{"id": 1}\n{broken\n')
    owner.flush(orders)
    sums = "SELECT principal, source, outcome, sum(events)::INT FROM system.ingests GROUP BY ALL ORDER BY 4"
    eventually(lambda: len(owner.sql(sums)) == 3)
    assert owner.sql(sums) == [
        [owner.name, "http", "invalid_json", 1],
        [owner.name, "http", "ok", 5001],
        [stranger.name, "http", "ok", 10_000],
    ]
    assert stranger.sql(sums) == [[stranger.name, "http", "ok", 10_000]]
    assert owner.new_user("colleague").sql(sums) == []
    (size,) = owner.column("SELECT sum(bytes)::INT FROM system.ingests")
    assert size == pytest.approx(3 * (len(body) - 5000), rel=0.001)
    assert owner.column("SELECT sum(bytes_ingested)::INT FROM system.meters") == [size]
    assert stranger.column("SELECT sum(bytes_ingested)::INT FROM system.meters") == [0]


def test_each_attempt_of_a_task_is_recorded_and_leads_to_its_statements(owner, stranger):
    tasks = Client(owner.url, owner.token).tasks
    owner.call("PUT", "/tasks/good", {"sql": "CREATE TABLE t AS FROM range(3)"})
    owner.call("PUT", "/tasks/bad", {"sql": "FROM absent", "retries": 1, "retry_seconds": 1})
    for name in ("good", "bad"):
        tasks.run(name)
    attempts = """SELECT task, run, r.outcome, r.row_count, text
        FROM system.task_runs r JOIN system.queries USING (session_id, task) ORDER BY task"""
    eventually(lambda: len(owner.sql(attempts)) == 3)
    failed = ["bad", 1, "table_not_found", None, "FROM absent"]
    assert owner.sql(attempts) == [failed, failed, ["good", 1, "ok", 3, "CREATE TABLE t AS FROM range(3)"]]
    assert stranger.sql("FROM system.task_runs") == []


def test_a_session_is_recorded_when_it_opens_and_when_it_closes(owner, stranger):
    analyst = owner.new_user("analyst")
    events = """SELECT event, s.client, address, s.seconds > 0, text
        FROM system.sessions s JOIN system.queries USING (session_id) ORDER BY s.started_at"""
    with psycopg.connect(analyst.dsn, application_name="reports") as connection:
        connection.execute("SELECT 1")
        assert analyst.sql(events) == [["opened", "reports", "127.0.0.1", None, "SELECT 1"]]
    assert eventually(lambda: owner.sql(events)[1:]) == [["closed", "reports", "127.0.0.1", True, None]]
    assert stranger.sql("FROM system.sessions") == []


def test_a_refusal_shows_to_who_was_refused_and_to_the_tables_owner(owner, stranger, orders):
    for _ in range(2):
        with refused("table_not_found"):
            stranger.send(orders, [{}])
    for table in (f"{orders}__raw", f"{orders}_absent"):
        with psycopg.connect(stranger.dsn) as connection, pytest.raises(psycopg.errors.UndefinedTable):
            connection.execute(f"FROM {table}")
    with refused("access_denied"):
        stranger.new_tenant()
    sql = """SELECT request, table_name, sum(times)::INT, table_id IS NOT NULL, address IS NOT NULL
        FROM system.refusals GROUP BY ALL ORDER BY ALL"""
    posted, asked = ["POST /v1/streams/{table}/events", orders, 2], ["postgres", f"{orders}__raw", 1]
    assert owner.sql(sql) == [[*posted, True, False], [*asked, True, False]]
    assert stranger.sql(sql) == [
        [*posted, False, True],
        ["POST /v1/tenants", None, 1, False, True],
        [*asked, False, True],
        ["postgres", f"{orders}_absent", 1, False, True],
    ]


def test_a_revoked_token_is_traced_to_its_holder_and_no_secret_is_kept(start_node):
    node = start_node()
    tenant = node.operator.new_tenant()
    token = tenant.call("POST", "/tokens", {})
    tenant.call("DELETE", f"/tokens/{token['id']}")
    for secret in (token["token"], "fdc_guessed"):
        with refused("unauthenticated"):
            User(node.url, secret, tenant.name).sql("SELECT 1")
    with pytest.raises(psycopg.OperationalError):
        psycopg.connect(**tenant.pg | {"password": token["token"]})
    assert httpx.post(f"{node.url}/v1/hooks/secret-address", content=b"{}", trust_env=False).is_error
    sql = "SELECT principal, request FROM system.refusals ORDER BY request"
    assert tenant.sql(sql) == [[tenant.name, "POST /v1/sql"], [tenant.name, "postgres sign-in"]]
    assert node.operator.sql(sql) == [[None, "POST /v1/hooks/{address}"], [None, "POST /v1/sql"]]


def test_a_query_that_is_stopped_still_costs_its_work(owner):
    owner.call("PUT", "/warehouses/short", {"timeout_seconds": 1.5})
    owner.sql("SELECT 1", warehouse="short")
    with refused("query_timeout"):
        owner.sql("SELECT sum(hash(range)) FROM range(100000000000)", warehouse="short")
    (cpu_seconds,) = owner.column("SELECT cpu_seconds FROM system.queries WHERE outcome = 'query_timeout'")
    assert cpu_seconds > 0.05


def test_storage_is_weighed_and_each_hour_is_metered_once(start_node):
    node = start_node(clock := MovableClock(), tables={"upkeep_seconds": 3600})
    owner, usage = node.operator, Client(node.url, node.operator.token).usage
    owner.sql("CREATE TABLE big AS SELECT md5(range::TEXT) FROM range(50000); CREATE TABLE small AS SELECT 1 AS a")
    owner.sql("CREATE VIEW v AS FROM big")
    big, small = usage.storage()
    table_id = owner.call("GET", "/tables/public.big")["location"].split("/")[-2]
    assert big.stored_bytes == sum(size for _, size in node.platform.delta.storage.walk(table_id))
    assert (big.table, small.table) == ("main.public.big", "main.public.small")
    assert Client(node.url, owner.new_user("colleague").token).usage.storage() == []
    for _ in range(3):
        clock.advance(hours=30)
        usage.storage()
        usage.storage()
    hours = "SELECT sum(byte_hours) / $1 FROM system.meters WHERE table_name = 'main.public.big'"
    assert owner.column(hours, [big.stored_bytes]) == [pytest.approx(90, abs=0.05)]
