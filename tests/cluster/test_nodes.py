"""What holds across nodes. `front` takes requests and does no background work; `left` and `right` do all."""

import secrets
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import httpx
import psycopg
import pytest
from sqlalchemy import delete, select

from fondaco import Client
from fondaco.app.directory import CannotStart
from fondaco.core.jobs import Job
from fondaco.core.peers.schema import leases, nodes
from fondaco.core.settings import Settings
from fondaco.pgwire.startup import CANCEL_REQUEST
from fondaco.streams.datasets import raw_of
from fondaco.tables import catalog, heads
from fondaco.tables.row_files import dataset_of
from fondaco.tables.schema import tables
from tests import shapes
from tests.cluster.nodes import names, through, together
from tests.harness import MovableClock, Node, eventually, refused
from tests.services import new_installation
from tests.tasks.calls import do, put, states

pytestmark = pytest.mark.slow
SLOW_QUERY = "SELECT sum(hash(range)) FROM range(1000000000000)"


class FastClock(MovableClock):
    @staticmethod
    def system_ns():
        return time.time_ns() + 3600 * 10**9


@pytest.fixture(scope="module")
def shared():
    pace = {"streams": {"flush_seconds": 0.5}, "tables": {"upkeep_seconds": 0.3}, "usage": {"flush_seconds": 3600}}
    return new_installation(*shapes.services()) | pace


@pytest.fixture(scope="module")
def trio(shared, tmp_path_factory):
    """They start at the same moment, on an empty database."""
    folder = tmp_path_factory.mktemp("trio")

    def start(name):
        own = {"name": name, "lease_seconds": 6} | ({"roles": "ingest,query"} if name == "front" else {})
        return Node(folder / name, FastClock() if name == "right" else None, node=own, **shared)

    started = together(start, ["front", "left", "right"])
    eventually(lambda: all(len(each.platform.peers.others) == 2 for each in started))
    yield started
    together(Node.stop, started)


@pytest.fixture
def owners(trio):
    """One administrator of a new tenant, at each node."""
    owner = trio[0].operator.new_tenant()
    return [through(node, owner) for node in trio]


def table_named(node, name):
    with node.platform.store.read() as db:
        return catalog.where(db, tables.c.name == name)[0]


def give_up(node):
    """As the others do when it has been silent for a lease."""
    peers = node.platform.peers
    known_as = peers.id
    with node.platform.store.read() as db:
        db.execute(delete(nodes).where(nodes.c.id == known_as))
    eventually(lambda: peers.id != known_as)


def test_every_node_lists_all_with_their_roles_for_the_operators_tenant_only(trio, owners):
    assert [names(node.operator) for node in trio] == [["front", "left", "right"]] * 3
    roles = trio[1].operator.call("GET", "/nodes/load")["roles"]
    assert [(each["role"], each["nodes"], each["wanted_nodes"]) for each in roles] == [
        ("ingest", 3, 1),
        ("query", 3, 1),
        ("background", 2, 1),
    ]
    assert 'fondaco_nodes{role="background"} 2.0' in trio[0].operator.http.get("/metrics").text
    for path in ("/nodes", "/nodes/load"):
        with refused("access_denied"):
            owners[0].call("GET", path)


def test_health_tells_a_load_balancer_the_roles(trio):
    asked = ["ingest", "query", "background", "cooking"]
    assert [httpx.get(f"{trio[0].url}/healthz?role={role}").status_code for role in asked] == [200, 200, 503, 400]


@pytest.mark.parametrize(
    ("different", "named"),
    [({"secret_key": "x" * 32}, "SECRET_KEY"), ({"storage_url": "s3://fondaco/x"}, "STORAGE_URL")],
)
def test_a_node_with_other_settings_refuses_to_start(trio, shared, tmp_path, different, named):
    with pytest.raises(CannotStart, match=f"FONDACO_{named} is"):
        Node(tmp_path, **shared | different)


def test_a_node_that_is_alone_needs_every_role():
    with pytest.raises(ValueError, match="needs all of FONDACO_NODE__ROLES"):
        Settings(node={"roles": "query"})


def test_a_node_whose_clock_is_off_goes_by_the_databases(trio):
    assert abs((trio[2].clock.now() - datetime.now(UTC)).total_seconds()) < 5


def test_tables_and_jobs_are_spread_over_the_background_nodes(trio):
    takers = [[node.platform.peers.is_mine(f"table {n}") for node in trio] for n in range(200)]
    assert all(sum(each) == 1 for each in takers)
    front, left, right = map(sum, zip(*takers, strict=True))
    assert front == 0 and min(left, right) > 60


def test_what_one_node_took_is_read_at_once_and_then_flushed_and_compacted_by_others(trio, owners):
    stream = owners[0].stream("sales.orders")
    raw, platform = raw_of(table_named(trio[0], stream).id), trio[0].platform
    for n in range(1, 4):
        owners[0].send(stream, [{"n": n}])
        assert owners[n % 3].column("SELECT max(n) FROM sales.orders") == [n]
        owners[0].flush(stream)
    eventually(lambda: len(platform.delta.snapshot(raw).files) == 1)
    owners[0].send(stream, [{"n": 4}])
    eventually(lambda: platform.delta.snapshot(raw).watermark == 4)


def test_a_job_has_one_holder_is_woken_from_any_node_and_learns_when_it_is_lost(trio):
    rounds, jobs = [], []
    for node in trio:
        jobs.append(Job("probe", 3600, lambda lost, node=node: rounds.append((node, lost)), waits_first=True))
        node.platform.jobs.start(jobs[-1])
    jobs[0].wake.set()
    ((holder, lost),) = eventually(lambda: rounds)
    assert holder is not trio[0] and not lost.is_set()
    give_up(holder)
    assert lost.is_set()
    with trio[0].platform.store.read() as db:
        eventually(lambda: len(db.execute(select(leases).filter_by(name="job probe")).all()) == 1)


def test_a_task_that_is_started_at_the_front_runs_once(owners):
    owners[0].sql("CREATE TABLE a.log (n INTEGER)")
    put(owners[0], "job", "INSERT INTO a.log VALUES (1)")
    do(owners[0], "job", "runs")
    eventually(lambda: states(owners[0], "job") == ["succeeded"])
    assert owners[2].column("FROM a.log") == [1]


def test_a_mask_and_a_revocation_hold_from_the_next_request_on_another_node(trio, owners):
    stream, account = owners[0].stream("sales.orders"), owners[0].new_account("robot")
    robot = through(trio[1], account)
    grants = [owners[0].grant(stream, robot.name, privilege) for privilege in ("select", "write")]
    robot.send(stream, [{"email": "ann@example.org"}])
    assert robot.column("SELECT email FROM sales.orders") == ["ann@example.org"]
    owners[0].stream(stream, masks=[{"path": "email", "unmasked_for": []}])
    assert "ann@" not in str(robot.sql("SELECT email FROM sales.orders") + robot.sql("FROM sales.orders__raw"))
    for grant in grants:
        owners[0].call("DELETE", f"/grants/{grant['id']}")
    with refused("table_not_found"):
        robot.sql("FROM sales.orders")
    with refused("not_found"):
        robot.send(stream, [{}])


def test_writers_of_one_table_take_turns(owners):
    owners[0].sql("CREATE TABLE a.counter AS SELECT 0 AS n")
    together(lambda owner: [owner.sql("UPDATE a.counter SET n = n + 1") for _ in range(2)], owners * 2)
    assert owners[1].column("FROM a.counter") == [12]


def test_of_two_that_wait_for_each_other_one_gives_way(owners):
    owners[0].sql("CREATE TABLE a.one (n INTEGER); CREATE TABLE a.two (n INTEGER)")
    both_hold_one = threading.Barrier(2)

    def write(plan):
        owner, first, second = plan
        with psycopg.connect(**owner.pg) as connection:
            connection.execute(f"INSERT INTO a.{first} VALUES (1)")
            both_hold_one.wait(30)
            try:
                connection.execute(f"INSERT INTO a.{second} VALUES (1)")
            except psycopg.errors.DeadlockDetected:
                return "gave way"
        return "committed"

    assert sorted(together(write, [(owners[0], "one", "two"), (owners[1], "two", "one")])) == ["committed", "gave way"]
    assert owners[0].column("FROM a.one UNION ALL FROM a.two") == [1, 1]


def test_a_node_that_was_given_up_commits_nothing_and_undoes_no_others_write(trio, owners, monkeypatch):
    owners[0].sql("CREATE TABLE a.log AS SELECT 0 AS n")
    table, files = table_named(trio[0], f"{owners[0].tenant}.a.log"), trio[0].platform.table_upkeep._machinery.files
    commit, calls = files.commit, []

    def commit_after_a_pause(*arguments):
        if not calls:
            give_up(trio[0])
        if len(calls) < 2:
            calls.append(owners[1].sql(f"INSERT INTO a.log VALUES ({len(calls) + 1})"))
        return commit(*arguments)

    with psycopg.connect(**owners[0].pg) as stalled:
        stalled.execute("INSERT INTO a.log VALUES (99)")
        monkeypatch.setattr(files, "commit", commit_after_a_pause)
        with pytest.raises(psycopg.Error, match="lost its locks"):
            stalled.commit()
    assert owners[0].column("FROM a.log ORDER BY n") == [0, 1, 2]
    with trio[0].platform.store.read() as db:
        published = heads.head_of(db, table).delta_version
    for version in (published, trio[0].platform.delta.snapshot(dataset_of(table.id)).version):
        assert sum(file.rows for file in files.at(table.id, version)) == 3


def test_a_transaction_that_was_open_when_its_node_was_given_up_puts_no_file_into_the_table(trio, owners):
    owners[0].sql("CREATE TABLE a.log AS SELECT 0 AS n")
    dataset, storage = dataset_of(table_named(trio[0], f"{owners[0].tenant}.a.log").id), trio[0].platform.delta.storage
    before = sorted(storage.walk(dataset))
    with psycopg.connect(**owners[0].pg) as stalled:
        stalled.execute("INSERT INTO a.log VALUES (99)")
        give_up(trio[0])
        with pytest.raises(psycopg.Error, match="lost its locks"):
            stalled.commit()
    assert sorted(storage.walk(dataset)) == before


def test_a_query_is_listed_and_cancelled_from_another_node_by_its_tenant_only(trio, owners):
    stranger = through(trio[1], trio[0].operator.new_tenant())
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(owners[0].sql, SLOW_QUERY)
        (query,) = eventually(lambda: owners[1].call("GET", "/queries")["queries"])
        assert query["sql"] == SLOW_QUERY
        eventually(lambda: trio[2].operator.call("GET", "/nodes/load")["roles"][1]["load"]["queries"] >= 1)
        assert stranger.call("GET", "/queries")["queries"] == []
        with refused("not_found"):
            stranger.call("DELETE", f"/queries/{query['id']}")
        owners[1].call("DELETE", f"/queries/{query['id']}")
        with refused("query_cancelled"):
            running.result()


def test_a_postgres_cancel_request_may_reach_another_node(trio, owners):
    with psycopg.connect(**owners[0].pg) as connection, ThreadPoolExecutor(1) as thread:
        (key,) = trio[0].server._postgres._connections
        running = thread.submit(connection.execute, SLOW_QUERY)
        eventually(lambda: owners[0].call("GET", "/queries")["queries"])
        with socket.create_connection(("127.0.0.1", trio[1].pg_port)) as elsewhere:
            elsewhere.sendall((16).to_bytes(4) + CANCEL_REQUEST + key)
            assert elsewhere.recv(1) == b""
        with pytest.raises(psycopg.errors.QueryCanceled):
            running.result(30)


def test_an_erasure_waits_for_another_nodes_transaction_and_reaches_its_memory(trio, owners):
    ann = f"ann{secrets.token_hex(5)}@example.org"
    stream = owners[0].stream("crm.events")
    owners[0].send(stream, [{"email": ann}, {"email": "jo@example.org"}])
    owners[0].sql(f"SELECT count(*) FROM crm.events WHERE email = '{ann}'")
    with psycopg.connect(**owners[0].pg) as open_one, Client(owners[1].url, owners[1].token) as client:
        open_one.execute("CREATE TABLE crm.copy AS SELECT email FROM crm.events")
        erasure = client.erasures.erase({"email": ann}, wait=False)
        eventually(lambda: client.erasures.get(erasure.id).waiting_for == "an open transaction", 60)
        open_one.commit()
        eventually(lambda: client.erasures.get(erasure.id).state == "done", 90)
    owners[0].send(stream, [{"email": ann}])
    for owner in owners:
        assert owner.column("SELECT email FROM crm.events UNION ALL FROM crm.copy") == ["jo@example.org"] * 2
    recorded = str(owners[0].sql("FROM system.queries"))
    assert "SELECT count(*) FROM crm.events" in recorded and ann not in recorded


def test_a_node_that_missed_an_erasure_drops_the_statements_that_it_had_not_written(trio, owners, monkeypatch):
    front = trio[0].platform
    owners[1].send(owners[1].stream("crm.events"), [{"email": "ann@example.org"}])
    owners[0].sql("SELECT 'ann@example.org' AS wanted")
    monkeypatch.setitem(front.peers._handlers, "erased", lambda _: None)
    with Client(owners[1].url, owners[1].token) as client:
        client.erasures.erase({"email": "ann@example.org"}, wait=False)
    give_up(trio[0])
    front.recorder.run()
    assert "ann@" not in str(owners[0].sql("FROM system.queries"))
