"""Who may register a cluster and name it. Nothing here connects to one."""

import pytest

from fondaco.cli import main
from tests.harness import refused
from tests.manifest.documents import apply, changes
from tests.portal.browsing import Visitor

ADDRESS, TOKEN = "127.0.0.1:15002", "a-made-up-token"


@pytest.fixture
def lake(node, owner):
    name = f"lake-{owner.tenant}"
    node.operator.call(
        "PUT", f"/spark/clusters/{name}", {"address": ADDRESS, "token": TOKEN, "tenants": [owner.tenant]}
    )
    yield name
    node.operator.call("DELETE", f"/spark/clusters/{name}")


def cluster_of(owner):
    return {each["name"]: each["spark_cluster"] for each in owner.call("GET", "/warehouses")["warehouses"]}["big"]


def test_only_the_operator_registers_and_only_the_named_tenants_use(node, owner, stranger, lake):
    for method, path in (("PUT", ""), ("DELETE", ""), ("POST", "/check")):
        with refused("access_denied"):
            owner.call(method, f"/spark/clusters/{lake}{path}", {"address": ADDRESS})
    assert owner.call("PUT", "/warehouses/big", {"spark_cluster": lake})["spark_cluster"] == lake
    assert stranger.call("GET", "/spark/clusters") == {"clusters": []}
    with refused("not_found"):
        stranger.call("PUT", "/warehouses/big", {"spark_cluster": lake})
    with refused("default warehouse"):
        owner.call("PUT", "/warehouses/default", {"spark_cluster": lake})
    node.operator.call("PUT", f"/spark/clusters/{lake}", {"address": ADDRESS})
    with refused("not_found.*your tenant may use"):
        owner.sql("SELECT 1", warehouse="big")
    owner.call("PUT", "/warehouses/big", {"spark_cluster": ""})
    assert owner.sql("SELECT 1", warehouse="big") == [[1]]


def test_the_token_is_never_shown_and_follows_no_change_of_address(node, lake):
    operator = node.operator
    assert operator.call("PUT", f"/spark/clusters/{lake}", {"address": ADDRESS})["has_token"]
    assert TOKEN not in str([operator.call("GET", path) for path in ("/spark/clusters", "/audit")])
    assert not operator.call("PUT", f"/spark/clusters/{lake}", {"address": "127.0.0.1:15003"})["has_token"]


def test_a_manifest_declares_a_cluster_and_its_warehouse(node):
    clusters = {"declared": {"address": ADDRESS, "tenants": ["main"], "token": {"env": "T"}}}
    manifest = {"spark_clusters": clusters, "warehouses": {"big": {"spark_cluster": "declared"}}}
    applied = [changes(apply(node.operator, manifest, secrets={"T": TOKEN})) for _ in range(2)]
    assert applied == [["create Spark cluster declared", "create warehouse big"], []]
    assert cluster_of(node.operator) == "declared"
    apply(node.operator, {"warehouses": {"big": {}}})
    assert cluster_of(node.operator) == ""
    assert "declared" not in str(node.operator.call("GET", "/spark/clusters"))


def test_the_portal_and_the_terminal_choose_the_engine(owner, lake, monkeypatch, capsys):
    visitor = Visitor(owner)
    assert f"Spark cluster {lake}" in visitor.get("/admin/warehouses").text
    visitor.post("/admin/warehouses", name="big", spark_cluster=lake)
    assert "big (Spark SQL)" in visitor.get("/sql").text
    visitor.post("/admin/warehouses", name="big", spark_cluster="", replace="true")
    assert cluster_of(owner) == ""
    monkeypatch.setenv("FONDACO_URL", owner.url)
    monkeypatch.setenv("FONDACO_TOKEN", owner.token)
    for command in (["spark", "list", "--json"], ["warehouses", "change", "big", "--spark-cluster", lake]):
        with pytest.raises(SystemExit, match="0"):
            main(command)
    assert ADDRESS in capsys.readouterr().out and cluster_of(owner) == lake
