"""The control store and the inbox on a real PostgreSQL, where it differs from SQLite."""

import random
import secrets
import string
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pyarrow as pa
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, insert, select
from sqlalchemy.exc import IntegrityError

from fondaco.app.backends import connect, open_database
from fondaco.app.directory import CannotStart
from fondaco.core.clock import Clock
from fondaco.core.errors import InvalidRequest, Unavailable
from fondaco.core.schema import audit, control, counters
from fondaco.core.settings import Settings
from fondaco.core.store import Generation, Store, platform_in
from fondaco.streams import datasets
from fondaco.streams.errors import BookmarkMoved
from fondaco.streams.inbox import Inbox
from fondaco.streams.schema import inbox as inbox_tables
from fondaco.streams.submissions import Append, Move, Submission
from fondaco.tables.storage import Storage
from tests import shapes
from tests.harness import eventually, refused
from tests.services import PostgresServer, SeaweedServer, free_ports, new_installation

pytestmark = pytest.mark.slow
STREAM = "0" * 20
RAW = datasets.raw_of(STREAM)


@pytest.fixture(scope="module")
def server():
    """Its own, since tests stop it."""
    started = PostgresServer()
    yield started
    started.remove()


def settings_at(url, **node):
    return Settings(database_url=url, storage_url="s3://unused", secret_key="k" * 32, node=node)


@pytest.fixture
def url(server):
    return server.new_database()


@pytest.fixture
def opened(url):
    """Each call stands for another node."""
    databases = []

    def open_one(name, **node):
        databases.append(open_database(settings_at(url, **node), name))
        return databases[-1]

    yield open_one
    for each in databases:
        each.close()


@pytest.fixture
def new_inbox(opened, url, tmp_path):
    return lambda: Inbox(opened("inbox"), Storage(str(tmp_path)), Clock(), settings_at(url))


def ask(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        return connection.execute(statement).fetchall()


def event_for(dataset, event=b"{}"):
    return Append(dataset, [event], len(event), "sender")


def add(db, name, value=1):
    db.execute(insert(counters).values(name=name, value=value))


def names_in(database):
    with database.read() as db:
        return db.scalars(select(counters.c.name).where(counters.c.name != "audit").order_by("name")).all()


def test_migrations_make_the_tables_that_the_code_declares(opened):
    for name, metadata in (("control", control), ("inbox", inbox_tables)):
        with opened(name).read() as db:
            context = MigrationContext.configure(db, opts={"version_table": f"{name}_format"})
            assert compare_metadata(context, metadata) == []


def test_values_come_back_as_they_do_from_sqlite(opened):
    database, names = opened("control"), ["\0", "\0\1", "\1", "\1\0", "\1\1", "\1\2", "\2", "B", "a\0b", "é"]
    with database.write() as db:
        for name in names:
            add(db, name, 2**40)
    assert names_in(database) == names
    with database.read() as db:
        total, mean = db.execute(select(func.sum(counters.c.value), func.avg(counters.c.value))).one()
        assert (type(total), total, type(mean)) == (int, 10 * 2**40, float)
        many = counters.c.name.in_([*map(str, range(70_000)), "a\0b"])
        assert db.scalars(select(counters.c.name).where(many)).all() == ["a\0b"]
        assert db.scalars(select(counters.c.name).where(counters.c.name.contains("\0b"))).all() == ["a\0b"]
    with Store(database, Clock()).transaction() as tx:
        tx.record(platform_in("tenant"), "checked", "subject", text="a\0b", value=float("nan"))
        assert tx.db.scalar(select(audit.c.details)) == {"text": "a\0b", "value": None}
    with pytest.raises(InvalidRequest, match="too long"), database.write() as db:
        add(db, secrets.token_hex(4000))
    with pytest.raises(InvalidRequest, match="too large"), database.write() as db:
        add(db, "large", 2**70)


def test_a_transaction_that_cannot_commit_says_so(opened, url):
    database = opened("control", lease_seconds=1)
    with pytest.raises(AssertionError, match="failed statement"), database.write() as db:
        add(db, "twice")
        with suppress(IntegrityError):
            add(db, "twice")
    with pytest.raises(Unavailable, match=r"undid it.*FONDACO_NODE__LEASE_SECONDS"), database.write() as db:
        add(db, "stalled")
        with opened("control").write() as other:
            add(other, "overtook")
    with pytest.raises(Unavailable, match="unknown whether") as unknown, database.write() as db:
        ask(url, f"SELECT pg_terminate_backend({db.scalar(select(func.pg_backend_pid()))}, 5000)")
    assert (unknown.value.code, unknown.value.problem()["retryable"]) == ("outcome_unknown", False)
    assert names_in(database) == ["overtook"]


def test_nested_reads_in_a_burst_keep_to_the_limit(opened, url):
    database, used = opened("control", database_connections=15), set()

    def nest(depth):
        with database.read() as db:
            used.add(db.scalar(select(func.pg_backend_pid())))
            return nest(depth - 1) if depth else "done"

    with ThreadPoolExecutor(60) as pool:
        assert set(pool.map(nest, [0, 1, 2, 3] * 100)) == {"done"}
    assert 4 <= len(used) <= 10


def test_a_reader_that_all_others_wait_for_gets_a_connection(opened):
    database, filled, waiting = opened("control", database_connections=15), threading.Event(), []

    def wait_within_a_read():
        with database.read():
            waiting.append(True)
            return filled.wait(30)

    with ThreadPoolExecutor(7) as pool:
        readers = [pool.submit(wait_within_a_read) for _ in range(7)]
        eventually(lambda: len(waiting) >= 6)
        assert names_in(database) == []
        filled.set()
    assert all(each.result() for each in readers)


def test_writers_on_several_nodes_share_positions_receipts_and_bookmarks(new_inbox):
    raws = [datasets.raw_of(f"{number:020}") for number in range(1000)]
    inboxes, mark = [new_inbox() for _ in range(3)], f"{STREAM}/mark"

    def write(seed):
        inbox, chance, stored = inboxes[seed], random.Random(seed), []
        for turn in range(24):
            before = inbox.bookmarks.get(mark)
            group = [Submission([event_for(raw)]) for raw in chance.sample(raws[1:], 999 if turn % 12 == 0 else 5)]
            group.append(Submission([event_for(RAW)], key=f"{STREAM}/{turn}", receipt=b"first"))
            group.append(Submission([event_for(RAW)], moves=[Move(mark, before, (before or b"") + b".")]))
            chance.shuffle(group)
            outcomes = inbox.commit(group)
            assert all(each in (None, b"first") or isinstance(each, BookmarkMoved) for each in outcomes)
            stored += [each.appends[0].dataset for each, outcome in zip(group, outcomes, strict=True) if not outcome]
            inbox.trim(RAW, 5)
            inbox.purge(datasets.raw_of("f" * 20))
        return stored

    with ThreadPoolExecutor(3) as pool:
        stored = [raw for each in pool.map(write, range(3)) for raw in each]
    inbox = inboxes[0]
    assert {lane.dataset: lane.last_id for lane in inbox.pending()} == {raw: stored.count(raw) for raw in raws}
    assert stored.count(RAW) == 24 + len(inbox.bookmarks.get(mark))
    left = inbox.after(RAW, 0)
    positions = [entry.first_id + at for entry in left for at in range(entry.positions)]
    assert positions == list(range(left[0].first_id, stored.count(RAW) + 1))
    assert inbox.lane(RAW).pending_bytes == sum(entry.size for entry in left)
    assert inbox.after(RAW, 0, left[0].size + 1) == left[:2]


def test_a_stalled_writer_holds_up_only_its_own_streams(opened, new_inbox):
    inbox = new_inbox()
    with ThreadPoolExecutor(1) as pool, opened("inbox").write({STREAM}):
        held_up = pool.submit(inbox.store, Submission([event_for(RAW)]))
        inbox.store(Submission([event_for(datasets.raw_of("1" * 20))]))
        time.sleep(0.2)
        assert not held_up.done()
    assert inbox.lane(RAW).last_id == 1


def test_nodes_take_turns_to_load_files_into_one_stream(new_inbox):
    def rows():
        time.sleep(0.2)
        yield datasets.raw_rows(pa.array(["{}"] * 10), "sender", "file")

    with ThreadPoolExecutor(3) as pool:
        inboxes = [new_inbox() for _ in range(3)]
        list(pool.map(lambda inbox: inbox.store_whole({RAW: rows}, Submission([]), lambda: None), inboxes))
    assert [entry.first_id for entry in inboxes[0].after(RAW, 0)] == [1, 11, 21]


def test_deleted_events_leave_the_files_once_no_reader_can_see_them(opened, new_inbox, server, url):
    def is_in_files():
        ((number,),) = ask(url, "SELECT oid FROM pg_database WHERE datname = current_database()")
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("CHECKPOINT")
        return any(secret in file.read_bytes() for file in (server.folder / f"data/base/{number}").iterdir())

    inbox, database, secret = new_inbox(), opened("inbox"), secrets.token_hex(8).encode()
    inbox.store(Submission([event_for(RAW, b'{"email":"%s"}' % secret)]))
    with database.snapshot() as db:
        db.execute(select(1))
        inbox.trim(RAW, 1)
        assert not database.empty_log()
    assert is_in_files()
    eventually(database.empty_log)
    assert not is_in_files()


def test_a_bad_address_is_one_line_without_the_password(server):
    (closed,) = free_ports(1)
    for address, reason in [
        (f"postgresql://fondaco:hunter2@127.0.0.1:{closed}/db", "Connection refused"),
        (f"postgresql://fondaco:hunter2@127.0.0.1:{server.port}/absent", '"absent" does not exist'),
        (f"postgresql://fondaco:hunter2@127.0.0.1:{server.port}/postgres?nonsense=1", "nonsense"),
        ("postgresql://fondaco:p@hunter2@127.0.0.1/db", "%40"),
        ("postgresql://fondaco:hunter2", "postgresql://user:password@"),
        ("mysql://fondaco:hunter2@127.0.0.1/db", "postgresql://user:password@"),
    ]:
        with pytest.raises(CannotStart, match=reason) as refusal:
            connect(settings_at(address), "control")
        assert "hunter2" not in str(refusal.value) and "\n" not in str(refusal.value)


def test_a_role_needs_only_its_two_schemas(server, url):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE ROLE plain LOGIN; CREATE SCHEMA fondaco_control AUTHORIZATION plain")
    database = open_database(settings_at(url.replace("fondaco@", "plain@")), "control")
    assert eventually(database.empty_log)
    database.close()


def test_a_generation_outlives_a_restart(opened, server):
    store = Store(opened("control"), Clock())
    generation = Generation(store, frozenset())
    server.stop()
    server.start()
    with store.transaction() as tx:
        tx.record(platform_in("tenant"), "grant.revoked", "subject")
    assert generation.catch_up() == 1
    generation.close()


def test_an_outage_is_unavailable_and_heals_by_itself(server, start_node):
    node = start_node(**new_installation(server, shapes.service(SeaweedServer)), streams={"flush_seconds": 0.2})
    owner = node.operator.new_tenant()
    orders = owner.stream(description="a\0b")
    owner.send(orders, [{"id": 1}])
    jobs = {each for each in threading.enumerate() if each.name in ("flush", "typing", "upkeep", "notify")}
    server.stop()
    try:
        for request in (
            lambda: owner.call("GET", "/streams"),
            lambda: owner.stream("sales.returns"),
            lambda: owner.send(orders, [{"id": 0}]),
            lambda: owner.sql("SELECT 1"),
        ):
            with refused("unavailable: The server cannot reach its database") as refusal:
                request()
            assert (refusal.value.status, refusal.value.problem["retryable"]) == (503, True)
        time.sleep(1.5)
    finally:
        server.start()
    owner.send(orders, [{"id": 2}])
    assert owner.column(f"SELECT id FROM {orders} ORDER BY id") == [1, 2]
    assert owner.call("GET", f"/streams/{orders}")["description"] == "a\0b"
    eventually(lambda: not node.platform.inbox.pending())
    assert jobs and all(each.is_alive() for each in jobs)


def test_a_finding_under_a_very_long_key_is_stored_and_masks(server, start_node):
    owner = start_node(**new_installation(server, shapes.service(SeaweedServer))).operator.new_tenant()
    analyst, orders = owner.new_user("analyst"), owner.stream()
    key = "".join(random.Random(0).choices(string.ascii_lowercase, k=9000))
    owner.send(orders, [{"id": 1, "notes": {key: f"{name}@example.org"}} for name in ("ann", "bob")])
    owner.grant(orders, analyst.name)
    (finding,) = owner.call("POST", f"/pii/tables/{orders}/scan", {})["findings"]
    assert finding["path"] == "notes.*"
    assert "example.org" not in str(analyst.sql(f"FROM {orders}"))
