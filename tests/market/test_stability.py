import shlex

import pytest

from fondaco import Client
from fondaco.client import AccessDenied, InvalidRequest, NotFound
from tests.cli.conftest import own_environment, run, signed_in  # noqa: F401
from tests.harness import eventually

LISTED = {"title": "Orders", "description": "Paid ones.", "objective": "Planning.", "support": "data@example.org"}


@pytest.fixture
def stable(seller):
    seller.sql("CREATE TABLE marts.orders AS SELECT 1 AS id; COMMENT ON COLUMN marts.orders.id IS 'The key.'")
    product = seller.products.publish("orders", "marts.orders", **LISTED)
    assert seller.stability.evaluate("orders").grade == "stable"
    return product


def unmet(client, name="orders"):
    return [each.name for each in client.stability.get(name).attributes if not each.is_met]


def test_copying_the_steps_leads_to_stable(run, seller, buyer):  # noqa: F811
    seller.sql("CREATE TABLE marts.base AS SELECT 1 AS id, 'x' AS account; CREATE VIEW marts.orders AS FROM marts.base")
    asset = {"table": "marts.orders", "columns": ["id"], "row_filter": "account = _tenant"}
    product = seller.products.create("orders", assets={"orders": asset})
    for grade in ("internal", "investigable"):
        assert seller.products.get("orders").grade == grade
        shown, steps = run("stability", "show", "orders").out, seller.stability.get("orders").steps
        for step in steps:
            assert step.command in shown
            assert run(*shlex.split(step.command)[1:]).code == 0
        assert "account" not in repr(buyer.stability.get(product.name))
    assert "orders is clustered by tenant" in [each.name for each in steps]
    eventually(lambda: buyer.products.get(product.name).grade == "stable")
    assert 0 < seller.stability.get("orders").preview_seconds < 5
    assert run("stability", "evaluate", "orders").code == 0
    with pytest.raises(AccessDenied):
        buyer.stability.evaluate(product.name)


def test_the_grade_is_current_when_a_change_returns(seller, stable):
    assert seller.products.change("orders", support=" ").grade == "internal"
    assert seller.products.change("orders", support="#data").grade == "stable"
    seller.sql("ALTER TABLE marts.orders ADD COLUMN note VARCHAR")
    assert seller.products.get("orders").grade == "investigable"
    assert [each.kind for each in seller.notifications.list()].count("product.downgraded") == 2
    seller.sql("DROP TABLE marts.orders")
    assert seller.products.get("orders").grade == "internal"
    assert "orders is at its address" in unmet(seller)


def test_a_breach_or_a_failing_preview_costs_the_grade(seller, stable):
    document = seller.contracts.export("orders")
    document["schema"][0]["quality"] = [{"metric": "rowCount", "mustBeGreaterThan": 1}]
    seller.contracts.put("orders", document)
    seller.contracts.check("orders")
    assert (seller.products.get("orders").grade, unmet(seller)) == ("investigable", ["orders keeps its contract"])
    seller.products.change("orders", assets={"orders": {"table": "marts.orders", "row_filter": "nothing = 1"}})
    assert seller.stability.evaluate("orders").steps[0].step.startswith("Its preview failed.")


def test_a_filter_by_reader_must_run(seller, stable):
    for row_filter, is_sound in (("acount = _tenant", False), ("orders.id::VARCHAR = _tenant", True)):
        seller.products.change("orders", assets={"orders": {"table": "marts.orders", "row_filter": row_filter}})
        assert (seller.stability.evaluate("orders").preview_seconds is not None) == is_sound


def test_the_step_to_more_tags_keeps_those_there_are(run, seller, stable):  # noqa: F811
    seller.products.change("orders", tags=["finance"])
    seller.stability.set_rule("tagged", "tags", at_least=2)
    (step,) = seller.stability.get("orders").steps
    run(*shlex.split(step.command)[1:])
    product = seller.products.get("orders")
    assert (product.grade, "finance" in product.tags) == ("stable", True)


def test_rows_shared_out_by_grants_want_clustering(node, owner, stranger, seller):
    stream = owner.stream()
    owner.send(stream, [{"account": {"id": 1}, "total": 2}])
    seller.products.publish("orders", stream)
    owner.grant(stream, stranger.name, row_filter="total > 0 AND account_id = 1")
    assert "orders is clustered by tenant" not in unmet(seller)
    owner.grant(stream, node.operator.new_tenant().name, row_filter="total > 0 AND account_id = 2")
    (step,) = [each for each in seller.stability.get("orders").attributes if "clustered" in each.name]
    assert step.command == f"fondaco streams cluster {stream} --by account.id"
    seller.streams.change(stream, cluster_by=["account.id"])
    assert step.name not in unmet(seller)


def test_a_tenants_rules_only_make_it_harder(run, owner, seller, buyer, stable):  # noqa: F811
    buyer.stability.set_rule("elsewhere", "roadmap")
    seller.stability.set_rule("finance", "checks", at_least=3, tag="finance")
    assert seller.products.get("orders").grade == "stable"
    assert (
        run("stability", "set-rule", "open", "licence", "--matches", "CC-*", "--needed-for", "investigable").code == 0
    )
    assert seller.products.get("orders").grade == "internal"
    assert [each.step for each in seller.stability.get("orders").steps] == ["Its licence must match CC-*."]
    assert unmet(buyer, stable.name) == ["meets a rule of its tenant"]
    assert seller.products.change("orders", licence="cc-by-4.0").grade == "stable"
    assert seller.products.change("orders", tags=["Finance"]).grade == "investigable"
    assert "finance" in run("stability", "rules").out
    assert run("stability", "delete-rule", "finance").code == 0
    assert seller.products.get("orders").grade == "stable"
    with pytest.raises(NotFound):
        seller.stability.delete_rule("finance")
    with pytest.raises(InvalidRequest, match="not matches"):
        seller.stability.set_rule("odd", "checks", matches=["1"])
    with pytest.raises(AccessDenied):
        Client(owner.url, owner.new_user("plain").token).stability.delete_rule("open")


def test_a_manifest_declares_rules(seller, stable):
    manifest = {"stability_rules": {"fresh": {"fact": "freshness_hours", "at_most": 24}}}
    seller.manifests.apply(manifest)
    assert (seller.products.get("orders").grade, unmet(seller)) == ("investigable", ["fresh"])
    assert seller.manifests.apply(manifest).changes == seller.manifests.plan(seller.manifests.export()).changes == []
    seller.manifests.apply({"stability_rules": {}})
    assert seller.stability.rules() == []


def test_a_product_with_no_table_is_stable_at_once(seller):
    assets = {"answer": {"kind": "algorithm", "expression": "6 * 7"}}
    assert seller.products.publish("maths", assets=assets, **LISTED).grade == "stable"
