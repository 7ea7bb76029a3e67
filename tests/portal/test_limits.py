"""What the portal refuses, so that nothing is overwritten, charged or swollen unasked."""

import pytest

from fondaco.portal.charts import chart
from fondaco.portal.markdown import markdown
from tests.portal.browsing import Visitor


def test_creating_overwrites_nothing(owner, orders):
    visitor = Visitor(owner)
    for path, first, second in [
        ("/admin/masks", {"table": orders, "field": "email"}, {"unmasked_for": owner.name}),
        ("/admin/warehouses", {"name": "small", "memory_mb": 128}, {"name": "Small", "memory_mb": 256}),
        ("/streams", {"name": "sales.refunds"}, {"description": "Another."}),
    ]:
        assert [visitor.post(path, **each).status_code for each in (first, first | second)] == [204, 409]
    assert owner.call("GET", f"/tables/{orders}/masks")["masks"][0]["unmasked_for"] == []
    assert visitor.post("/admin/warehouses", name="small", memory_mb=256, replace="true").status_code == 204
    assert owner.call("GET", "/warehouses")["warehouses"][-1]["memory_mb"] == 256


def test_a_link_makes_no_use_under_an_agreement(owner, stranger, orders):
    owner.send(orders, [{"id": 1}])
    listing = {"state": "published", "assets": {"orders": {"kind": "stream", "table": orders}}}
    product = owner.call("PUT", "/products/orders", listing | {"approval": {"tenants": ["*"]}})["name"]
    visitor = Visitor(stranger)
    version = stranger.call("GET", f"/products/{product}")["version"]
    visitor.post(f"/products/{product}/requests", version=version, purpose="Planning", days=1, assets="orders")
    for path in (f"/tables/{orders}/preview", f"/streams/{orders}/events"):
        assert visitor.get(path).status_code == 400
        assert visitor.http.get(path, headers={"X-CSRF-Token": visitor.csrf_token}).status_code == 200


def test_the_workbench_keeps_no_huge_result(owner):
    answer = Visitor(owner).post("/sql/run", json={"sql": "SELECT repeat('x', 100000) FROM range(500)"})
    assert (answer.status_code, "LIMIT" in answer.json()["detail"]) == (400, True)


@pytest.mark.parametrize(
    "text",
    [f"{'|a' * 250}\n{'|-' * 250}\n" + "b\n" * 250, f"[a]: /{'x' * 9000}\n\n" + "[a] " * 2500],
    ids=["table", "reference"],
)
def test_markdown_does_not_swell(text):
    assert len(markdown(text)) < 2 * len(text)


def test_a_chart_does_not_repeat_long_labels():
    assert len(chart("bar", "Sizes", ["x" * 100_000], {"y" * 100_000: [1]})) < 50_000
