"""Every format carries values exactly, and in order."""

import csv
import io
from collections.abc import Iterator
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from msgspec.structs import replace

from fondaco.engine.errors import InvalidSql, ResultTooLarge
from tests.engine.harness import LIMITS, Engine, parquet_relation, running_engine


@pytest.fixture(scope="module")
def engine(tmp_path_factory) -> Iterator[Engine]:
    folder = tmp_path_factory.mktemp("formats")
    with running_engine(folder) as engine:
        engine.tables["many"] = parquet_relation(folder / "many.parquet", "SELECT range AS n FROM range(400000)")
        yield engine


def table_of(engine: Engine, sql: str, format: str) -> pa.Table:
    data = pa.BufferReader(engine.run(sql, format=format))
    return pa.ipc.open_stream(data).read_all() if format == "arrow" else pq.read_table(data)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("9223372036854775807", 2**63 - 1),
        ("(1::HUGEINT << 126)", 2**126),
        (f"'{10**60 + 1}'::BIGNUM", 10**60 + 1),
        ("12345678901234567890.123456789012345678", Decimal("12345678901234567890.123456789012345678")),
        ("-0.001::DECIMAL(3, 3)", Decimal("-0.001")),
        ("0.1::DOUBLE + 0.2::DOUBLE", Decimal("0.30000000000000004")),
        ("0.1::FLOAT", Decimal("0.1")),
        (
            "['nan'::DOUBLE, 'inf', '-inf', NULL, 1e308]",
            ["NaN", "Infinity", "-Infinity", None, Decimal("1e308")],
        ),
        ("DATE '2030-01-31'", "2030-01-31"),
        ("TIMESTAMP '2030-01-31 12:00:00.000001'", "2030-01-31T12:00:00.000001"),
        ("TIMESTAMP_NS '2030-01-31 12:00:00.123456789'", "2030-01-31T12:00:00.123456789"),
        ("TIMESTAMPTZ '2030-01-31 14:00:00+02'", "2030-01-31T12:00:00Z"),
        (r"'\x00\xFF'::BLOB", "AP8="),
        ("""'{"a": 1.10}'::JSON""", '{"a": 1.10}'),
        ("""E'"a",\\n\\r\\\\ é' || chr(0)""", '"a",\n\r\\ é\0'),
        ("""[{'a"b': 'x'::BLOB, 'j': ['1'::JSON]}, NULL]""", [{'a"b': "eA==", "j": ["1"]}, None]),
        ("MAP {'k': [TIMESTAMP '2030-01-31']}", {"k": ["2030-01-31T00:00:00"]}),
        ("(1, 'nan'::DOUBLE)", [1, "NaN"]),
        ("['inf']::DOUBLE[1]", ["Infinity"]),
        ("union_value(d := 'nan'::DOUBLE)", {"d": "NaN"}),
        ("[1]::VARIANT", "[1]"),
        ("NULL::TIMESTAMPTZ", None),
    ],
)
def test_json_value(engine, expression, value):
    assert engine.rows(f"SELECT {expression}") == [[value]]


def test_json_keeps_repeated_names_and_describes_an_empty_result(engine):
    assert engine.json('SELECT 1 AS "a\nb", 1.5 AS "a\nb" WHERE false') == {
        "columns": [{"name": "a\nb", "type": "INTEGER"}, {"name": "a\nb", "type": "DECIMAL(2,1)"}],
        "rows": [],
    }


def test_json_over_a_limit_is_refused_and_never_cut(engine):
    limits = replace(LIMITS, max_json_rows=100, max_json_mb=1)
    assert len(engine.rows("FROM range(100)", limits=limits)) == 100
    for sql in ("FROM range(101)", "FROM range(1000000000000)", "SELECT repeat('x', 20000) FROM range(100)"):
        with pytest.raises(ResultTooLarge, match=r"LIMIT.*arrow"):
            engine.run(sql, limits=limits)
    assert engine.run("FROM range(101)", format="csv", limits=limits).count(b"\n") == 102


@pytest.mark.slow
def test_row_group_larger_than_memory_streams(engine, tmp_path):
    engine.tables["long"] = parquet_relation(tmp_path / "long.parquet", "FROM range(250000)")
    sql, limits = "SELECT repeat('x', 1000 + range % 2) AS x FROM long", replace(LIMITS, memory_mb=100)
    assert engine.run(sql, format="csv", limits=limits).count(b"\n") == 250_001
    with pytest.raises(ResultTooLarge):
        engine.run(sql, limits=limits)


def test_csv_follows_rfc_4180_and_tells_null_from_empty(engine):
    sql = """SELECT NULL AS a, '' AS a, E'x,"y"\\nz' AS "b,""c", [1, 2] AS l"""
    assert engine.run(sql, format="csv") == b'a,a,"b,""c",l\r\n,"","x,""y""\nz","[1, 2]"\r\n'


@pytest.mark.parametrize("start", ["=", "+", "-", "@", "\t", "\r"], ids=ascii)
def test_csv_neutralises_formulas_but_not_numbers(engine, start):
    sql = f"""SELECT $1 AS "{start}h", '{start}e'::ENUM('{start}e') AS e, 'a' || $1 AS t, -1 AS i, -0.5 AS d"""
    text = engine.run(sql, [f"{start}1"], format="csv").decode()
    assert list(csv.reader(io.StringIO(text, newline=""))) == [
        [f"'{start}h", "e", "t", "i", "d"],
        [f"'{start}1", f"'{start}e", f"a{start}1", "-1", "-0.5"],
    ]


@pytest.mark.parametrize("format", ["arrow", "parquet"])
def test_binary_formats_round_nothing(engine, format):
    sql = f"""SELECT sum(n) AS total, [{{'h': sum(n)}}] AS nested, '{10**60 + 1}'::BIGNUM AS big,
        {2**128 - 1}::UHUGEINT AS unsigned, TIMETZ '12:00:00+02' AS clock, NULL AS nothing
        FROM (VALUES (9223372036854775807), (9223372036854775806)) t(n)"""
    assert table_of(engine, sql, format).to_pylist() == [
        {
            "total": 2**64 - 3,
            "nested": [{"h": 2**64 - 3}],
            "big": str(10**60 + 1),
            "unsigned": str(2**128 - 1),
            "clock": "12:00:00+02",
            "nothing": None,
        }
    ]
    with pytest.raises(InvalidSql, match="DECIMAL"):
        engine.run(f"SELECT {2**127 - 1}::HUGEINT", format=format)


@pytest.mark.parametrize("format", ["arrow", "parquet"])
def test_empty_result_keeps_its_schema(engine, format):
    table = table_of(engine, "FROM many WHERE n < 0", format)
    assert (table.num_rows, table.schema.names, table.schema.types) == (0, ["n"], [pa.int64()])


def test_arrow_keeps_repeated_names(engine):
    assert table_of(engine, "SELECT 1 AS a, 2 AS a, 1 + 1", "arrow").schema.names == ["a", "a", "(1 + 1)"]


@pytest.mark.parametrize("format", ["json", "csv", "arrow", "parquet"])
def test_order_holds_across_threads(engine, format):
    sql = "SELECT n FROM many ORDER BY -n"
    if format == "json":
        numbers = [n for (n,) in engine.rows(sql)]
    elif format == "csv":
        numbers = list(map(int, engine.run(sql, format="csv").split()[1:]))
    else:
        numbers = table_of(engine, sql, format)["n"].to_pylist()
    assert numbers == list(reversed(range(400_000)))


@pytest.mark.parametrize("format", ["json", "csv", "arrow", "parquet"])
def test_early_error_comes_before_any_output_and_leaves_none_behind(engine, format):
    async def first_chunk():
        async with engine.pool.session("warehouse", LIMITS) as session:
            await session.analyze("SELECT if(range < 20000, range, error('late')) FROM range(30000)")
            return await anext(session.run([], format))

    with pytest.raises(InvalidSql, match="late"):
        engine.wait(first_chunk())
    assert engine.run("SELECT 1 AS a", format="csv") == b"a\r\n1\r\n"
