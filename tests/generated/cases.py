"""Events that are hard to generate code for, and what a query over them must return."""

import json
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa

from fondaco.transformer.generated import ModelRequest, generate
from fondaco.transformer.options import Modelling
from fondaco.transformer.recipe import infer, recipe_for
from tests.harness import shared

KEYS = [
    *("a.b", "a'b", 'a"b', "a\\b", "a\\", '\\"', "'\"", "*", "**", "$", "[0]", "a/b", "~0", "~1", "0", "-", " ", "`"),
    *("line\nbreak", "\r", "\t", "nul\0", "\x85", "\u2028", "名前", "é", "😀", "A", "a", "select", "_id", "count", "?"),
    *("{{ 7 * 7 }}", "{% raw %}", "{# x", "{{{", "${TABLE}", "${{", "@{x}", "{}", ";;", "--", "/* x", "*/", "#: x"),
    "\\u0041",
]
NUMBERS = (
    '{"long": 1.23456789012345678901234567891, "whole": 18446744073709551617, "huge": %s, "money": 19.99,'
    ' "double": 0.30000000000000004, "most": 9223372036854775807, "mixed": 0.10000000000000000000001,'
    ' "text": "1.10 \\" 2 \\\\", "list": [[1.00000000000000000000000001, -2.5e-3], []], "map": {"2024": 1.0e400}}'
    % ("9" * 60),
    '{"long": 1.2345678901234567890123e5, "whole": -1, "huge": 0, "money": 1E2, "double": 5e-324, "mixed": "5"}',
    '{"long": null, "mixed": {"0": 9007199254740993.5, "x": [true]}, "list": null, "text": "null"}',
    '{"mixed": [7, null, "null", {"x": 1}], "text": "a 1 b"}',
    '{"mixed": "[1, {\\"0\\": 2}]"}',
)
TIMES = (
    '{"day": "2024-02-29", "local": "2024-03-01T10:00", "instant": "2024-03-01T10:00Z", "flag": true}',
    '{"local": "2024-03-01 10:00:00.123456", "instant": "2024-03-01 10:00:00.5+0530", "flag": false}',
    '{"day": null, "instant": "2024-03-01T10:00-08", "flag": null}',
)
PINS = ["VARCHAR", "BOOLEAN", "BIGINT", "DOUBLE", "DECIMAL(5,2)", "DECIMAL(3,0)", "DATE", "TIMESTAMP", "TIMESTAMPTZ"]
PINS += ["epoch_seconds", "epoch_milliseconds", "epoch_microseconds", "epoch_nanoseconds"]
PINNED_VALUES = """
    0 1 -7 1.0 1.10 1.7 1.005 999.99 1000 1.5e2 1e-3 1700000000 -1.0000005 1700000000123456789 9223372036854775808
    1.23456789012345678901234567891 true null "TRUE" "yes" "007" "12.5" "_5" "5\\n" "" "nan" "2024-02-29" "2023-02-29"
    "2024-03-01T10:00" "2024-03-01T24:00:00" "2024-03-01T10:00:00.123456789" "2024-03-01T10:00:00.9999999+0530"
    "2024-03-01T10:00Z" [1.10] {"a":"b"}
""".replace("\n", " ").split()
SAMPLES = ["aws_events", "github_webhooks", "google_cloudevents", "jsontestsuite", "stripe_fixtures"]
SAMPLES += ["usgs_earthquakes_geojson"]


def hostile_events(keys=KEYS):
    """Each key names a value, an object and an array, with a number of its own."""
    return [
        json.dumps({key: at for at, key in enumerate(keys)}),
        *(json.dumps({f"in_{at}": {key: {key: f"v{at}"}}, f"of_{at}": {key: [at]}}) for at, key in enumerate(keys)),
    ]


def pinned_events():
    return ["{" + ",".join(f'"p{at}":{value}' for at in range(len(PINS))) + "}" for value in PINNED_VALUES]


def pinned_model():
    return model_of(pinned_events(), overrides=[{"path": f"p{at}", "type": pin} for at, pin in enumerate(PINS)])


def sample(name):
    return shared(f"json/{name}.ndjson").read_text().removesuffix("\n").split("\n")


def edge_cases():
    return [[json.dumps(each) for each in json.loads(line)["documents"]] for line in sample("edge_cases")]


def model_of(events, schema=None, **options):
    return infer([pa.array(events, pa.string())], recipe_for(Modelling(**options), schema, 10_000))


def files_for(model, target, stream="events", **options):
    return generate(model, ModelRequest(target=target, **options), stream)


def exact(text):
    return json.loads(text, parse_float=Decimal)


def values_at(value, path, indexes=()):
    """Each value at a path, after its position in the arrays on the way."""
    if not path:
        yield indexes, value
    elif path[0] is None and isinstance(value, list):
        for at, element in enumerate(value):
            yield from values_at(element, path[1:], (*indexes, at))
    elif isinstance(value, dict) and path[0] in value:
        yield from values_at(value[path[0]], path[1:], indexes)


def as_sent(cell, sql_type):
    """A column's value, in the terms of `exact`."""
    if cell is not None and sql_type in ("JSON", "BIGNUM"):
        assert cell != "null"
        return exact(str(cell))
    return Decimal(repr(cell)) if isinstance(cell, float) else cell


def as_typed(value, sql_type):
    if value is not None and sql_type == "DATE":
        return date.fromisoformat(value)
    return datetime.fromisoformat(value) if value is not None and sql_type.startswith("TIMESTAMP") else value


def assert_holds_the_events(table, rows, events):
    """`rows` are dictionaries, and `events` come from `exact`. An event's `_id` is its position."""

    def found_at(path):
        return {(at, *where): value for at, event in enumerate(events) for where, value in values_at(event, path)}

    by_key = {tuple(row[name] for name in ("_id", *table.indexes)): row for row in rows}
    assert len(by_key) == len(rows)
    assert by_key.keys() == found_at(table.path).keys()
    for field in table.fields:
        expected = {key: as_typed(value, field.type) for key, value in found_at(field.path).items()}
        got = {key: as_sent(row[field.name], field.type) for key, row in by_key.items() if row[field.name] is not None}
        assert got == {key: value for key, value in expected.items() if value is not None}, field
