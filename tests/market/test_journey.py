"""From a first event to another tenant's query, and what protects each side afterwards."""

from datetime import timedelta

import psycopg
import pytest

from fondaco.client import Conflict, NotFound
from tests.stored import stored


def test_publish_find_ask_approve_query(node, owner, stranger, seller, buyer):
    seller.streams.create("shop.orders")
    orders = ({"id": n, "total": 10 * n, "customer": {"email": f"c{n}@example.org"}, "margin": 1} for n in range(3))
    seller.send("shop.orders", orders)
    seller.sql("CREATE TABLE marts.orders AS SELECT id, total, customer_email, margin FROM shop.orders")
    seller.products.publish(
        "orders",
        title=f"Gondola bookings of {owner.tenant}",
        price={"model": "per_use", "amount": "0.25"},
        assets={"orders": {"table": "marts.orders", "columns": ["id", "total", "customer_email"]}},
    )

    (found,) = buyer.discovery.search(f"gondloa {owner.tenant}").results
    (dataset,) = (product := buyer.products.get(found.id)).assets
    assert [column.name for column in dataset.columns] == ["id", "total", "customer_email"]
    assert buyer.contracts.get(product.name).version == "1.0.0"
    buyer.agreements.request(product.name, "Planning", timedelta(days=30))

    (asked,) = (each for each in seller.notifications.list() if each.kind == "agreement.requested")
    files = stored(node, "*/rows/0*.parquet")
    seller.agreements.approve(asked.details["agreement"])

    with psycopg.connect(stranger.dsn) as connection:
        assert connection.execute(f"FROM {dataset.table} ORDER BY id DESC").fetchone() == (2, 20, "***")
    assert stored(node, "*/rows/0*.parquet") <= files
    assert str(seller.agreements.statement("provider").totals["USD"]) == "0.25"
    buyer.discovery.rate(product.name, 5)
    assert buyer.products.get(product.name).rating == 5

    seller.sql("ALTER TABLE marts.orders DROP COLUMN margin")
    with pytest.raises(Conflict, match=stranger.name):
        seller.sql("ALTER TABLE marts.orders DROP COLUMN total")
    seller.agreements.revoke(asked.details["agreement"])
    with pytest.raises(NotFound):
        buyer.sql(f"FROM {dataset.table}")
