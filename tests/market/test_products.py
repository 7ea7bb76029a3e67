"""A product's listing, versions and life."""

from datetime import UTC, datetime, timedelta

import pytest

from fondaco import Client
from fondaco.client import AccessDenied, Conflict, InvalidRequest, NotFound
from tests.harness import MovableClock

DAY = timedelta(days=1)


def agree(seller, buyer, name, **terms):
    return seller.agreements.approve(buyer.agreements.request(name, "Reports", 365 * DAY, **terms).id)


def test_a_listing_shows_what_is_published_and_no_more(owner, seller, buyer, product):
    seller.products.change(
        "orders",
        assets={"orders": {"table": "marts.orders", "columns": ["id", "total"], "row_filter": "country = 'IT'"}},
        approval={"tenants": ["partner"]},
        price={"model": "subscription", "amount": "49.90", "currency": "EUR"},
    )
    seen = buyer.products.get(product.name)
    assert (seen.name, seen.title, seen.owner, seen.version) == (
        f"{owner.tenant}.orders",
        "Shop orders",
        owner.name,
        "1.1",
    )
    assert [(each.name, each.type) for each in seen.assets[0].columns] == [("id", "BIGINT"), ("total", "BIGINT")]
    assert not [
        word for word in ("margin", "country", "partner") if word in str([seen, buyer.products.history(seen.name)])
    ]
    assert "partner" in str(seller.products.get("orders"))
    with pytest.raises(NotFound):
        buyer.sql(f"FROM {seen.assets[0].table}")
    with pytest.raises(AccessDenied):
        buyer.products.change(product.name, title="Mine")


def test_a_draft_and_a_tenants_own_product_are_hidden_from_others(owner, seller, buyer, product):
    colleague = Client(owner.url, owner.new_user("colleague").token)
    seller.products.create("draft", "marts.orders")
    seller.products.publish("inside", "marts.orders", visibility="tenant")

    def names(client):
        return [each.name.partition(".")[2] for each in client.products.list() if each.owner == owner.name]

    assert (names(seller), names(colleague), names(buyer)) == (
        ["draft", "inside", "orders"],
        ["inside", "orders"],
        ["orders"],
    )
    assert buyer.products.resolve(f"{owner.tenant}.marts.orders").products == [product.name]
    assert buyer.products.resolve(product.name.upper()).kind == "product"
    seller.sql("CREATE TABLE marts.secret AS SELECT 1 AS a")
    for address in ("draft", "inside", "absent", "marts.secret", "marts.absent"):
        with pytest.raises(NotFound):
            buyer.products.resolve(f"{owner.tenant}.{address}")


def test_only_ones_own_tables_can_be_published(owner, stranger, seller, buyer, product):
    owner.grant("marts.orders", stranger.name)
    with pytest.raises(AccessDenied):
        buyer.products.publish("resold", f"{owner.tenant}.marts.orders")
    with pytest.raises(InvalidRequest, match="at least one asset"):
        seller.products.publish("empty")
    with pytest.raises(InvalidRequest, match="no column 'totl'"):
        seller.products.publish("typo", assets={"orders": {"table": "marts.orders", "columns": ["totl"]}})
    with pytest.raises(InvalidRequest, match="not a stream"):
        seller.products.publish("live", assets={"live": {"kind": "stream", "table": "marts.orders"}})
    assert [each.name for each in seller.products.list(own=True)] == [product.name]


def test_each_change_is_a_version_and_an_asset_is_promoted_and_rolled_back(seller, product):
    def orders(*columns, **more):
        return {"orders": {"table": "marts.orders", "columns": columns, **more}}

    assert seller.products.publish("orders", "marts.orders", title="Shop orders").version == "1.0"
    assert seller.products.change("orders", assets=orders("id")).assets[0].version == 2
    assert seller.products.change("orders", assets=orders("total", promote=False)).assets[0].version == 2
    assert seller.products.promote("orders", "orders", 3).assets[0].columns[0].name == "total"
    assert [seller.products.rollback("orders", "orders").assets[0].version for _ in range(2)] == [2, 1]
    with pytest.raises(InvalidRequest, match="No version"):
        seller.products.rollback("orders", "orders")
    assert [each.is_live for each in seller.products.asset_history("orders", "orders")] == [False, False, True]
    assert seller.products.change("orders", assets={"orders": None, "all": {"table": "marts.orders"}}).version == "2.0"
    assert seller.products.history("orders")[0].changes == ["removed orders", "added all"]


def test_what_is_agreed_on_cannot_be_taken_away_in_passing(stranger, seller, buyer, product):
    seller.sql("CREATE TABLE marts.other AS SELECT 1 AS a")
    agree(seller, buyer, product.name)
    for assets in ({"orders": None, "other": {"table": "marts.other"}}, {"orders": {"table": "marts.other"}}):
        with pytest.raises(Conflict, match=stranger.name):
            seller.products.change("orders", assets=assets)
    with pytest.raises(Conflict, match="Retire it"):
        seller.products.delete("orders")
    seller.products.change("orders", "marts.other")
    with pytest.raises(NotFound):
        buyer.sql(f"FROM {product.assets[0].table.replace('orders', 'other')}")
    seller.products.retire("orders")
    assert [each.state for each in buyer.agreements.list()] == ["revoked"]
    assert buyer.products.get(product.name).state == "retired"


def test_a_deprecated_product_serves_its_consumers_until_its_sunset(start_node):
    node = start_node(clock := MovableClock())
    seller, buyer, late = (
        Client(node.url, each.token) for each in (node.operator, *(node.operator.new_tenant() for _ in "ab"))
    )
    seller.sql("CREATE TABLE t AS SELECT 1 AS a")
    agree(seller, buyer, seller.products.publish("p", "public.t").name)
    with pytest.raises(InvalidRequest, match="sunset cannot be before"):
        seller.products.deprecate("p", sunset_at=datetime.now(UTC) + DAY)
    seller.products.deprecate("p", sunset_at=datetime.now(UTC) + 31 * DAY)
    assert buyer.notifications.list()[0].kind == "product.deprecated"
    with pytest.raises(Conflict, match="no new agreement"):
        late.agreements.request("main.p", "Too late", DAY)
    assert buyer.sql("FROM main.public.t").rows
    clock.advance(days=32)
    node.platform.services.market.products.retire_due()
    with pytest.raises(NotFound):
        buyer.sql("FROM main.public.t")
    assert list(late.products.list()) == []


def test_a_manifest_declares_products_and_requests(owner, seller, buyer, product):
    declared = {"state": "published", "approval": {"tenants": ["*"]}, "assets": {"o": {"table": "marts.orders"}}}
    plan = seller.manifests.apply({"products": {"declared": declared}})
    assert len(plan.changes[0].warnings) == 2
    wanted = {"product": f"{owner.tenant}.declared", "purpose": "Reports", "duration_hours": 24, "columns": ["id"]}
    assert buyer.manifests.plan({"requests": [wanted]}).changes
    assert buyer.agreements.list() == []
    buyer.manifests.apply({"requests": [wanted]})
    assert len(buyer.sql(f"FROM {owner.tenant}.marts.orders").columns) == 1
    for client, document in [(seller, {"products": {"declared": declared}}), (buyer, {"requests": [wanted]})]:
        assert (
            client.manifests.apply(document).changes == client.manifests.plan(client.manifests.export()).changes == []
        )
    assert "grants" not in seller.manifests.export()
    buyer.manifests.apply({"requests": []})
    assert [each.state for each in seller.agreements.list()] == ["revoked"]


def test_a_product_and_its_contract_follow_its_table_to_a_new_owner(owner, seller, buyer, product):
    seller.agreements.approve(buyer.agreements.request(product.name, "Reports", DAY).id)
    owner.call("POST", "/groups", {"name": "team"})
    seller.sql("ALTER TABLE marts.orders OWNER TO team")
    assert buyer.products.get(product.name).owner == f"{owner.tenant}/team"
    with pytest.raises(Conflict, match="total would be gone"):
        seller.sql("ALTER TABLE marts.orders DROP COLUMN total")


def test_just_the_notice_is_enough_and_a_draft_is_hidden_from_former_consumers(seller, buyer, product):
    agreement = seller.agreements.approve(buyer.agreements.request(product.name, "Reports", DAY).id)
    assert seller.products.deprecate("orders", sunset_at=datetime.now(UTC) + 30 * DAY).state == "deprecated"
    seller.products.publish("orders")
    seller.agreements.revoke(agreement.id)
    seller.products.change("orders", state="draft")
    with pytest.raises(NotFound):
        buyer.products.get(product.name)


def test_a_rule_does_not_undo_the_providers_revocation(seller, buyer, product):
    def ask():
        return buyer.agreements.request(product.name, "Reports", DAY)

    seller.products.change("orders", approval={"tenants": ["*"]})
    buyer.agreements.revoke(ask().id)
    second = ask()
    assert second.state == "active"
    seller.agreements.revoke(second.id)
    third = ask()
    assert third.state == "requested"
    seller.agreements.approve(third.id)
    assert [ask().state for _ in range(20)] == ["active"] * 19 + ["requested"]


def test_removing_a_changed_request_ends_its_earlier_agreement_too(seller, buyer, product):
    seller.products.change("orders", approval={"tenants": ["*"]})
    for hours in (1, 2):
        buyer.manifests.apply({"requests": [{"product": product.name, "purpose": "Plans", "duration_hours": hours}]})
    buyer.manifests.apply({"requests": []})
    assert [each.state for each in buyer.agreements.list()] == ["revoked", "revoked"]


def test_a_leavers_product_takes_no_request_until_its_table_is_recovered(owner, seller, buyer):
    ann, bob = owner.new_user("ann"), owner.new_user("bob")
    ann.sql("CREATE TABLE ann.t AS SELECT 1 AS a")
    name = Client(ann.url, ann.token).products.publish("p", "ann.t").name
    seller.users.deactivate(ann.name)
    with pytest.raises(AccessDenied, match="has left"):
        buyer.agreements.request(name, "Reports", DAY)
    seller.access.recover("ann.t", bob.name)
    assert agree(Client(bob.url, bob.token), buyer, name).provider == bob.name
