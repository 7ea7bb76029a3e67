from concurrent.futures import ThreadPoolExecutor

import pytest

from fondaco.demo import order_batches
from fondaco.tables import catalog
from tests.harness import MovableClock, eventually, refused
from tests.stored import stored
from tests.tables.test_upkeep import MANUAL, tend
from tests.transformer.leaves import fields_of, types_of


def cache(user, stream):
    return user.call("GET", f"/streams/{stream}")["cache"]


def fill(user, stream):
    user.call("POST", f"/streams/{stream}/flush?typed=true")


def changes(user, stream):
    versions = user.call("GET", f"/streams/{stream}/fields/history")["versions"][::-1]
    return [[(c["change"], c["column"], c["type"]) for c in version["changes"]] for version in versions]


def test_events_become_a_table_and_arrays_its_children(owner, orders):
    items = [{"sku": "a", "tags": ["x", "y"]}, {"sku": "b", "tags": ["z"]}]
    owner.send(orders, [{"id": 1, "customer": {"email": "a@example.com"}, "items": items}, {"id": 2}])
    assert owner.sql("SELECT id, customer_email FROM sales.orders ORDER BY _id") == [[1, "a@example.com"], [2, None]]
    assert owner.sql(
        "SELECT id, sku, value FROM sales.orders JOIN sales.orders__items i USING (_id) "
        "JOIN sales.orders__items__tags t ON (t._id, t._index_1) = (i._id, i._index) ORDER BY i._index, t._index"
    ) == [[1, "a", "x"], [1, "a", "y"], [1, "b", "z"]]
    sku = {"path": ["items", None, "sku"], "table": f"{orders}__items", "column": "sku", "type": "VARCHAR"}
    assert sku.items() <= fields_of(owner, orders)[2].items()
    with refused("table_not_found"):
        owner.sql("FROM sales.orders__nothing")


def test_a_new_field_is_listed_as_soon_as_it_is_acknowledged(owner, orders):
    owner.send(orders, [{"tags": [{"n": 1}]}])
    listed = "SELECT column_name FROM information_schema.columns WHERE table_name = 'orders__tags'"
    assert owner.column(listed) == ["_id", "_index", "n"]


def test_large_integers_keep_their_digits(owner, orders):
    owner.send(orders, [{"id": 2**63, "n": 10**39 - 1}])
    assert owner.sql("SELECT id, n FROM sales.orders") == [[2**63, 10**39 - 1]]


def test_a_name_is_never_taken_back(owner, orders):
    owner.send(orders, [{"userId": 1}])
    assert owner.sql("SELECT user_id FROM sales.orders") == [[1]]
    owner.send(orders, [{"user_id": 2}])
    assert owner.sql("SELECT user_id, user_id_2 FROM sales.orders ORDER BY _id") == [[1, None], [None, 2]]


def test_widening_rebuilds_only_for_queries_that_read_the_column(lazy_owner):
    user, stream = lazy_owner, lazy_owner.stream("sales.widening")
    user.send(stream, [{"id": 1, "v": 7}])
    fill(user, stream)
    user.send(stream, [{"id": 2, "v": "n/a"}])
    assert user.column(f"SELECT id FROM {stream} ORDER BY _id") == [1, 2]
    assert cache(user, stream)["outdated_events"] == 1
    assert user.column(f"SELECT v FROM {stream} ORDER BY _id") == ["7", '"n/a"']
    assert cache(user, stream)["outdated_events"] == 0
    assert changes(user, stream) == [[("added", "id", "BIGINT"), ("added", "v", "BIGINT")], [("retyped", "v", "JSON")]]


@pytest.mark.slow
def test_the_cache_fills_and_rebuilds_by_itself_while_answers_stay_right(start_node):
    user = start_node(streams={"flush_seconds": 0.05, "flush_mb": 1}).operator
    stream, sums = (
        user.stream(),
        "SELECT count(*), sum(order_id), (SELECT count(DISTINCT _id) FROM sales.orders__items)",
    )
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(lambda: [user.send(stream, batch) for batch in order_batches(200_000, 2000)])
        while not sending.done():
            if "order_id" in {field["column"] for field in fields_of(user, stream)}:
                ((events, total, with_items),) = user.sql(f"{sums} FROM {stream}")
                assert (total, with_items) == (events * (events + 1) // 2, events)
    eventually(lambda: cache(user, stream)["cached_events"] == 200_000, 90)
    user.send(stream, [{"order_id": 0.5}])
    assert types_of(user, stream)["order_id",] == "DECIMAL(18,2)"
    eventually(lambda: cache(user, stream)["outdated_events"] == 0, 90)
    assert user.sql(f"{sums} FROM {stream}") == [[200_001, 20_000_100_000.5, 200_000]]


def test_merging_deleting_and_expiring_the_cache_change_no_answer(start_node):
    node = start_node(MovableClock(days=-20), typing={"background": False}, **MANUAL)
    user, stream = node.operator, node.operator.stream(retention_days=5, history_days=30)
    for day in range(4):
        user.send(stream, [{"day": day, f"only_{'abcd'[day]}": [day]}])
        fill(user, stream)
        node.clock.advance(days=1)
    then, days = node.clock.now(), f"SELECT day FROM {stream} {{}} ORDER BY _id"
    with node.platform.store.read() as db:
        (table,) = catalog.where(db)
    assert node.platform.filler.merge(table, quiet=True)
    assert cache(user, stream)["segments"] == 1
    assert (user.column(days.format("")), user.column(f"SELECT value FROM {stream}__only_c")) == ([0, 1, 2, 3], [2])
    node.clock.advance(days=2.5)
    tend(node)
    assert user.column(days.format("")) == [2, 3]
    fill(user, stream)
    assert cache(user, stream)["cached_events"] == 2
    assert user.column(days.format(f"AT (TIMESTAMP => TIMESTAMPTZ '{then}')")) == [0, 1, 2, 3]
    assert user.column(days.format("AT (VERSION => 2)")) == [0, 1, 2]
    node.platform.delta.storage.delete_folder(min(stored(node, "*/typed/*")).rsplit("/", 2)[0])
    assert user.column(days.format("")) == [2, 3]


def test_replaced_segments_leave_the_disk(start_node):
    node = start_node(typing={"background": False}, **MANUAL)
    user, stream = node.operator, node.operator.stream()
    for value in (1, "a"):
        user.send(stream, [{"v": value}])
        fill(user, stream)
    for hours, folders in [(0, 3), (2, 2)]:
        node.clock.advance(hours=hours)
        tend(node)
        assert len({key.rpartition("/")[0] for key in stored(node, "*/typed/*")}) == folders
    assert user.column(f"SELECT v FROM {stream} ORDER BY _id") == ["1", '"a"']


def test_untyped_events_count_towards_the_backlog(start_node):
    user = start_node(streams={"flush_seconds": 1000}, typing={"max_untyped_mb": 0.001}).operator
    stream, events = user.stream(), [{"n": number} for number in range(500)]
    user.send(stream, events)
    with refused("backlog.*untyped"):
        user.send(stream, events)
    user.flush(stream)
    eventually(lambda: user.http.post(f"/v1/streams/{stream}/events", json=events).is_success)


def test_past_the_column_limit_the_rest_stays_in_the_raw_table_and_the_owner_is_told(start_node):
    node = start_node(typing={"max_columns": 20})
    user, stream = node.operator, node.operator.stream()
    user.send(stream, [{f"c{number}": number for number in range(30)}, {"c0": "later", "new": 1}])
    answer = user.call("GET", f"/streams/{stream}/fields")
    assert (len(answer["fields"]), answer["fields"][0]["type"]) == (20, "JSON")
    assert "limit" in answer["notice"]
    assert "stream.column_limit_reached" in str(user.call("GET", "/audit"))
    assert user.column(f"SELECT max(payload->>'c29') FROM {stream}__raw") == ["29"]
    fill(user, stream)
    node.stop()
    assert start_node().operator.sql(f"SELECT max(c29), max(new) FROM {stream}") == [[29, 1]]


@pytest.mark.slow
def test_five_thousand_columns(owner, orders):
    owner.send(orders, [{f"c{number}": number for number in range(start, 5500, 3)} for start in range(3)])
    assert owner.sql("SELECT max(c0), max(c5499), count(c17) FROM sales.orders") == [[0, 5499, 1]]
    assert len(owner.sql("FROM sales.orders")[0]) == 5502


def test_overrides_apply_to_old_events_too_and_keep_what_does_not_fit(owner, orders):
    owner.send(orders, [{"at": 1_700_000_000, "zip": 501, "extra": {"a": 1}, "l": [{"n": "1.5"}]}])
    fill(owner, orders)
    overrides = [
        {"path": "at", "name": "placed_at", "type": "epoch_seconds"},
        {"path": "zip", "type": "varchar"},
        {"path": "extra", "type": "JSON"},
        {"path": "l", "table": "lines"},
        {"path": ["l", None, "n"], "type": "DECIMAL(9, 3)"},
    ]
    owner.stream(overrides=overrides)
    owner.send(orders, [{"at": "never", "zip": "00502"}, {"at": 1.5}, {"at": 10**18}])
    assert owner.sql("SELECT placed_at, at_unfit, zip, extra FROM sales.orders ORDER BY _id") == [
        ["2023-11-14T22:13:20Z", None, "501", '{"a": 1}'],
        [None, '"never"', "00502", None],
        ["1970-01-01T00:00:01.5Z", None, None, None],
        [None, str(10**18), None, None],
    ]
    assert owner.sql("SELECT n + 1 FROM sales.orders__lines") == [[2.5]]
    owner.stream(overrides=None)
    assert owner.column("SELECT placed_at FROM sales.orders ORDER BY _id")[:2] == ["1700000000", '"never"']


@pytest.mark.parametrize(
    ("kind", "fits", "expected", "misfits"),
    [
        ("BIGINT", ["007", 2.0], [7, 2], [1.5, 2**63, "", True]),
        ("BOOLEAN", ["TRUE", 0], [True, False], [2, "yes"]),
        ("DOUBLE", ["1e3", 1e100], [1000, 1e100], ["NaN", [1], "1e999"]),
        ("decimal(04,1)", ["1.50", "1e2"], [1.5, 100], [1.55, 1000, 2**128 + 1]),
        ("DECIMAL(38,0)", [10**38 - 1], [10**38 - 1], [4 * 10**38, "4e38"]),
        ("DATE", ["2024-03-01"], ["2024-03-01"], ["2024-02-30", "01/02/2024"]),
        ("TIMESTAMPTZ", ["2024-03-01T10:00:00.123456789+01:00"], ["2024-03-01T09:00:00.123456Z"], ["2024-03-01T10:00"]),
        ("epoch_milliseconds", ["1000"], ["1970-01-01T00:00:01Z"], [{"a": 1}]),
        ("epoch_nanoseconds", [1_700_000_000_123_456_789], ["2023-11-14T22:13:20.123456Z"], [None, "x"]),
    ],
)
def test_a_chosen_type_converts_what_it_can(owner, kind, fits, expected, misfits):
    stream = owner.stream(overrides=[{"path": "v", "type": kind}])
    owner.send(stream, [{"v": value} for value in fits + misfits])
    assert owner.column(f"SELECT v FROM {stream} ORDER BY _id") == expected + [None] * len(misfits)
    assert owner.column(f"SELECT count(v_unfit) FROM {stream}") == [sum(value is not None for value in misfits)]


def test_a_bad_override_changes_nothing(owner, orders):
    owner.send(orders, [{"a": 1, "b": 2}])
    fields_of(owner, orders)
    for override, answer in [
        ([{"path": "a", "name": "b"}], "belongs to 'b'"),
        ([{"path": "a", "name": "select"}], "no keyword"),
        ([{"path": "a", "type": "INT); DROP"}], "choose one of"),
        ([{"path": "a.x", "type": "DATE"}, {"path": "a", "type": "JSON"}], "cannot have a column"),
    ]:
        with refused(answer):
            owner.stream(overrides=override, description="changed")
    assert owner.call("GET", f"/streams/{orders}")["description"] == ""
    owner.stream(overrides=[{"path": "a", "name": "b"}, {"path": "b", "name": "a"}])
    assert owner.sql("SELECT a, b FROM sales.orders") == [[2, 1]]


def test_a_schema_that_only_adds_keeps_the_cache(lazy_owner):
    properties = {"id": {"type": "integer"}}
    user, stream = lazy_owner, lazy_owner.stream("sales.declared", schema={"properties": properties})
    assert user.sql(f"SELECT id FROM {stream}") == []
    user.send(stream, [{"id": 1}])
    fill(user, stream)
    user.stream(stream, schema={"properties": {**properties, "on": {"type": "string", "format": "date"}}})
    assert cache(user, stream)["cached_events"] == 1
    assert types_of(user, stream) == {("id",): "BIGINT", ("on",): "DATE"}
    user.stream(stream, schema=None)
    assert types_of(user, stream) == {("id",): "BIGINT"}


def test_fields_and_models_take_the_right_to_read(owner, stranger, orders):
    owner.send(orders, [{"secret_plan": 1}])
    owner.grant(orders, stranger.name, "write")
    for route in ("fields", "fields/history", "models?target=duckdb"):
        assert "secret_plan" in str(owner.call("GET", f"/streams/{orders}/{route}"))
        with refused("access_denied"):
            stranger.call("GET", f"/streams/{orders}/{route}")


def test_one_override_replaces_another(owner):
    stream = owner.stream(overrides=[{"path": "t", "type": "epoch_seconds"}])
    owner.send(stream, [{"t": 1_700_000_000_000}])
    fill(owner, stream)
    owner.stream(overrides=[{"path": "t", "type": "epoch_milliseconds"}])
    assert owner.sql(f"SELECT * EXCLUDE (_id, _ingested_at) FROM {stream}") == [["2023-11-14T22:13:20Z"]]


def test_a_map_that_shows_itself_late_gives_its_room_back(start_node):
    user = start_node(typing={"max_columns": 10}).operator
    stream = user.stream(schema={"$schema": "http://json-schema.org/draft-07/schema#", "prefixItems": 5})
    for event in ({"m": dict.fromkeys("abcdefghijkl", 1), "early": 1}, {"m": {"12345": 1}}, {"new": 1}):
        user.send(stream, [event])
        found = types_of(user, stream)
    assert found == {("m",): "JSON", ("early",): "BIGINT", ("new",): "BIGINT"}
