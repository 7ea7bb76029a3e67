"""Types and names, with no server."""

import itertools
import json

import duckdb
import pyarrow as pa
import pytest

from fondaco.transformer.naming import KEYWORDS
from fondaco.transformer.options import Modelling
from fondaco.transformer.recipe import infer, recipe_for

TIMESTAMPTZ = "TIMESTAMP WITH TIME ZONE"


def model(*batches, schema=None, limit=10_000):
    texts = ([each if isinstance(each, str) else json.dumps(each) for each in batch] for batch in batches)
    return infer((pa.array(each) for each in texts), recipe_for(Modelling(), schema, limit))


def types(*batches, **options):
    return {field.path: field.type for table in model(*batches, **options).tables for field in table.fields}


def names(event):
    return {table.suffix: [field.name for field in table.fields] for table in model([event]).tables}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("1 -9223372036854775808", "BIGINT"),
        ("1 9223372036854775808", "DECIMAL(38,0)"),
        (f"1 {'9' * 39}", "BIGNUM"),
        ("9" * 5000, "JSON"),
        ("7 1.5 12.50", "DECIMAL(18,2)"),
        ("1.0 1e2 -0.0 0e999", "DECIMAL(18,2)"),
        ("1.5 52.520008 0.30000000000000004 1e300", "DOUBLE"),
        ("1.5 9007199254740992", "DOUBLE"),
        ("1.5 9007199254740993", "DECIMAL(38,1)"),
        ("1 0.1234567890123456789", "DECIMAL(38,19)"),
        ("1e300 0.1234567890123456789", "JSON"),
        ("1 1e999", "JSON"),
        ("1 1e99999999999999999999", "JSON"),
        ("true false null", "BOOLEAN"),
        ("null", "VARCHAR"),
        ('7 1.5 true "n/a" [1]', "JSON"),
        ('12345 "00501"', "JSON"),
        ("true 5", "JSON"),
        ('"2024-03-01"', "DATE"),
        ('"2024-03-01T10:00:00Z" "2024-03-01T10:00:00.123456+05:30"', TIMESTAMPTZ),
        ('"2024-03-01T10:00:00"', "TIMESTAMP"),
        ('"2024-03-01T10:00:00" "2024-03-01T10:00:00Z"', "VARCHAR"),
        ('"2024-03-01" "2024-03-01T10:00:00Z"', "VARCHAR"),
        ('"2024-03-01T10:00:00.123456789Z"', "VARCHAR"),
        ('"2024-03-01" "2024-02-30"', "VARCHAR"),
        ('"2024-03-01" "2024-03-01\\n"', "VARCHAR"),
        ('"ABCDEF0123456789ABCDEF0123456789" "01-02-2026" "20240301" "1.23"', "VARCHAR"),
    ],
    ids=lambda value: value[:50],
)
def test_the_type_holds_every_value_in_any_order_and_any_batches(values, expected):
    for order in itertools.permutations(f'{{"v": {value}}}' for value in values.split()):
        assert types(order)["v",] == expected
        assert types(*([event] for event in order))["v",] == expected


def test_a_field_after_many_events_without_it_gets_its_column():
    assert types([{"a": 1, "o": {"a": 1}}] * 20_480, [{"a": 1, "b": "x", "o": {"a": 1, "b": "x"}}]) == {
        ("a",): "BIGINT",
        ("b",): "VARCHAR",
        ("o", "a"): "BIGINT",
        ("o", "b"): "VARCHAR",
    }


def test_nulls_and_empty_arrays_do_not_decide_a_type():
    empty, full = [{"t": None, "l": []}] * 50, [{"t": {"n": 1}, "l": [2]}]
    assert types(empty, full) == types(full, empty) == {("t", "n"): "BIGINT", ("l", None): "BIGINT"}


def test_a_stray_value_does_not_take_an_objects_columns_away():
    assert types([{"c": {"id": 1}}], [{"c": "unknown"}]) == {("c", "id"): "BIGINT", ("c",): "JSON"}


@pytest.mark.parametrize(
    "objects",
    [
        [{f"user_{number}": 1} for number in range(40)],
        [{"2024-03-01": 1}],
        [{"customer@example.com": 1}],
        [{"0b5c2a0e-8a3f-4c7e-9d21-6f1e2a3b4c5d": {"n": 1}}],
        [{"200": 1}, {"404": 1, "500": 2}],
        [{"".join(word): 1} for word in itertools.product("abcdefg", repeat=3)],
        [{"type": "Point", "coordinates": [1.5, 2]}, {"type": "Polygon", "coordinates": [[[1, 2]]]}],
    ],
)
def test_maps_and_geometries_are_one_column(objects):
    events = [{"m": each} for each in objects]
    assert types(events) == types(*([event] for event in events[::-1])) == {("m",): "JSON"}


@pytest.mark.parametrize(
    "record",
    [
        {f"sensor_{number}": 1 for number in range(300)},
        {"line1": "a", "line2": "b"},
        {"type": "home", "coordinates": 1},
    ],
)
def test_records_are_not_taken_for_maps(record):
    assert len(types([{"m": record}] * 3)) == len(record)


def test_a_map_does_not_use_up_the_columns():
    found = model([{"m": {f"u{number}": 1}} for number in range(500)], [{"later": 1}], limit=100)
    assert ([field.name for field in found.tables[0].fields], found.is_full) == (["m", "later"], False)


def test_names_read_well():
    event = {"userID": 1, "HTTPStatus": 1, "+1": 1, "-1": 1, "名前": 1, "order": 1, "1st": 1, "_id": 1, "": 1}
    assert names(event | {"Customer": {"E-Mail": 1}, "items": [{"tags": [1]}], "grid": [[1]], "raw": [1]}) == {
        "": ["user_id", "http_status", "plus_1", "minus_1", "名前", "order_", "n1st", "id", "field", "customer_e_mail"],
        "__items": [],
        "__items__tags": ["value"],
        "__grid": [],
        "__grid__value": ["value"],
        "__raw_2": ["value"],
    }


def test_among_colliding_keys_the_one_spelled_like_the_name_gets_it():
    event = {"a-b": 1, "a b": 2, "a_b": 3, "a": {"b": 4}, "a_b_2": 5, "userId": 6, "user_id": 7}
    assert names(event) == {"": ["a_b_4", "a_b_3", "a_b", "a_b_5", "a_b_2", "user_id_2", "user_id"]}


def test_every_name_works_unquoted():
    with duckdb.connect() as db:
        keys = [row[0] for row in db.execute("SELECT keyword_name FROM duckdb_keywords()").fetchall()]
        keys += [*KEYWORDS, "x" * 300, "x" * 301, "é" * 200, "İ", "ß", "नाम", "💥", "a\0b", 'a"b', "²", "\u0301"]
        (found,) = names(dict.fromkeys(keys, 1)).values()
        assert len(set(found)) == len(set(keys))
        for name in found:
            assert len(name.encode()) <= 63
            assert db.execute(f'SELECT {name} FROM (SELECT 7 AS "{name}") WHERE {name} = 7').fetchall() == [(7,)], name


def test_a_declared_schema_gives_types_and_descriptions_and_values_still_widen():
    person = {
        "type": "object",
        "properties": {"born": {"type": "string", "format": "date"}, "boss": {"$ref": "#/$defs/p"}},
    }
    schema = {
        "properties": {
            "total": {"type": "number", "description": "With tax"},
            "code": {"type": ["string", "null"]},
            "count": {"type": "integer"},
            "status": {"enum": ["new", "paid"]},
            "labels": {"type": "object", "additionalProperties": {"type": "string"}},
            "people": {"type": "array", "items": {"allOf": [{"$ref": "#/$defs/p"}]}},
        },
        "$defs": {"p": person},
    }
    assert types([{"total": 5, "code": "2024-03-01", "count": 2**70, "labels": {"a": "b"}}], schema=schema) == {
        ("total",): "DECIMAL(18,2)",
        ("code",): "VARCHAR",
        ("count",): "DECIMAL(38,0)",
        ("status",): "VARCHAR",
        ("labels",): "JSON",
        ("people", None, "born"): "DATE",
        ("people", None, "boss"): "VARCHAR",
    }
    assert model(schema=schema).tables[0].fields[0].description == "With tax"
