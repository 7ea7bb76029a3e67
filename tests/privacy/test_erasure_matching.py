import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fondaco.privacy.erasure import rows
from fondaco.privacy.erasure.judging import Judge, Layout
from fondaco.privacy.erasure.models import Person
from fondaco.privacy.erasure.suppression import STREAM
from fondaco.privacy.erasure.terms import Terms, terms_of
from tests.privacy.remains import remains

KEY = b"0123456789abcdef"
ANN, PHONE, SAME, GONE = "=ann@example.org", "phone=+44 20 7946 0958", "same", None


def cleared(identifier, table, layout=STREAM):
    field, value = identifier.split("=")
    terms = Terms(terms_of([Person(identifiers=[{"field": field, "value": value}])], KEY), KEY)
    return rows.applied(table, rows.verdicts(Judge(terms, layout), table)).to_pylist()


@pytest.mark.parametrize(
    ("identifier", "event", "after"),
    [
        (ANN, '{"a":" ANN@Example.org"}', GONE),
        (ANN, r'{"a":"\u0061nn\u0040example.org"}', GONE),
        (ANN, r'{"a":"{\"b\":[\"ann@example.org\"]}"}', GONE),
        (ANN, '{"a":"x","a":"ann@example.org"}', GONE),
        (ANN, '{"a":"joann@example.org","b":"jo.ann@example.org","c":"ann@example.org.uk"}', SAME),
        (ANN, r'{"a":"hi\nann@example.org.","n":1.10,"m":1e400}', r'{"a":"hi\n***.","n":1.10,"m":1e400}'),
        (ANN, '{"url":"/?to=ann%40example.org&x=1"}', '{"url":"/?to=***&x=1"}'),
        (ANN, '{"email":"bob@x.org","by":{"email":"ann@example.org","name":"A"}}', '{"email":"bob@x.org","by":null}'),
        (ANN, '{"email":"ann@example.org","by":{"email":"bob@x.org"}}', GONE),
        (ANN, '{"to":[{"email":"ann@example.org"},{"email":"bob@x.org"}]}', '{"to":[{"email":"bob@x.org"}]}'),
        (ANN, '{"seen":{"ann@example.org":1,"bob":2}}', '{"seen":{"bob":2}}'),
        (ANN, "not json: ann@example.org", GONE),
        (ANN, '{"a":"ann@example.org"}'.encode("utf-16-le").decode(), GONE),
        (PHONE, '{"mobile":"020 7946-0958"}', GONE),
        (PHONE, '{"phone":442079460958}', GONE),
        (PHONE, '{"a":"call +44 (0)20 7946 0958 12 times"}', '{"a":"call *** 12 times"}'),
        (PHONE, '{"order":2079460958}', SAME),
        ("customer_id=42", '{"customer":{"id":[42]}}', GONE),
        ("customer_id=42", '{"customer":{"id":42, "x', GONE),
        ("customer_id=42", '{"customer_id":-42,"parent_customer_id":42,"order_id":42}', SAME),
        ("customer_id=42", '{"customer_id":7,"by":{"customer_id":42}}', '{"customer_id":7,"by":{"customer_id":null}}'),
        ("name=José García", json.dumps({"name": "JOSÉ GARCÍA"}), GONE),
        ("name=José García", '{"name":"Jose\u0301 Garci\u0301a"}', GONE),
        ("name=Иван Петров", json.dumps({"name": "иван петров"}), GONE),
        ("=10.0.0.1", '{"ip":"10.0.0.12"}', SAME),
    ],
)
def test_values_are_found_as_people_write_them(identifier, event, after):
    found = cleared(identifier, pa.table({"payload": ["{}", event, "x"]}))
    assert [each["payload"] for each in found] == ["{}", *filter(None, [event if after == SAME else after]), "x"]


def test_kafka_keys_and_headers_are_searched():
    headers = json.dumps([{"name": "customer-id", "value": "42"}])
    table = pa.table(
        {"payload": ["{}"] * 3, "_key": ["42", None, "ann@example.org"], "_headers": [None, headers, None]}
    )
    assert [len(cleared(each, table)) for each in ("customer_id=42", "_key=42", ANN)] == [2, 2, 2]


def test_nested_columns_are_searched():
    table = pa.table({"m": pa.array([[("b", 1)], [("ann@example.org", 1), ("b", 2)]], pa.map_(pa.string(), pa.int8()))})
    assert cleared(ANN, table, Layout({"m": ((),)})) == [{"m": [("b", 1)]}, {"m": [("b", 2)]}]


def test_the_search_for_remains_sees_through_compression(tmp_path):
    table = pa.table({"a": [f"{n} some marker text" for n in range(200)]})
    pq.write_table(table, tmp_path / "a.parquet", compression="gzip", write_statistics=False)
    with pa.ipc.new_file(
        tmp_path / "b.arrow", table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")
    ) as file:
        file.write_table(table)
    (tmp_path / "c.json").write_text(r'"77 some \u006darker"')
    assert not any(b"77 some marker" in each.read_bytes() for each in tmp_path.iterdir())
    assert remains(tmp_path, "77 some marker") == ["a.parquet", "b.arrow", "c.json"]
