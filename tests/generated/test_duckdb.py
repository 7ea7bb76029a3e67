"""The DuckDB SQL is run, and what it returns is compared with the events."""

import json
from datetime import UTC, date, datetime

import duckdb
import pyarrow as pa
import pytest

from fondaco.transformer import pins
from tests.generated import cases
from tests.generated.cases import exact, files_for, model_of


def run(model, events, **options):
    """The rows of each table. Their columns and types must be the model's."""
    with duckdb.connect() as database:
        # A zone other than UTC shows any conversion that depends on the session.
        database.execute("SET TimeZone = 'Asia/Tokyo'")
        database.register("sent", pa.table({"_id": range(len(events)), "payload": events}))
        database.execute("CREATE TABLE events__raw AS FROM sent")
        files, found = files_for(model, "duckdb", **options), []
        assert list(files) == [f"events{table.suffix}.sql" for table in model.tables]
        for table, query in zip(model.tables, files.values(), strict=True):
            rows = database.execute(query).fetchall()
            columns = {name: str(sql_type) for name, sql_type, *_ in database.description}
            keys = [(name, "BIGINT") for name in ("_id", *table.indexes)]
            assert list(columns.items()) == keys + [(field.name, field.type) for field in table.fields]
            found.append([dict(zip(columns, row, strict=True)) for row in rows])
        return found


def assert_nothing_is_lost(events):
    model, parsed = model_of(events), list(map(exact, events))
    for table, rows in zip(model.tables, run(model, events), strict=True):
        cases.assert_holds_the_events(table, rows, parsed)


@pytest.mark.parametrize("name", cases.SAMPLES)
def test_every_value_of_real_events_is_found(name):
    assert_nothing_is_lost(cases.sample(name))


def test_every_value_of_the_edge_cases_is_found():
    for events in cases.edge_cases():
        assert_nothing_is_lost(events)


def test_any_key_reaches_its_own_value():
    assert_nothing_is_lost(cases.hostile_events([*cases.KEYS, ""]))


def test_numbers_keep_every_digit_and_mixed_fields_their_kinds():
    assert_nothing_is_lost(list(cases.NUMBERS))


def test_times_are_read_in_each_spelling():
    assert_nothing_is_lost(list(cases.TIMES))


@pytest.mark.parametrize("other_fields", [0, 20])
def test_a_key_of_digits_is_not_taken_for_an_index(other_fields):
    others = {"abcdefghijklmnopqrst"[at]: at for at in range(other_fields)}
    assert_nothing_is_lost([json.dumps({"list": [{"0": "key", **others}, ["element"], 5]})])


def test_pinned_columns_hold_what_the_typed_table_holds_and_unfit_ones_the_rest():
    model = cases.pinned_model()
    (rows,) = run(model, cases.pinned_events())
    texts = pa.array([json.loads(each) if each[0] in '"n' else each for each in cases.PINNED_VALUES], pa.string())
    assert sum(field.unfit for field in model.tables[0].fields) == len(cases.PINS) - 1
    for field in model.tables[0].fields:
        expected = pins.convert(texts, field.pin).to_pylist()
        if field.unfit:
            pairs = zip(cases.PINNED_VALUES, expected, strict=True)
            expected = [sent if typed is None and sent != "null" else None for sent, typed in pairs]
        assert [row[field.name] for row in rows] == expected, field


def test_filling_gives_each_type_its_default_and_keeps_values():
    events = [cases.TIMES[0], '{"text": "a", "count": 1, "price": 1.5, "any": 1}', '{"any": "a", "due": "soon"}']
    model = model_of(events, overrides=[{"path": "due", "type": "DATE"}])
    (rows,) = run(model, [*events, "{}"], nulls="fill")
    assert rows[3] == {
        "_id": 3,
        "text": "",
        "count": 0,
        "price": 0,
        "flag": False,
        "any_": "null",
        "due_unfit": None,
        "day": date(1970, 1, 1),
        "due": date(1970, 1, 1),
        "local": datetime.fromisoformat("1970-01-01"),
        "instant": datetime(1970, 1, 1, tzinfo=UTC),
    }
    assert (rows[0]["flag"], rows[1]["text"], rows[2]["due_unfit"]) == (True, "a", '"soon"')


def test_another_table_and_column_can_be_the_source():
    (query,) = files_for(model_of(['{"a": 1}']), "duckdb", source="lake.my-events", column="body").values()
    with duckdb.connect() as database:
        database.execute("""CREATE SCHEMA lake; CREATE TABLE lake."my-events" AS SELECT 7 AS _id, '{"a": 2}' AS body""")
        assert database.execute(query).fetchall() == [(7, 2)]


def test_the_queries_run_on_the_server_as_they_are(owner, orders):
    events = [*cases.NUMBERS, *cases.TIMES, *cases.pinned_events(), cases.hostile_events()[0]]
    owner.send(orders, "\n".join(events).encode())
    model = model_of(events, overrides=[{"path": f"p{at}", "type": pin} for at, pin in enumerate(cases.PINS)])
    files = files_for(model, "duckdb", orders, nulls="fill")
    counts = [len(owner.sql(query)) for query in files.values()]
    assert counts == [len(rows) for rows in run(model, events)]
    digits = owner.column(f"SELECT long::VARCHAR FROM ({files['orders.sql']}) ORDER BY _id LIMIT 1")
    assert digits == ["1.23456789012345678901234567891"]
