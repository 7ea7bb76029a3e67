"""Ordinary SQL means what it means in plain DuckDB."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import duckdb
import pytest

from fondaco.engine.errors import InvalidSql
from fondaco.engine.models import TableReference
from tests.engine.harness import Engine, cases, parquet_relation, running_engine

QUERIES = cases("tpch.sql") | cases("analytic.sql")


@pytest.fixture(scope="module")
def plain() -> Iterator[duckdb.DuckDBPyConnection]:
    with duckdb.connect() as connection:
        connection.execute("ATTACH ':memory:' AS acme; CREATE SCHEMA acme.shop; USE acme.shop").fetchall()
        connection.execute("SET TimeZone = 'UTC'").fetchall()
        for table, select in cases("shop.sql").items():
            connection.execute(f"CREATE TABLE {table} AS {select}").fetchall()
        yield connection


@pytest.fixture(scope="module")
def engine(tmp_path_factory, plain) -> Iterator[Engine]:
    folder = tmp_path_factory.mktemp("shop")
    with running_engine(folder) as engine:
        for table in cases("shop.sql"):
            engine.tables[table] = parquet_relation(folder / f"{table}.parquet", f"FROM {table}", plain)
        engine.tables["tables"] = parquet_relation(
            folder / "tables.parquet",
            "FROM (VALUES ('acme', 'shop', 'part', 'BASE TABLE'), ('acme', 'hr', 'staff', 'VIEW')) "
            "t(table_catalog, table_schema, table_name, table_type)",
        )
        yield engine


@pytest.mark.parametrize("sql", QUERIES.values(), ids=QUERIES)
def test_answer_is_that_of_plain_duckdb(engine, plain, sql):
    columns = [{"name": name, "type": str(type_)} for name, type_, *_ in plain.execute(sql).description]
    rows = plain.fetchall()
    assert any(value is not None for row in rows for value in row), "the case compares nothing"

    def encode(value):
        return float(value) if isinstance(value, Decimal) else value.isoformat()

    assert json.loads(engine.run(sql)) == {
        "columns": columns,
        "rows": json.loads(json.dumps(rows, default=encode)),
    }


@pytest.mark.parametrize("tenant", ["main", "system", "memory", "temp"])
def test_tenant_may_be_named_like_a_duckdb_catalog(engine, tenant):
    table = f"{tenant}.main.region"
    assert engine.rows(f"SELECT max({table}.r_name), min(main.region.r_name) FROM {table}") == [["ASIA", "AFRICA"]]


def test_no_break_spaces_are_spaces_outside_strings(engine):
    sql = "SELECT 'a b', min(r_name) FROM shop.region ; ".replace(" ", "\u00a0")
    assert engine.rows(sql) == [["a\u00a0b", "AFRICA"]]


def test_uses_are_the_distinct_tables_as_written_without_ctes(engine):
    uses = engine.analyze('WITH c AS (FROM Sales."a.b") FROM c, x.y.z, sales."A.B", c.c, x.y.z AT (VERSION => 0)')
    assert [use.reference for use in uses] == [
        TableReference(("Sales", "a.b")),
        TableReference(("x", "y", "z")),
        TableReference(("c", "c")),
        TableReference(("x", "y", "z"), version=0),
    ]


@pytest.mark.parametrize(
    ("sql", "columns"),
    [
        ("SELECT count(*), count(*) OVER () FROM t", set()),
        ("SELECT A FROM t WHERE b.c > 1 ORDER BY ALL", {"a", "b", "c"}),
        ("WITH c AS (SELECT a FROM t) SELECT * FROM c", {"a"}),
        ("SELECT * FROM (SELECT a FROM t)", {"a"}),
        ("SELECT u.* FROM t JOIN u USING (k)", {"u", "k"}),
        ("SELECT a.lower() FROM t", {"a"}),
        ("FROM t", None),
        ("SELECT x.* FROM t x", None),
        ("SELECT 1 FROM t WHERE COLUMNS('a') > 1", None),
        ("SELECT a FROM t ORDER BY COLUMNS('b')", None),
        ("SELECT (SELECT s.t) FROM s.t", None),
        ("SELECT a FROM t NATURAL JOIN u", None),
        ("SELECT a FROM t x(a)", None),
        ("SELECT #1 FROM t", None),
        ("SELECT x FROM t PIVOT (sum(a) FOR b IN ('x'))", None),
        ("SELECT a FROM t UNION ALL FROM t", None),
        ("DESCRIBE t", None),
    ],
)
def test_columns_cover_what_the_query_can_read(engine, sql, columns):
    assert engine.analyze(sql)[0].columns == columns


def test_parameters_by_position_and_by_name(engine):
    values = [2**70, "it's", None, [1, 2], {"a": True}]
    assert engine.rows("SELECT ?, ?, ?, ?, ?", values) == [values]
    assert engine.rows("SELECT $2, r_name FROM region WHERE r_regionkey = $1", [2, "x"]) == [["x", "ASIA"]]
    assert engine.rows("SELECT r_name FROM region ORDER BY 1 LIMIT $Most", {"most": 1}) == [["AFRICA"]]
    assert engine.rows("SELECT count(*) FROM orders WHERE o_orderdate < ?", ["1994-01-07"]) == [[2]]


@pytest.mark.parametrize(("sql", "parameters"), [("SELECT ?, ?", [1]), ("SELECT 1", [1]), ("SELECT $a", {"b": 1})])
def test_parameters_must_match(engine, sql, parameters):
    with pytest.raises(InvalidSql, match="parameter"):
        engine.analyze(sql, parameters)


def test_time_travel_is_evaluated(engine):
    def reference(clause, parameters=None):
        return engine.analyze(f"FROM t AT ({clause})", parameters)[0].reference

    assert reference("VERSION => 1 + 2").version == 3
    noon = datetime(2030, 1, 31, 12, tzinfo=UTC)
    assert reference("TIMESTAMP => '2030-01-31 12:00'").timestamp == noon
    assert reference("TIMESTAMP => $at", {"at": "2030-01-31T14:00:00+02:00"}).timestamp == noon
    age = datetime.now(UTC) - reference("TIMESTAMP => now() - INTERVAL 1 HOUR").timestamp
    assert timedelta(minutes=59) < age < timedelta(minutes=61)


def test_parameters_keep_their_places_around_time_travel(engine):
    sql = "SELECT ?, r.r_name FROM region r AT (VERSION => ?) WHERE r_regionkey = ?"
    assert engine.analyze(sql, ["x", 7, 2])[0].reference.version == 7
    assert engine.rows(sql, ["x", 7, 2]) == [["x", "ASIA"]]


@pytest.mark.parametrize(
    "clause", ["VERSION => 1.5", "VERSION => -1", "VERSION => id", "TIMESTAMP => NULL", "TIMESTAMP => 'soon'"]
)
def test_time_travel_refuses_nonsense(engine, clause):
    with pytest.raises(InvalidSql):
        engine.analyze(f"FROM t AT ({clause})")


def test_show_tables_reads_the_information_schema(engine):
    assert engine.analyze("SHOW TABLES;")[0].reference.parts == ("information_schema", "tables")
    assert [row[2] for row in engine.rows("show all tables")] == ["staff", "part"]
    assert engine.rows("SHOW TABLES FROM Acme.HR") == [["acme", "hr", "staff", "VIEW"]]


@pytest.mark.parametrize(
    ("sql", "helpful"),
    [
        ("SELECT 1 +\nFROM FROM", "LINE 2: FROM FROM"),
        ("SELECT 'open", "Parser Error"),
        ("SELECT r_nam, * FROM shop.region", '"r_name"'),
        ("SELECT nope.r_name FROM shop.region", '"nope"'),
        ("SELECT r_name FROM shop.region, acme.shop.region", "region"),
        ("SELECT r_name::INT FROM shop.region", "Could not convert string 'AFRICA'"),
        ("SELECT error('mine') FROM shop.region", "mine"),
        ("FROM a.b.c.d", "a.b.c.d"),
        (" -- nothing", "empty"),
        ("SELECT 1\0; DROP TABLE t", "NUL"),
        ("SELECT '\ud800'", "Unicode"),
    ],
    ids=ascii,
)
@pytest.mark.parametrize("format", ["json", "arrow"])
def test_errors_help_and_show_no_internals(engine, sql, helpful, format):
    with pytest.raises(InvalidSql) as raised:
        engine.run(sql, format=format)
    assert helpful in str(raised.value)
    for internal in ("__fondaco", "memory", "COPY", ".parquet", str(engine.scratch)):
        assert internal not in str(raised.value)
