from datetime import timedelta

import pytest

from fondaco import Client
from fondaco.client import AccessDenied, FondacoError, InvalidRequest, NotFound
from fondaco.market.contracts.promises import promises_on
from fondaco.tables import catalog
from fondaco.tables.names import TableName
from tests.privacy.remains import remains

EVENTS = [{"id": 1, "state": "paid", "items": [{"sku": "a", "n": 1}]}]
SCHEMA = {
    "required": ["id"],
    "properties": {"id": {"type": "integer"}, "state": {"enum": ["paid", "sent"], "description": "How far it is."}},
}


def agree(seller, buyer, product):
    return seller.agreements.approve(buyer.agreements.request(product.name, "Plans", timedelta(days=30)).id)


def columns(document, at=0):
    return {each["name"]: each for each in document["schema"][at]["properties"]}


def changed(seller, change):
    document = seller.contracts.export("orders")
    change(document)
    return seller.contracts.put("orders", document)


def promised(node, table):

    with node.platform.store.read() as db:
        owner_id = catalog.find(db, TableName.parse(table, "")).owner_id
        return {each.path: each for each in promises_on(db, table, owner_id)}


def test_publishing_makes_a_contract_that_follows_the_table(seller, buyer, product):
    (contract,) = buyer.contracts.list(product.name)
    assert (contract.version, contract.is_declared) == ("1.0.0", False)
    assert columns(contract.document)["id"] == {"name": "id", "logicalType": "integer", "physicalType": "BIGINT"}
    seller.sql("ALTER TABLE marts.orders ADD COLUMN note VARCHAR")
    seller.sql("COMMENT ON COLUMN marts.orders.id IS 'The key.'")
    seller.products.change("orders", service_levels={"freshness_hours": 24})
    seller.sql("INSERT INTO marts.orders (id) VALUES (9)")
    seller.sql("ALTER TABLE marts.orders DROP COLUMN margin")
    history = buyer.contracts.history(product.name)
    assert [each.version for each in history] == ["2.0.0", "1.2.0", "1.1.1", "1.1.0", "1.0.0"]
    assert history[0].changes == ["margin is dropped"]
    assert buyer.contracts.export(product.name, version="1.0.0") == contract.document
    with pytest.raises(AccessDenied):
        buyer.contracts.put(product.name, contract.document)
    with pytest.raises(AccessDenied):
        buyer.contracts.check(product.name)
    with pytest.raises(NotFound):
        seller.contracts.get("orders", "other")


def test_a_stream_promises_what_its_schema_and_events_show(node, owner, seller):
    stream = owner.stream(schema=SCHEMA)
    owner.send(stream, EVENTS)
    seller.products.publish("orders", stream)
    promises = promised(node, stream)
    assert promises["id",].is_required
    assert (promises["state",].is_required, promises["state",].allowed) == (False, ("paid", "sent"))
    assert promises["items", None, "sku"].type == "VARCHAR"
    assert {each.state for each in seller.contracts.check("orders")[0].checks} == {"passed"}


def test_a_contract_is_not_weakened_while_it_has_consumers(owner, seller, buyer):
    stream = owner.stream(schema=SCHEMA)
    owner.send(stream, EVENTS)
    deal = agree(seller, buyer, seller.products.publish("orders", stream))
    major = seller.contracts.get("orders").version[0]
    added = changed(seller, lambda it: it["schema"][0]["properties"].append({"name": "note", "logicalType": "string"}))
    assert added.version.startswith(major)
    weakenings = [
        lambda it: it["schema"][1]["properties"].remove(columns(it, 1)["sku"]),
        lambda it: columns(it)["state"]["quality"][0]["arguments"]["validValues"].pop(),
        lambda it: columns(it)["id"].update(required=False),
    ]
    for weaken in weakenings:
        with pytest.raises(FondacoError, match=deal.consumer):
            changed(seller, weaken)
    seller.agreements.revoke(deal.id)
    assert changed(seller, weakenings[0]).version == f"{int(major) + 1}.0.0"
    assert "sku" in columns(seller.contracts.reset("orders").document, 1)


def test_unlisted_columns_leave_the_contract_but_stay_promised_to_present_consumers(node, seller, buyer, product):
    table = product.assets[0].table
    rule = {"type": "sql", "query": "SELECT sum(margin) FROM {object}", "mustBe": 4}
    changed(seller, lambda it: it["schema"][0].update(quality=[rule]))
    deal = agree(seller, buyer, product)
    seller.products.change("orders", assets={"orders": {"table": table, "columns": ["id"]}})
    seller.contracts.check("orders")
    assert [each.version for each in buyer.contracts.history(product.name)] == ["2.0.0"]
    assert "margin" not in repr([buyer.contracts.list(product.name), buyer.contracts.history(product.name)])
    with pytest.raises(NotFound):
        buyer.contracts.export(product.name, version="1.0.0")
    with pytest.raises(InvalidRequest, match="lists no such column"):
        changed(seller, lambda it: it["schema"][0]["properties"].append({"name": "margin"}))
    assert ("margin",) in promised(node, table)
    seller.agreements.revoke(deal.id)
    assert list(promised(node, table)) == [("id",)]


def test_a_contract_moves_with_its_dataset_and_the_old_table_keeps_its_promises(node, seller, stranger, owner, product):
    changed(seller, lambda it: columns(it)["id"].update(unique=True))
    owner.grant("marts.orders", stranger.name)
    seller.sql("CREATE TABLE marts.orders_v2 AS SELECT id, total::VARCHAR AS total, 1 AS fresh FROM marts.orders")
    seller.products.change("orders", assets={"orders": {"table": "marts.orders_v2"}})
    (contract,) = seller.contracts.check("orders")
    assert (contract.version, contract.breaches, list(columns(contract.document))) == (
        "2.0.0",
        0,
        ["id", "total", "fresh"],
    )
    assert columns(contract.document)["id"]["unique"]
    assert promised(node, f"{owner.tenant}.marts.orders")["total",].type == "BIGINT"
    assert promised(node, f"{owner.tenant}.marts.orders_v2")["total",].type == "VARCHAR"


def test_a_manifest_declares_a_contract(seller, product):
    document = seller.contracts.export("orders")
    columns(document)["id"]["unique"] = True
    manifest = {"contracts": {"orders/orders": {"document": document}}}
    assert seller.manifests.plan(manifest).changes
    assert not seller.contracts.get("orders").is_declared
    seller.manifests.apply(manifest)
    assert seller.contracts.get("orders").version == "1.1.0"
    assert seller.manifests.apply(manifest).changes == seller.manifests.plan(seller.manifests.export()).changes == []
    seller.manifests.apply({"contracts": {}})
    assert not seller.contracts.get("orders").is_declared


def test_erasure_takes_a_key_that_names_a_person_out_of_a_contract(start_node):
    owner = (node := start_node()).operator
    seller, stream = Client(owner.url, owner.token), owner.stream()
    owner.send(stream, [{"id": 1, "marker77@example.org": 1}, {"id": 2}])
    seller.products.publish("orders", stream)
    assert seller.stability.evaluate("orders").preview_seconds
    assert "marker77" in repr(seller.contracts.export("orders"))
    seller.erasures.erase("marker77@example.org")
    (contract,) = seller.contracts.check("orders")
    assert "marker77" not in repr(owner.sql(f"FROM {stream}__raw"))
    assert (list(columns(contract.document)), contract.breaches) == (["id"], 0)
    assert remains(node.data, "marker77") == []
