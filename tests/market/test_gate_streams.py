"""Changes to a stream's schema and options, by REST and by manifest."""

import pytest

from fondaco.client import Conflict
from tests.harness import refused

TEXT = {"type": "string"}
EVENT = {"id": 1, "status": "new", "note": "n", "items": [{"sku": "a", "quantity": 2}]}


def schema(statuses=("new", "paid"), item=("sku", "quantity"), required=("id",), **more):
    fields = {name: each for name, each in {"sku": TEXT, "quantity": {"type": "integer"}}.items() if name in item}
    items = {"type": "array", "items": {"type": "object", "properties": fields}}
    properties = {"id": {"type": "integer"}, "status": {"enum": [*statuses]}, "items": items}
    return {"type": "object", "required": [*required], "properties": properties | more}


@pytest.fixture
def shared(owner, stranger):
    name = owner.stream(schema=schema(note=TEXT))
    owner.send(name, [EVENT])
    owner.grant(name, stranger.name)
    return name


@pytest.mark.parametrize("route", ["rest", "plan", "apply"])
def test_add_an_optional_field_drop_a_nested_one_remove_an_enum_value(seller, stranger, shared, route):
    stranger.sql(f"SELECT status, sku FROM {shared} JOIN {shared}__items USING (_id)")

    def change(wanted):
        if route == "rest":
            return seller.streams.create(shared, schema=wanted)
        return getattr(seller.manifests, route)({"fondaco": 1, "streams": {"sales.orders": {"schema": wanted}}})

    change(schema(coupon=TEXT))
    for wanted, reason in (
        (schema(item=["quantity"]), r"items\[\].sku would leave the schema"),
        (schema(statuses=["new"]), 'status would lose the value "paid"'),
    ):
        with pytest.raises(Conflict, match=f"{reason}, which breaks {stranger.name}") as caught:
            change(wanted)
        assert caught.value.code == "breaking_change"
    change(schema(item=["sku"], statuses=["new", "paid", "sent"]))


def test_json_paths_count_also_through_a_view(owner, stranger, shared):
    stranger.sql(f"SELECT payload ->> '$.items[0].sku' FROM {shared}__raw")
    owner.sql("CREATE VIEW pub.v AS SELECT payload ->> 'id' AS id, payload ->> 'note' AS note FROM sales.orders__raw")
    owner.grant("pub.v", stranger.name)
    stranger.sql(f"SELECT id FROM {owner.tenant}.pub.v")
    with refused(r"breaking_change.*items\[\].sku"):
        owner.stream(schema=schema(item=["quantity"]))
    with refused(f"breaking_change.*pub.v, through {shared}, the field id would become optional"):
        owner.stream(schema=schema(required=[]))
    owner.stream(schema=schema(statuses=["new"], item=["sku"]))


def test_options_that_rename_retype_or_remove_what_is_read(owner, stranger, shared):
    owner.stream(latest={"key": ["id"]})
    owner.send(shared, [{"id": 2, "day": "2027-01-01"}])
    queries = [f"SELECT id, day FROM {shared}", f"SELECT sku FROM {shared}__items", f"SELECT id FROM {shared}__latest"]
    before = [stranger.sql(f"{each} ORDER BY 1") for each in queries]
    for change in (
        {"overrides": [{"path": "id", "name": "number"}]},
        {"overrides": [{"path": "id", "type": "VARCHAR"}]},
        {"overrides": [{"path": "items", "type": "JSON"}]},
        {"overrides": [{"path": "items", "table": "lines"}]},
        {"schema": schema(day=TEXT)},
        {"latest": None},
        {"latest": {"key": ["status"]}},
    ):
        with refused(f"breaking_change.*{stranger.name}"):
            owner.stream(**change)
    with refused("breaking_change.*whole stream would be gone"):
        owner.call("DELETE", f"/streams/{shared}")
    owner.stream(overrides=[{"path": "id", "type": "BIGINT"}, {"path": "items[].quantity", "type": "DOUBLE"}])
    with refused("breaking_change.*sku of __items would be gone"):
        owner.stream(overrides=[{"path": "id", "type": "BIGINT"}, {"path": "items[].sku", "name": "code"}])
    assert [stranger.sql(f"{each} ORDER BY 1") for each in queries] == before


def test_a_manifest_declares_a_new_version(seller, owner, stranger, shared):
    owner.stream(masks=[{"path": "note", "method": "null"}])
    document = {
        "fondaco": 1,
        "streams": {"sales.orders_v2": {"schema": schema(item=["quantity"], note=TEXT)}},
        "versions": {"sales.orders": {"successor": "sales.orders_v2"}},
    }
    assert [each.kind for each in seller.manifests.apply(document).changes] == ["stream", "version"]
    owner.send(f"{shared}_v2", [EVENT])
    assert stranger.sql(f"SELECT id, note FROM {shared}_v2") == [[1, None]]
    assert seller.manifests.plan(document).changes == seller.manifests.plan(seller.manifests.export()).changes == []
