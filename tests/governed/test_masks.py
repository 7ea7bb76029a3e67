import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import refused
from tests.transformer.leaves import exact


def mask(path, method="redact", **options):
    return {"path": path, "method": method, **options}


def labels(user, sql):
    return [column.get("masked", False) for column in user.call("POST", "/sql", {"sql": sql})["columns"]]


def test_only_those_named_see_the_value_and_owners_are_no_exception(owner, stranger):
    stream = owner.stream(masks=[mask("customer.email", unmasked_for=[stranger.name])])
    owner.grant(stream, stranger.name)
    owner.send(stream, [{"customer": {"email": "a@example.com"}}, {}])
    assert owner.column(f"SELECT customer_email FROM {stream} ORDER BY _id") == ["***", None]
    assert stranger.column(f"SELECT customer_email FROM {stream} ORDER BY _id") == ["a@example.com", None]
    with refused("only its own tenant reads it"):
        owner.sql(f"FROM {stream}__quarantine")
    owner.grant(stream, (colleague := owner.new_user("colleague")).name)
    owner.stream(masks=[mask("customer.email", unmasked_for=[colleague.name])])
    assert colleague.sql(f"FROM {stream}__quarantine") == []
    assert stranger.call("GET", f"/streams/{stream}")["masks"] is None


def test_a_masked_payload_keeps_every_other_value_exact(owner):
    stream = owner.stream(masks=[mask("a.secret")])
    others = '"n":1.10,"big":123456789012345678901234567890,"e":1E+400,"s":"\\u00e9","l":[1.0, {"secret": 2}]'
    owner.send(stream, f'{{"a":{{"secret":1,"x":0.10}},{others}}}'.encode())
    assert owner.column(f"SELECT payload FROM {stream}__raw") == [f'{{"a":{{"secret":"***","x":0.10}},{others}}}']


@pytest.mark.parametrize(
    ("options", "value", "expected"),
    [
        ({"method": "null"}, "text", None),
        ({"method": "partial"}, "4111111111111111", "***1111"),
        ({"method": "partial", "keep_first": 2, "keep_last": 0}, "größer", "gr***"),
        ({"method": "partial"}, "1234567", "***"),
        ({"method": "partial"}, 4111111111111234, "***1234"),
        ({"method": "generalise"}, 37, 30),
        ({"method": "generalize", "step": 5}, -0.5, -5),
        ({"method": "generalise", "step": 1}, 52.520008, 52),
        ({"method": "generalise"}, "1987-06-05", "1987-01-01"),
        ({"method": "generalise", "unit": "month"}, "1987-06-05T10:00:00.123456789Z", "1987-06-01"),
        ({"method": "generalise"}, "someone@example.com", "***@example.com"),
        ({"method": "generalise"}, "anything else", "***"),
    ],
)
def test_methods_give_the_same_in_the_typed_and_the_raw_table(owner, options, value, expected):
    stream = owner.stream(masks=[{"path": "v", **options}])
    owner.send(stream, [{"v": value}])
    assert owner.column(f"SELECT v FROM {stream}") == [expected]
    assert json.loads(owner.column(f"SELECT payload FROM {stream}__raw")[0]) == {"v": expected}


def test_a_hash_joins_across_an_owners_tables_and_types_but_not_with_anothers(owner, stranger):
    values = {
        "text": "555-0100",
        "n": 12,
        "price": 1.5,
        "lat": 52.520008,
        "on": "2024-03-01",
        "t": "2024-03-01T10:00:00Z",
    }
    hashes = []
    for user, name in ((owner, "sales.a"), (owner, "sales.b"), (stranger, "sales.a")):
        stream = user.stream(name, masks=[mask(key, "hash") for key in values])
        user.send(stream, [values, *([dict.fromkeys(values, True)] if name == "sales.b" else [])])
        (payload,) = user.column(f"SELECT payload FROM {stream}__raw WHERE _id = 1")
        (typed,) = user.sql(f"SELECT * EXCLUDE (_id, _ingested_at) FROM {stream} WHERE _id = 1")
        assert [each.strip('"') for each in typed] == list(exact(payload).values())
        hashes.append(set(exact(payload).values()))
    assert hashes[0] == hashes[1]
    assert len(hashes[0] | hashes[2]) == 12
    assert owner.sql("SELECT count(*) FROM sales.a WHERE text = '555-0100'") == [[0]]
    assert owner.sql("SELECT count(*) FROM sales.a a JOIN sales.b b ON a.text = (b.text->>'$')") == [[1]]


def test_the_hash_key_is_in_no_error_or_plan(node, owner):
    stream = owner.stream(masks=[mask("v", "hash")])
    owner.send(stream, [{"v": "x"}])
    with node.platform.store.read() as db:
        keys = db.exec_driver_sql("SELECT secret FROM hash_keys").scalars().all()
    for sql in ("SELECT 1 FROM {} WHERE v::INT = 1", "SELECT v + 1 FROM {}", "EXPLAIN SELECT v FROM {} WHERE v > ''"):
        answer = owner.http.post("/v1/sql", json={"sql": sql.format(stream)}).text
        assert not any(key[:12] in answer or key[-12:] in answer for key in keys)


def test_filters_joins_and_order_see_only_the_mask(owner):
    stream = owner.stream(masks=[mask("phone"), mask("salary")])
    owner.send(stream, [{"phone": "555-0199", "salary": 2}, {"phone": "555-0100", "salary": 1}])
    owner.call("POST", f"/streams/{stream}/flush?typed=true")
    assert owner.sql(f"FROM {stream} WHERE phone = '555-0100' OR salary > 0") == []
    assert owner.sql(f"FROM {stream} JOIN (SELECT '555-0100' AS phone) USING (phone)") == []
    assert owner.column(f"SELECT _id FROM {stream} ORDER BY phone, salary, _id") == [1, 2]
    assert owner.sql(f"SELECT max(phone), max(salary) FROM {stream}") == [["***", None]]


def test_masks_that_meet_show_no_more_than_either(owner):
    stream = owner.stream(masks=[mask("card", "partial"), mask("card.number", "partial", keep_first=4, keep_last=0)])
    owner.send(stream, [{"card": {"number": "4111222233334444", "holder": "0123456789"}}])
    assert owner.sql(f"SELECT card_number, card_holder FROM {stream}") == [["***", "***6789"]]


def test_a_mask_on_a_columns_name_holds_before_its_first_event_and_after_a_rename(owner):
    stream = owner.stream(masks=[mask("customer_email")])
    owner.send(stream, [{"customer": {"email": "clear"}, "contact": "clear"}])
    assert owner.column(f"SELECT payload->>'$.customer.email' FROM {stream}__raw") == ["***"]
    owner.stream(overrides=[{"path": "customer.email", "name": "mail"}, {"path": "contact", "name": "who"}])
    owner.call("PATCH", f"/tables/{stream}/masks", {"set": [mask("who")]})
    owner.stream(overrides=[{"path": "contact", "name": "other"}])
    assert owner.sql(f"SELECT mail, other FROM {stream}") == [["***", "***"]]


def test_a_result_says_which_columns_are_masked(owner):
    stream = owner.stream(masks=[mask("email")])
    owner.send(stream, [{"id": 1, "email": "a"}])
    for sql, expected in {
        "FROM {}": [False, False, False, True],
        "SELECT id, upper(email), count(*) AS n FROM {} GROUP BY ALL": [False, True, False],
        "WITH c AS (SELECT id AS i, email || '' AS e FROM {}) FROM c": [False, True],
        "SELECT 'x' AS a, 1 AS b UNION ALL SELECT email, id FROM {}": [True, False],
        "SELECT to_json(t), id FROM {} t WHERE email = ''": [True, False],
        "SELECT _id, payload FROM {}__raw": [False, True],
        "SELECT id FROM {}": [False],
    }.items():
        assert labels(owner, sql.format(stream)) == expected, sql
    response = owner.http.post("/v1/sql", json={"sql": f"SELECT id, email FROM {stream}", "format": "csv"})
    assert response.headers["Fondaco-Masked-Columns"] == "1"


def test_no_clear_value_shows_while_a_mask_is_edited(owner):
    stream, stopping = owner.stream(masks=[mask("email")]), threading.Event()
    owner.send(stream, [{"email": "clear-value@example.com"}])

    def edit():
        while not stopping.is_set():
            for method in ("hash", "null", "redact"):
                owner.stream(masks=[mask("email", method)])

    with ThreadPoolExecutor(1) as pool:
        editing = pool.submit(edit)
        try:
            seen = {str(owner.sql(f"SELECT email, payload FROM {stream}, {stream}__raw")) for _ in range(60)}
        finally:
            stopping.set()
    editing.result()
    assert len(seen) > 1
    assert "clear-value" not in str(seen)


def test_a_name_that_does_not_exist_binds_only_if_the_author_creates_it(owner):
    masks = [mask("v", unmasked_for=["support", "audit"])]
    stream, squatter, colleague = owner.stream(masks=masks), owner.new_user("squatter"), owner.new_user("colleague")
    owner.send(stream, [{"v": "clear"}])
    assert owner.grant(stream, "support")["pending"]
    squatter.call("POST", "/groups", {"name": "support"})
    owner.stream(masks=masks)
    owner.grant(stream, "support")
    with refused("table_not_found"):
        squatter.sql(f"FROM {stream}")
    owner.grant(stream, squatter.name)
    assert squatter.column(f"SELECT v FROM {stream}") == ["***"]
    owner.call("POST", "/groups", {"name": "audit"})
    owner.call("PUT", f"/groups/{owner.tenant}/audit/members/colleague")
    owner.grant(stream, colleague.name)
    assert colleague.column(f"SELECT v FROM {stream}") == ["clear"]
    assert owner.call("GET", f"/tables/{stream}/masks")["masks"][0]["pending"] == [f"{owner.tenant}/support"]


def test_masks_stay_on_the_name_and_go_with_the_table(owner, stranger):
    stream = owner.stream(masks=[mask("v")])
    owner.send(stream, [{"v": "old"}])
    owner.call("DELETE", f"/streams/{stream}")
    owner.call("POST", f"/dropped-tables/{stream}/restore", {"to": "sales.moved"})
    for _ in range(2):
        owner.send(owner.stream(), [{"v": "new"}])
        assert owner.column(f"SELECT v FROM {stream} UNION SELECT v FROM sales.moved") == ["***"]
        owner.call("DELETE", f"/streams/{stream}")
    owner.call("POST", f"/dropped-tables/{stream}/restore")
    assert owner.column(f"SELECT v FROM {stream}") == ["***"]
    owner.stream(masks=[])
    assert owner.column(f"SELECT v FROM {stream}") == ["new"]


@pytest.mark.parametrize(
    ("name", "event"),
    [
        ("customer_email", {"customer": {"email": "clear", "10001": "makes it a map"}}),
        ("customer_email", {"customer": [{"E-Mail": "clear"}], "customerEmail": "clear"}),
        ("email", {"$email": "clear", "_email": "clear"}),
        ("a.email", {"a": '\ufeff{"email": "clear"}'}),
    ],
)
def test_a_columns_name_is_masked_whatever_shape_the_events_take(owner, name, event):
    stream = owner.stream(masks=[mask(name), mask("emial")])
    owner.send(stream, [event])
    assert "clear" not in str(owner.sql(f"FROM {stream}, {stream}__raw"))
    assert [bool(each["columns"]) for each in owner.call("GET", f"/tables/{stream}/masks")["masks"]] == [True, False]


def test_a_mask_on_a_column_of_change_events_covers_both_images(owner):
    stream = owner.stream(masks=[mask("email")])
    owner.stream(latest={"key": ["id"], "debezium": True})
    owner.send(stream, [{"op": "u", "before": {"id": 1, "email": "clear"}, "after": {"id": 1, "email": "clear"}}])
    assert "clear" not in str(owner.sql(f"FROM {stream}__latest, {stream}__raw"))
    with refused("masked for you"):
        owner.call("POST", f"/streams/{stream}/retract", {"where": "after_email <> 'x'"})
    assert owner.call("POST", f"/streams/{stream}/retract", {"where": "op = 'u'"})["events"] == 1


def test_a_new_workers_first_query_can_mask_a_payload(owner):
    stream = owner.stream(masks=[{"path": "a"}])
    owner.send(stream, b'{"a":1}')
    owner.flush(stream)
    assert owner.column(f"SELECT payload FROM {stream}__raw") == ['{"a":"***"}']
