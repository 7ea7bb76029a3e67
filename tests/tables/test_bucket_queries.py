"""A node whose tables are in a bucket."""

import shutil
import time

import pytest
from prometheus_client import REGISTRY

from fondaco.app.directory import CannotStart
from fondaco.core.settings import MB
from tests import shapes
from tests.harness import Node, User, eventually, refused
from tests.privacy.remains import remains
from tests.services import PostgresServer, SeaweedServer, new_installation

pytestmark = pytest.mark.slow
WIDE = "CREATE TABLE sales.wide AS SELECT {} FROM range(300000) t(n)".format(
    ", ".join(f"hash(n + {at}000000)::DOUBLE AS c{at}" for at in range(1, 11))
)


def fetched():
    return REGISTRY.get_sample_value("fondaco_bucket_read_bytes_total")


@pytest.fixture
def s3():
    return shapes.service(SeaweedServer)


@pytest.fixture
def start(s3, tmp_path):
    """Nodes of one installation."""
    shared, started = new_installation(shapes.service(PostgresServer), s3), []

    def start(name, **more):
        started.append(Node(tmp_path / name, **shared | {"s3": s3.keys | more}, usage={"flush_seconds": 3600}))
        return started[-1]

    yield start
    for node in started:
        node.stop()


def on(node, user):
    return User(node.url, user.token, user.name)


def test_a_start_with_a_mistyped_bucket_is_refused_and_can_be_put_right(s3, tmp_path):
    shared = new_installation(shapes.service(PostgresServer), s3)
    with pytest.raises(CannotStart, match="no such bucket"):
        Node(tmp_path / "a", **shared | {"storage_url": "s3://absent"})
    Node(tmp_path / "b", **shared).stop()


def test_a_cold_query_reads_ranges_and_a_hot_file_is_cached_whole(start, s3):
    node = start("a")
    owner = node.operator.new_tenant()
    owner.sql(WIDE)
    query, before = "SELECT max(c1), min(c7) FROM sales.wide", fetched()
    expected = owner.sql(query)
    assert fetched() == before
    shutil.rmtree(node.data / "cache" / "files")

    owner.sql("CREATE VIEW sales.narrow AS SELECT c1 FROM sales.wide")
    assert owner.call("GET", "/tables/sales.narrow")["columns"] and fetched() == before
    assert owner.sql(query) == expected
    assert 4 * MB < fetched() - before < 6 * MB
    assert owner.sql(query) == expected
    eventually(lambda: any(file.stat().st_size > 20 * MB for file in (node.data / "cache/files").glob("[!.]*")))

    node.stop()
    owner, before = on(start("a"), owner), fetched()
    assert owner.sql(query) == expected and fetched() == before


def test_a_table_larger_than_the_cache_is_read_and_changed_and_outlasts_an_outage(start, s3):
    node = start("a", cache_mb=1)
    owner = node.operator.new_tenant()
    owner.sql(WIDE)
    owner.sql("UPDATE sales.wide SET c2 = 0")
    query = "SELECT count(c1), sum(c2) FROM sales.wide"
    assert owner.sql(query) == owner.sql(query) == [[300_000, 0]]
    assert sum(file.stat().st_size for file in (node.data / "cache").rglob("*")) < MB
    stream, batch = owner.stream(), [{"n": n, "text": "x" * 100} for n in range(5000)]
    owner.send(stream, batch)

    s3.stop()
    try:
        for ask in (lambda: owner.sql(query), lambda: owner.sql(f"FROM {stream}"), lambda: owner.send(stream, batch)):
            started = time.monotonic()
            with refused("unavailable") as refusal:
                ask()
            assert refusal.value.problem["retryable"] and time.monotonic() - started < 10
    finally:
        s3.start()
    eventually(lambda: owner.http.post("/v1/sql", json={"sql": query}).status_code != 503)
    assert owner.sql(query) == [[300_000, 0]]
    assert owner.sql(f"SELECT count(*) FROM {stream}") == [[5000]]


def test_an_erasure_reaches_the_caches_of_a_live_node_and_of_one_that_was_down(start):
    first, live, down = start("a"), start("b"), start("c")
    owner = first.operator.new_tenant()
    owner.sql("CREATE TABLE sales.people AS FROM (VALUES ('ann@example.org'), ('bob@example.org')) t(email)")
    owner.sql("DELETE FROM sales.people WHERE email LIKE 'ann%'")
    old = "SELECT email FROM sales.people AT (VERSION => 0)"
    for node in (live, down):
        assert len(on(node, owner).column(old)) == 2 and remains(node.data / "cache", "ann@example.org")
    down.stop()

    erasure = owner.call("POST", "/erasures", {"people": [{"identifiers": [{"value": "ann@example.org"}]}]})
    eventually(lambda: owner.call("GET", f"/erasures/{erasure['id']}")["ended_at"], 60)
    for node in (first, live, start("c")):
        assert on(node, owner).column(old) == ["bob@example.org"]
        assert not remains(node.data, "ann@example.org")
