"""One scripted workload, whose usage, cost and lineage the script itself counts.

The shop takes orders and shares a table made from them. The agency builds a view on that, which the brand reads.
"""

from collections import Counter
from decimal import Decimal

import pytest

from fondaco import Client
from tests.harness import Node, ndjson

ORDERS, PAID, TOTALS = "shop.sales.orders", "shop.marts.paid", "agency.reports.totals"
# Who, how often, what, and the table that pays.
SCRIPT = [
    ("shop", 2, f"SELECT status, count(*) FROM {ORDERS} GROUP BY ALL", ORDERS),
    ("agency", 3, f"SELECT id, total FROM {PAID} WHERE total > 500", PAID),
    ("agency", 1, f"FROM {TOTALS}", TOTALS),
    ("brand", 5, f"SELECT revenue FROM {TOTALS} WHERE country = 'IT'", TOTALS),
]


class World:
    def __init__(self, node):
        self.users = {name: node.operator.new_tenant(name) for name in ("shop", "agency", "brand")}
        self.operator, self.shop, self.agency, self.brand = (
            Client(each.url, each.token) for each in (node.operator, *self.users.values())
        )
        shop, agency, brand = self.users.values()
        # So a byte sent costs 1, and a byte ingested a thousandth.
        self.operator.costs.set_rates(egress_gb=10**9, ingest_gb=10**6)
        orders = (
            {"id": n, "status": ["new", "paid"][n % 2], "total": n, "place": {"country": "IT", "zone": n % 7}}
            for n in range(1000)
        )
        shop.send(shop.stream(ORDERS), body := ndjson(orders))
        shop.flush(ORDERS)
        self.ingested = len(body) - 1000
        shop.sql(f"CREATE TABLE {PAID} AS SELECT id, total, place_country FROM {ORDERS} WHERE status = 'paid'")
        shop.grant(PAID, agency.name, onward=True)
        agency.sql(
            f"CREATE VIEW {TOTALS} AS SELECT place_country AS country, sum(total) AS revenue FROM {PAID} GROUP BY 1"
        )
        agency.grant(TOTALS, brand.name)
        self.sent = Counter()
        for tenant, times, sql, table in SCRIPT:
            for _ in range(times):
                self.sent[tenant, table] += len(self.users[tenant].http.post("/v1/sql", json={"sql": sql}).content)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    node = Node(tmp_path_factory.mktemp("world"))
    yield World(node)
    node.stop()


def test_usage(world):
    usage = world.shop.usage
    assert [(each.principal, each.queries) for each in usage.readers(ORDERS)] == [("shop/admin", 3)]
    assert [(each.table, each.tenant, each.queries) for each in usage.shares()] == [
        (PAID, "brand", 5),
        (PAID, "agency", 4),
    ]
    assert {each.column: each.queries for each in usage.columns(PAID)} == {"id": 3, "total": 9, "place_country": 6}
    assert [each.column for each in usage.columns(ORDERS) if not each.queries] == ["place_zone"]
    assert sum(day.queries for day in usage.performance(PAID)) == 9
    assert [(each.tenant, each.queries) for each in world.agency.usage.shares()] == [("brand", 5)]
    assert world.brand.usage.shares() == []


def test_cost(world):
    whole = world.operator.costs.show("tenant", since="2000-01-01")
    assert whole.items.egress == world.sent.total()
    assert whole.items.ingest == pytest.approx(Decimal(world.ingested) / 1000, rel=Decimal("0.001"))
    for line in whole.lines:
        own = getattr(world, line.name).costs.show("table", since="2000-01-01")
        assert own.total == line.cost
        assert {(line.name, each.name): each.bytes_sent for each in own.lines if each.bytes_sent} == {
            key: size for key, size in world.sent.items() if key[0] == line.name
        }
    assert whole.total == sum(line.cost for line in whole.lines)
    assert {line.name for line in whole.lines} == set(world.users)


def test_lineage(world):
    def edges(graph):
        names = {node.id: node.name if node.kind != "hidden" else "?" for node in graph.nodes}
        return {(names[edge.source], names[edge.target], edge.kind) for edge in graph.edges}

    assert edges(world.shop.lineage.downstream(ORDERS, usage=False)) == {
        (ORDERS, PAID, "derived"),
        (PAID, "agency", "granted"),
        (PAID, "?", "view"),
    }
    assert edges(world.agency.lineage.upstream(TOTALS, column="revenue", usage=False)) == {
        (f"{PAID}.total", f"{TOTALS}.revenue", "view")
    }
    assert edges(world.brand.lineage.upstream(TOTALS, usage=False)) == set()
    impact = world.shop.lineage.impact(ORDERS, path="place.country")
    assert [(each.name, each.columns) for each in impact.dependents] == [
        (each, ["place_country"]) for each in (ORDERS, PAID)
    ]
    assert [(each.tenant, each.dependents) for each in impact.hidden] == [("agency", 1)]
    assert {each.name for each in impact.consumers if each.kind == "tenant"} == {"agency", "brand"}
    assert [each.name for each in world.shop.lineage.impact(ORDERS, path="place.zone").dependents] == [ORDERS]
