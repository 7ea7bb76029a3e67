import pytest

from fondaco.client import Client
from tests.client.conftest import client, own_environment  # noqa: F401
from tests.harness import Node

ROWS = 250_000
LOOKUP = "SELECT count(*), sum(amount), max(note) FROM {} WHERE customer = ?"


@pytest.fixture(scope="module")
def node(tmp_path_factory, request):
    """With a clock of its own, and the module's `SETTINGS`."""
    running = Node(tmp_path_factory.mktemp("advisor"), **request.module.SETTINGS)
    yield running
    running.stop()


def client_of(user):
    return Client(user.url, user.token)


def build_sales(user, name="shop.sales"):
    columns = "n AS id, hash(n) % 5000 AS customer, hash(n + 1) % 1000 / 7 AS amount, hash(n + 2)::TEXT AS note"
    user.sql(f"CREATE OR REPLACE TABLE {name} AS SELECT {columns} FROM range({ROWS}) t(n)")


def look_up(user, table="shop.sales"):
    return [user.sql(LOOKUP.format(table), [customer]) for customer in (4321, 17, 905, 2500, 3333)]


@pytest.fixture
def filtered(owner):
    build_sales(owner)
    return look_up(owner)
