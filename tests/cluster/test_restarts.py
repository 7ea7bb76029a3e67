import itertools
import socket

import httpx
import psycopg
import pytest

from tests import shapes
from tests.cluster.nodes import Fleet, names, repeating, through
from tests.harness import eventually
from tests.services import new_installation

pytestmark = pytest.mark.slow


@pytest.fixture
def fleet(tmp_path):
    started = Fleet(tmp_path, new_installation(*shapes.services()) | {"node": {"drain_seconds": 3}})
    yield started
    started.stop()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_nodes_restart_one_at_a_time_and_no_request_fails(fleet):
    fleet.start("a", "b")
    owner, numbers, users = fleet.nodes["a"].operator, itertools.count(1), {}
    stream = owner.stream("sales.orders")
    owner.sql("CREATE TABLE sales.restarts (name VARCHAR)")

    def send_and_count():
        """With no second try, on connections that are kept."""
        node = fleet.next_healthy()
        user = users[node] = users.get(node) or through(node, owner)
        user.send(stream, [{"n": (n := next(numbers))}])
        assert user.column("SELECT count(*) FROM sales.orders__raw") == [n]

    def query_over_postgres():
        with psycopg.connect(**through(fleet.next_healthy(), owner).pg) as connection:
            assert connection.execute("SELECT 1").fetchall() == [(1,)]

    with repeating(fleet.probe, send_and_count, query_over_postgres, pause=0.1):
        for name, other in ("ab", "ba"):
            node = fleet.nodes[name]
            with psycopg.connect(**through(node, owner).pg) as connection:
                connection.execute(f"INSERT INTO sales.restarts VALUES ('{name}')")
                node.process.terminate()
                eventually(lambda node=node: httpx.get(f"{node.url}/healthz").status_code == 503)
                assert through(node, owner).http.get("/v1/nodes").headers["connection"] == "close"
                eventually(lambda node=node: not is_listening(node.pg_port))
                connection.commit()
                with pytest.raises(psycopg.OperationalError):
                    connection.execute("SELECT 1")
            assert node.process.wait(60) == 0
            # Its lease of 30 seconds has been handed back.
            assert names(through(fleet.nodes[other], owner)) == [other]
            fleet.start(name)
    assert next(numbers) > 10
    assert through(fleet.nodes["a"], owner).column("FROM sales.restarts") == ["a", "b"]
