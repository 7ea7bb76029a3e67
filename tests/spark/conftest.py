import pytest

from tests import shapes
from tests.harness import Node
from tests.services import new_installation
from tests.spark import cluster as real


@pytest.fixture(scope="module")
def cluster():
    started = real.SparkCluster(shapes.services()[1].endpoint)
    yield started
    started.remove()


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """On PostgreSQL and S3, whatever the shape of the other tests."""
    running = Node(tmp_path_factory.mktemp("node"), **new_installation(*shapes.services()))
    yield running
    running.stop()


@pytest.fixture
def on_spark(node, cluster, owner, stranger):
    """Runs SQL in the warehouse `big`, which the owner's tenant and the stranger's both have."""
    settings = {"address": cluster.address, "token": cluster.token, "tenants": [owner.tenant, stranger.tenant]}
    node.operator.call("PUT", "/spark/clusters/main", settings | {"cores": 2})
    for each in (owner, stranger):
        each.call("PUT", "/warehouses/big", {"spark_cluster": "main"})
    return lambda sql, parameters=None, by=owner: by.sql(sql, parameters, warehouse="big")
