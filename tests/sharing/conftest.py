import io
import json

import httpx
import pyarrow.parquet as pq
import pytest

from fondaco import Client
from tests.harness import User

ORDERS = "SELECT range AS id, ['IT', 'FR'][range % 2 + 1] AS country, 1 AS margin FROM range(4)"


class Sharer:
    """Speaks the protocol by hand."""

    def __init__(self, url, token):
        headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(base_url=f"{url}/delta-sharing", headers=headers, trust_env=False, timeout=60)

    def ask(self, address, verb="query", headers=None, **body):
        route = "/shares/{}/schemas/{}/tables/{}/".format(*address.split(".")) + verb
        return self.http.post(route, json=body, headers=headers) if verb == "query" else self.http.get(route)

    def lines(self, address, **body):
        response = self.ask(address, **body)
        assert response.is_success, response.text
        return [json.loads(line) for line in response.text.splitlines()]

    def link(self, address, **body):
        return self.lines(address, **body)[2]["file"]["url"]

    def version(self, address):
        return int(self.ask(address, "version").headers["delta-table-version"])

    def rows(self, address, **body):
        return rows_at(self.link(address, **body))


def fetch(url, **headers):
    return httpx.get(url, headers=headers, trust_env=False, verify=False)


def rows_at(url):
    return pq.read_table(io.BytesIO(fetch(url).raise_for_status().content)).to_pylist()


def person(host, credentials):
    return User(host.url, credentials.token, credentials.principal, host.pg_port)


def share_orders(owner):
    """Gives the recipient `bank` two columns of the Italian orders. Returns its person, and the table's address."""
    with Client(owner.url, owner.token) as client:
        client.sql(f"CREATE TABLE marts.orders AS {ORDERS}")
        limited = {"table": "marts.orders", "columns": ["id", "country"], "row_filter": "country = 'IT'"}
        client.shares.put("italy", [limited])
        bank = person(owner, client.shares.create_recipient("bank", shares=["italy"]))
    return bank, f"{owner.tenant}-italy.marts.orders"


@pytest.fixture
def client(owner):
    return Client(owner.url, owner.token)


@pytest.fixture
def shared(owner):
    return share_orders(owner)


@pytest.fixture
def bank(shared):
    return shared[0]


@pytest.fixture
def address(shared):
    return shared[1]


@pytest.fixture
def sharer(bank):
    return Sharer(bank.url, bank.token)
