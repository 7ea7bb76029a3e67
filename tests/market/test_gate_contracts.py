"""A contract protects consumers who have read nothing yet."""

import pytest

from fondaco.client import Conflict
from tests.harness import refused
from tests.market.test_gate_streams import EVENT, TEXT, schema


def test_a_promised_column_is_kept_for_those_who_are_granted_it(owner, stranger, product):
    owner.sql("ALTER TABLE marts.orders DROP COLUMN margin")
    owner.grant("marts.orders", stranger.name, columns=["id", "total"])
    for change in ("DROP COLUMN total", "ALTER total TYPE VARCHAR", "RENAME TO other"):
        with refused(f"breaking_change.*{stranger.name}"):
            owner.sql(f"ALTER TABLE marts.orders {change}")
    owner.sql("ALTER TABLE marts.orders ADD COLUMN note VARCHAR")


def test_the_old_version_keeps_its_promises(seller, owner, stranger, product):
    owner.grant("marts.orders", stranger.name)
    owner.sql("CREATE TABLE marts.orders_v2 AS SELECT id FROM marts.orders")
    seller.gate.supersede("marts.orders", "marts.orders_v2")
    for change in ("ALTER TABLE marts.orders DROP COLUMN total", "DROP TABLE marts.orders_v2"):
        with refused(f"breaking_change.*{stranger.name}"):
            owner.sql(change)


def test_a_published_streams_schema_is_promised(seller, owner, stranger):
    owner.send(name := owner.stream(schema=schema()), [EVENT])
    seller.products.publish("orders", name)
    owner.grant(name, stranger.name)
    owner.stream(schema=schema(coupon=TEXT))
    for wanted in (schema(item=["quantity"], coupon=TEXT), schema(statuses=["new"], coupon=TEXT)):
        with pytest.raises(Conflict, match=stranger.name):
            seller.streams.create(name, schema=wanted)


@pytest.mark.parametrize("is_cached", [False, True])
def test_an_unexpected_type_stays_in_the_raw_table_and_the_owner_is_told(seller, owner, stranger, orders, is_cached):
    owner.send(orders, [{"id": 1, "code": "a", "items": [{"price": 1.5}]}])
    if is_cached:
        seller.streams.flush(orders, typed=True)
    seller.products.publish("orders", orders)
    assert seller.streams.describe(orders).cache.cached_events == is_cached
    owner.grant(orders, stranger.name)
    owner.send(orders, [{"id": "two", "code": 7, "items": [{"price": {"net": 2}}]}, {"id": 3}])

    assert stranger.sql(f"SELECT id, typeof(id), code FROM {orders} ORDER BY _id") == [
        [1, "BIGINT", "a"],
        [None, "BIGINT", "7"],
        [3, "BIGINT", None],
    ]
    assert stranger.column(f"SELECT price FROM {orders}__items ORDER BY _id") == [1.5, None]
    assert owner.column(f"SELECT payload ->> 'id' FROM {orders}__raw ORDER BY _id") == ["1", "two", "3"]
    owner.send(orders, [{"id": "four"}])
    owner.sql(f"FROM {orders}")
    told = [each for each in owner.call("GET", "/notifications")["notifications"] if "unexpected" in each["kind"]]
    assert [each["details"]["fields"] for each in told] == [["code", "id", "items[].price"]]


def test_following_a_stream_counts_as_reading_its_events(seller, owner, stranger):
    owner.send(name := owner.stream(schema=schema()), [EVENT])
    assets = {"live": {"kind": "stream", "table": name}}
    product = seller.products.publish("orders", assets=assets, approval={"tenants": ["*"]})
    stranger.call("POST", "/agreements", {"product": product.name, "purpose": "Alerts", "duration_hours": 1})
    cursor = stranger.call("GET", events := f"/products/{product.name}/assets/live/events")["cursor"]
    owner.send(name, [EVENT])
    assert "sku" in str(stranger.call("GET", events, params={"cursor": cursor}))
    # No contract has this field, since it is only ever null.
    owner.stream(schema=schema(spare={"type": "null"}))
    with refused(f"breaking_change.*spare would leave the schema, which breaks {stranger.name}"):
        owner.stream(schema=schema())
