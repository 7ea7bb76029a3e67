"""Deduplication, `__latest`, and retraction."""

import random

import pytest

from tests.harness import refused
from tests.transformer.leaves import types_of
from tests.transformer.test_typed_tables import changes, fill


def retract(user, stream, **request):
    return user.call("POST", f"/streams/{stream}/retract", request)


def test_the_first_event_with_an_id_counts_in_every_typed_table(owner):
    stream = owner.stream(dedup={"by": ["meta.id"]})
    owner.send(stream, [{"meta": {"id": 1}, "n": 1, "l": [1]}, {"n": 2}, {"n": 3}])
    fill(owner, stream)
    owner.send(stream, [{"meta": {"id": 1}, "n": 4, "l": [4]}, {"meta": {"id": "1"}, "n": 5, "l": [5]}])
    assert owner.column(f"SELECT n FROM {stream} ORDER BY n") == [1, 2, 3, 5]
    assert owner.column(f"SELECT value FROM {stream}__l ORDER BY value") == [1, 5]
    assert owner.column(f"SELECT count(*) FROM {stream}__raw") == [5]
    assert owner.column(f"SELECT count(*) FROM {stream} WHERE n = 4") == [0]


def test_equal_content_ignores_order_and_spelling(owner, orders):
    owner.send(orders, b'{"a":1.50,"b":"e"}\n{"a":0.12345678901234567890123456789012}\n')
    fill(owner, orders)
    owner.stream(dedup={"by": "content"})
    owner.send(orders, b'{ "b": "\\u0065", "a": 15e-1 }\n{"a":"1.5","b":"e"}\n{"a":0.12345678901234567890123456789013}')
    assert owner.column(f"SELECT _id FROM {orders} ORDER BY _id") == [1, 2, 4, 5]


@pytest.mark.parametrize("merge", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_latest_agrees_with_applying_the_versions_in_order(owner, merge, seed):
    rng, events, state = random.Random(seed), [], {}
    for version in range(120):
        key, values = (rng.randrange(4), rng.choice("ab")), {name: version for name in "xy" if rng.random() < 0.6}
        events.append({"n": key[0], "k": {"s": key[1]}, "v": version, "op": rng.choice("uuuud"), **values})
        before = state.pop(key, {})
        if events[-1]["op"] != "d":
            state[key] = (before if merge else {}) | values
    latest = {"key": ["n", "k.s"], "version": "v", "deleted": {"path": "op", "equals": "d"}, "merge": merge}
    stream = owner.stream(latest=latest)
    assert owner.sql(f"FROM {stream}__latest") == []
    rng.shuffle(events)
    owner.send(stream, events[:60])
    fill(owner, stream)
    owner.send(stream, [*events[60:], {"v": 999, "x": 1}])
    assert owner.sql(f"SELECT n, k_s, x, y FROM {stream}__latest ORDER BY ALL") == [
        [*key, values.get("x"), values.get("y")] for key, values in sorted(state.items())
    ]


@pytest.mark.parametrize(
    "versions",
    [
        ["9", "10"],
        [9, "10"],
        [2**63, 2**63 + 1],
        [None, 0],
        ["1.9.0", "2.0.0"],
        ["0009", "000a"],
        ["2024-03-01T12:00:00.000000001+05:00", "2024-03-01T10:00:00Z"],
        ["2024-03-01T10:00:00.1234567Z", "2024-03-01T10:00:00.12345678Z"],
    ],
)
def test_versions_compare_by_what_they_mean(owner, versions):
    stream = owner.stream(latest={"key": ["id"], "version": "v"})
    owner.send(stream, [{"id": 1, "v": versions[1], "wins": True}, {"id": 1, "v": versions[0], "wins": False}])
    assert owner.column(f"SELECT wins FROM {stream}__latest") == [True]


@pytest.mark.parametrize("wrapped", [False, True])
def test_debezium_change_events(owner, wrapped):
    changes = [
        ("c", None, {"id": 9, "order": "truncated"}),
        ("t", None, None),
        ("r", None, {"id": 1, "order": "a"}),
        ("c", None, {"id": 2, "order": "b"}),
        ("u", {"id": 1, "order": "a"}, {"id": 1, "order": "c"}),
        ("d", {"id": 2}, None),
        ("c", None, {"id": 3, "order": "d", "2024": 1}),
    ]
    events = [
        {"op": op, "before": before, "after": after, "source": {"lsn": lsn}, "ts_ms": 5}
        for lsn, (op, before, after) in enumerate(changes)
    ]
    stream = owner.stream(latest={"key": ["id"], "debezium": True})
    owner.send(stream, [{"schema": {}, "payload": event} if wrapped else event for event in events[::-1]])
    assert owner.sql(f"SELECT id, order_ FROM {stream}__latest ORDER BY id") == [[1, "c"], [3, "d"]]


def test_retraction_leaves_what_there_would_have_been(node, owner):
    stream, deploy = owner.stream(latest={"key": ["id"]}), owner.new_account("deploy")
    owner.grant(stream, deploy.name, "write")
    owner.send(stream, [{"id": 1, "total": 5}])
    good = types_of(owner, stream)
    deploy.send(stream, [{"id": 1, "total": "5 EUR", "debug": [1]}] * 3)
    fill(owner, stream)
    owner.send(stream, [{"id": 2, "total": 6}])
    before = node.clock.now()
    preview = retract(owner, stream, sender="deploy")
    assert (preview["events"], preview["moved"], preview["senders"]) == (3, False, [deploy.name])
    assert "5 EUR" in preview["sample"][0]
    assert types_of(owner, stream) != good
    with refused("access_denied"):
        retract(deploy, stream, sender="deploy", confirm=True)

    assert retract(owner, stream, sender="deploy", confirm=True, reason="v2.1")["events"] == 3
    assert types_of(owner, stream) == good
    assert owner.sql(f"SELECT id, total FROM {stream}__latest ORDER BY id") == [[1, 5], [2, 6]]
    assert changes(owner, stream)[-1] == [("retyped", "total", "BIGINT"), ("removed", "value", "BIGINT")]
    assert owner.sql(f"SELECT DISTINCT code, reason, _sender FROM {stream}__quarantine") == [
        ["retracted", "v2.1", deploy.name]
    ]
    assert owner.column(f"SELECT total FROM {stream} AT (TIMESTAMP => TIMESTAMPTZ '{before}') WHERE _id = 2") == [
        '"5 EUR"'
    ]
    assert types_of(owner, stream) == good

    replay = f"/streams/{stream}/quarantine/replay"
    assert owner.call("POST", replay)["replayed"] == 0
    assert owner.call("POST", replay, {"code": "retracted"})["replayed"] == 3
    assert owner.column(f"SELECT count(*) FROM {stream}__debug") == [3]


def test_retraction_by_time_and_predicate_takes_duplicates_too_and_spares_later_events(node, owner):
    stream, moments = owner.stream(dedup={"by": ["id"]}), []
    for number in range(4):
        moments.append(node.clock.now().isoformat())
        owner.send(stream, [{"id": number}, {"id": number}])
    assert retract(owner, stream, since=moments[1], until=moments[3])["events"] == 4
    chosen = {"since": moments[1], "where": "id < 3 OR payload LIKE '%0%' -- a comment"}
    preview = retract(owner, stream, **chosen)
    owner.send(stream, [{"id": -1}])
    assert retract(owner, stream, **chosen, through_id=preview["through_id"], confirm=True)["events"] == 4
    assert owner.column(f"SELECT id FROM {stream} ORDER BY _id") == [0, 3, -1]
    for request, answer in [({}, "choose the events"), ({"where": "nope = 1"}, "invalid_sql")]:
        with refused(answer):
            retract(owner, stream, **request)


def test_a_key_stays_the_same_key_when_its_column_widens(owner):
    stream = owner.stream(dedup={"by": ["id"]}, latest={"key": ["id"], "deleted": {"path": "gone", "equals": 1}})
    owner.send(
        stream, '{"id":"a/é"}\n{"id":"a\\/\\u00e9"}\n{"id":5,"gone":1}\n{"id":5.0}\n{"id":"5","gone":0.5}'.encode()
    )
    assert owner.column(f"SELECT _id FROM {stream} ORDER BY _id") == [1, 3, 5]
    assert owner.column(f"SELECT _id FROM {stream}__latest ORDER BY _id") == [1, 5]


def test_a_predicate_is_not_confused_by_columns_named_raw_or_payload(owner, orders):
    owner.send(orders, [{"raw": {"2024-01-01": 1}, "payload": "p"}, {"x": 2}])
    assert retract(owner, orders, where="x = 2 OR (payload = 'p' AND _raw.payload LIKE '%raw%')")["events"] == 2
