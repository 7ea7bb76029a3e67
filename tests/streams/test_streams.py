import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import Refused, refused, shared
from tests.stored import stock_table

SCHEMA = {"type": "object", "required": ["id"], "properties": {"id": {"type": "integer"}}}


def count(user, table):
    return user.column(f"SELECT count(*) FROM {table}")[0]


def test_webhooks_are_queryable_at_once_and_readable_by_stock_deltalake(node):
    user, body = node.operator, shared("json/github_webhooks.ndjson").read_bytes()
    stream, lines = user.stream("main.github.webhooks"), body.decode().strip().split("\n")
    assert user.send(stream, body) == {"accepted": len(lines), "quarantined": 0}
    opened = sum(json.loads(line).get("action") == "opened" for line in lines)
    assert count(user, "github.webhooks__raw WHERE payload->>'action' = 'opened'") == opened > 0
    user.flush(stream)
    stock = stock_table(user.call("GET", f"/streams/{stream}")["location"]).to_pyarrow_table(engine="datafusion")
    assert stock["payload"].to_pylist() == lines


def test_what_a_change_omits_stays(owner):
    stream = owner.stream("Sales.Orders", description="Orders", schema=SCHEMA, retention_days=30)
    assert stream == f"{owner.tenant}.sales.orders"
    described = owner.call("PUT", f"/streams/{stream}", {"retention_days": None})
    assert (described["description"], described["schema"], described["retention_days"]) == ("Orders", SCHEMA, None)


def test_listing_pages_and_shows_only_what_is_ones_own_or_granted(owner, stranger):
    names = [owner.stream(f"sales.{name}") for name in "abc"]
    first = owner.call("GET", "/streams?limit=2")
    rest = owner.call("GET", f"/streams?after={first['next']}")
    assert [each["name"] for each in first["streams"] + rest["streams"]] == names
    owner.grant(names[1], stranger.name, "write")
    assert [each["name"] for each in stranger.call("GET", "/streams")["streams"]] == names[1:2]
    assert stranger.call("GET", f"/streams/{names[1]}")["statistics"] is None


def test_a_stream_reserves_its_parts(owner, orders):
    owner.stream("sales.stg__items")
    for name in ("orders__items", "stg"):
        with refused("name_taken"):
            owner.stream(f"sales.{name}")
    for name in ("system.orders", "sales.1st", "sales.orders_", "orders", "sales.a'b"):
        with refused("invalid_name"):
            owner.stream(name)
    with refused("table_not_found"):
        owner.send(f"{orders}__raw", [{}])
    assert count(owner, "sales.stg__items__raw") == 0


def test_a_key_stores_its_events_once_however_requests_race(owner, orders):
    body = b'{"id":1}\nbroken\n'
    with ThreadPoolExecutor(8) as pool:
        receipts = list(pool.map(lambda _: owner.send(orders, body, Idempotency_Key="k"), range(16)))
    assert all(receipt == receipts[0] for receipt in receipts)
    assert (count(owner, f"{orders}__raw"), count(owner, f"{orders}__quarantine")) == (1, 1)
    with refused("idempotency_key_reused"):
        owner.send(orders, [{"id": 2}], Idempotency_Key="k")
    other = owner.stream("sales.other")
    owner.send(other, body, Idempotency_Key="k")
    assert count(owner, f"{other}__raw") == 1


def test_keys_are_forgotten_after_their_time(start_node):
    node = start_node()
    user, stream = node.operator, node.operator.stream()
    for hours, expected in [(0, 1), (47, 1), (2, 2)]:
        node.clock.advance(hours=hours)
        node.platform.inbox.expire_receipts()
        user.send(stream, [{}], Idempotency_Key="k")
        assert count(user, f"{stream}__raw") == expected


def test_a_schema_holds_from_the_next_post_and_its_reasons_hold_no_value(owner, orders):
    owner.send(orders, [{"id": "before"}])
    owner.stream(orders, schema=SCHEMA)
    receipt = owner.send(orders, [{"id": 10**40}, {"id": "secret"}, {}])
    assert (receipt["accepted"], receipt["quarantined"]) == (1, 2)
    assert [(each["line"], each["code"]) for each in receipt["problems"]] == [
        (2, "schema_violation"),
        (3, "schema_violation"),
    ]
    assert "/id" in receipt["problems"][0]["reason"]
    assert "secret" not in str(receipt)


def test_a_schema_must_be_valid_and_may_not_read_files(owner, tmp_path):
    (tmp_path / "schema.json").write_text("{}")
    for schema in ({"type": "nonsense"}, {"$ref": (tmp_path / "schema.json").as_uri()}, {"$ref": "#/$defs/none"}):
        with refused("invalid_schema"):
            owner.stream(schema=schema)
    assert owner.call("GET", "/streams")["streams"] == []


def test_replay_moves_what_now_passes_and_keeps_the_rest(owner):
    stream = owner.stream(schema=SCHEMA)
    owner.send(stream, b'{"id":1}\n{"id":"2"}\n{"id":3,\n')
    replay = f"/streams/{stream}/quarantine/replay"
    assert owner.call("POST", replay)["remaining"] == 2
    owner.stream(schema=None)
    answer = owner.call("POST", replay)
    assert (answer["replayed"], answer["remaining"]) == (1, 1)
    assert owner.call("POST", replay, {"fixes": {answer["problems"][0]["id"]: '{"id":3}'}})["replayed"] == 1
    assert owner.column(f"SELECT payload FROM {stream}__raw ORDER BY _id") == ['{"id":1}', '{"id":"2"}', '{"id":3}']
    assert count(owner, f"{stream}__quarantine") == 0


def test_racing_replays_move_each_event_once(owner):
    stream = owner.stream(schema=SCHEMA)
    owner.send(stream, [{"n": number} for number in range(20_000)])
    owner.stream(schema=None)

    def replay(_):
        try:
            return owner.call("POST", f"/streams/{stream}/quarantine/replay")["replayed"]
        except Refused as refusal:
            assert refusal.status == 409
            return 0

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(replay, range(4))) == 20_000
    assert owner.sql(f"SELECT count(*), count(DISTINCT payload) FROM {stream}__raw") == [[20_000, 20_000]]


def test_discarding_takes_only_what_was_selected(owner, orders):
    owner.send(orders, b"{}\n[1]\n{x\n")
    assert owner.call("POST", f"/streams/{orders}/quarantine/discard", {"code": "not_an_object"}) == {"discarded": 1}
    assert owner.column(f"SELECT payload FROM {orders}__quarantine") == ["{x"]


@pytest.mark.parametrize("batch", [100, 30_000])
def test_a_backlog_gets_429_until_it_is_flushed(start_node, batch):
    user = start_node(streams={"max_backlog_mb": 0.001, "flush_seconds": 1000}).operator
    stream, events = user.stream(), [{"n": number} for number in range(batch, 3 * batch)]
    user.send(stream, events)
    with refused("backlog") as refusal:
        user.send(stream, events, Idempotency_Key="k")
    assert (refusal.value.status, refusal.value.response.headers["Retry-After"]) == (429, "1")
    assert user.send(user.stream("sales.other"), events)["accepted"] == len(events)
    user.flush(stream)
    user.send(stream, events, Idempotency_Key="k")
    assert count(user, f"{stream}__raw") == 2 * len(events)


@pytest.mark.slow
def test_a_recursive_schema_cannot_stall_the_server(owner, stranger):
    branches = [{"properties": {"child": {"$ref": "#"}, "kind": {"const": kind}}} for kind in "ab"]
    stream = owner.stream(schema={"type": "object", "oneOf": branches})

    def tree(depth, leaf):
        return {"child": tree(depth - 1, leaf) if depth else leaf, "kind": "a"}

    receipt = owner.send(stream, [tree(3, {"kind": "b"}), tree(3, 1), tree(16, 1)])
    assert (receipt["accepted"], receipt["quarantined"]) == (1, 2)
    doubling = {str(n): {"anyOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(60)} | {"60": {"type": "array"}}
    with refused("validation_too_costly"):
        owner.send(owner.stream("sales.bomb", schema={"$ref": "#/$defs/0", "$defs": doubling}), [{}])
    assert owner.send(stream, [{"kind": "a"}])["accepted"] == 1
    with refused("invalid_schema"):
        stranger.stream(schema={"allOf": [{"$ref": "#"}] * 3000})
