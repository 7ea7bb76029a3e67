"""What reaches Spark, and what never does. No cluster is needed to tell."""

import pytest

from fondaco.engine.errors import InvalidSql, SqlNotAllowed
from fondaco.engine.models import Column
from fondaco.spark import dialect, lineage
from fondaco.spark.analysis import analyze
from fondaco.spark.dialect import without_values

REFUSED = [
    "SELECT reflect('java.lang.Math', 'abs', 1)",
    "SELECT java_method('java.lang.Math', 'abs', 1)",
    "SELECT `try_reflect`('java.lang.Math', 'abs', 1)",
    "SELECT default.sum(a) FROM s.t",
    "SELECT input_file_name() FROM s.t",
    "SELECT _metadata.file_path FROM s.t",
    "SELECT t.`_METADATA` FROM s.t",
    "SELECT TRANSFORM(a) USING 'cat' AS (b) FROM s.t",
    "SELECT * FROM IDENTIFIER('s.t')",
    "SELECT IDENTIFIER('reflect')('java.lang.Math', 'abs', 1)",
    "SELECT ${spark.app.name}",
    "SELECT 1 AS `${spark.app.name}`",
    "SELECT current_user()",
    "SELECT current_user",
    "SELECT xpath('<a/>', 'a')",
    "SELECT * FROM read_files('/made/up')",
    "SELECT * FROM s.range(3)",
    "SELECT * FROM s.t, LATERAL other",
    "SELECT * FROM s.t WITH ('path' = '/made/up')",
    "SELECT * FROM s.t TABLESAMPLE (1 PERCENT)",
    "SELECT EXTRACT('x) FROM other --' FROM d) FROM s.t",
    "SELECT CAST(a AS `x) FROM other --`) FROM s.t",
    "SELECT a INTO b FROM s.t",
    "WITH x AS (SELECT 1) INSERT INTO s.t SELECT * FROM x",
    "INSERT OVERWRITE DIRECTORY '/made/up' USING parquet SELECT 1",
    "SELECT 1; SELECT 2",
    "SELECT EXTRACT(trim('day FROM d), (1') FROM d) FROM s.t",
    "SELECT 1.5BD",
    "SELECT TIME '10:00:00'",
    "SELECT CAST(a AS FLOAT('x'))",
    "BEGIN SELECT 1; END",
    "EXECUTE IMMEDIATE 'SELECT 1'",
    "SET spark.sql.runSQLOnFiles = true",
    "ADD JAR '/made/up.jar'",
    "CACHE TABLE t",
    "EXPLAIN SELECT 1",
    "DESCRIBE s.t",
    "SHOW TABLES",
    "SELECT " + "(" * 2000 + "1" + ")" * 2000,
    "SELECT '\ud800'",
]
SENT = [
    ("select /*+ BROADCAST(t) */ a -- why\nfrom S.T", "SELECT `a` FROM `table_0` AS `T`"),
    ("SELECT s.t.a, t.b FROM s.t", "SELECT `t`.`a`, `t`.`b` FROM `table_0` AS `t`"),
    (
        r"""SELECT '${x}', 'it''s', "a\\b", r'\d'""",
        r"SELECT '\U00000024{x}', 'it\U00000027s', 'a\U0000005cb', '\U0000005cd'",
    ),
    ("SELECT 2 * INTERVAL 1 DAY 2 HOURS", "SELECT 2 * (INTERVAL '1' DAY + INTERVAL '2' HOURS)"),
    ("SELECT extract(dow FROM d)", "SELECT EXTRACT(DOW FROM `d`)"),
    ("SELECT trim(LEADING 'x' FROM a)", "SELECT TRIM(LEADING 'x' FROM `a`)"),
    ("SELECT 1 AS `a``b`", "SELECT 1 AS `a``b`"),
    (
        "SELECT e FROM t LATERAL VIEW OUTER explode(a) `x AS e UNION FROM table_0 --` AS e",
        "SELECT `e` FROM `table_0` AS `t` LATERAL VIEW OUTER EXPLODE(`a`) `x AS e UNION FROM table_0 --` AS `e`",
    ),
    ("SELECT timestampadd(DAY, 1, d) FROM t", "SELECT TIMESTAMPADD(DAY, 1, `d`) FROM `table_0` AS `t`"),
    (
        "WITH t AS (SELECT a FROM t) SELECT a FROM t",
        "WITH `cte_0` AS (SELECT `a` FROM `table_0` AS `t`) SELECT `a` FROM `cte_0` AS `t`",
    ),
]


@pytest.mark.parametrize("sql", REFUSED, ids=lambda sql: ascii(sql[:60]))
def test_the_guard_refuses(sql):
    with pytest.raises((SqlNotAllowed, InvalidSql)):
        analyze(sql, [])


@pytest.mark.parametrize(("sql", "sent"), SENT)
def test_spark_gets_text_that_is_written_anew(sql, sent):
    assert analyze(sql, []).sql == sent


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("SELECT * FROM parquet.`/made/up`", [("parquet", "/made/up")]),
        ("SELECT * FROM spark_catalog.default.t", [("spark_catalog", "default", "t")]),
        ("SELECT * FROM files_0", [("files_0",)]),
        ("SELECT (WITH x AS (SELECT 1) SELECT * FROM x) FROM x", [("x",)]),
        ("WITH a AS (SELECT * FROM b), b AS (SELECT 1) SELECT * FROM a, b", [("b",)]),
    ],
)
def test_every_name_of_a_table_goes_to_the_door_and_none_to_spark(sql, named):
    query = analyze(sql, [])
    assert [use.reference.parts for use in query.uses] == named
    assert "FROM `table_0`" in query.sql


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT sum(a) FILTER (WHERE b) OVER (PARTITION BY c ORDER BY d ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)",
        "SELECT first(a) IGNORE NULLS OVER w FROM t WINDOW w AS (ORDER BY b DESC NULLS LAST)",
        "SELECT a, count(DISTINCT b) FROM t GROUP BY ROLLUP (a) HAVING grouping(a) = 0 ORDER BY ALL LIMIT 1 OFFSET 2",
        "SELECT * EXCEPT (a) FROM t LEFT ANTI JOIN u ON t.a <=> u.a FULL OUTER JOIN v USING (b) NATURAL JOIN w",
        "SELECT * FROM t VERSION AS OF 3 JOIN u TIMESTAMP AS OF '2024-01-01' WHERE EXISTS (SELECT 1) AND a NOT IN (1)",
        "SELECT * FROM VALUES (1, 'a') AS v(a, b) UNPIVOT (x FOR y IN (a, b))",
        "SELECT CAST(a AS ARRAY<STRUCT<x: DECIMAL(9, 2)>>), try_cast(a AS INT), a::STRING, -1.5e3, 2L FROM t",
        "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY a), substring(b FROM 1 FOR 2), position('a' IN b) FROM t",
        "SELECT exists(a, x -> x > 1), aggregate(a, 0, (s, x) -> s + x), left(b, 1), b LIKE 'a!%' ESCAPE '!' FROM t",
        "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT * FROM r EXCEPT SELECT 2",
        "FROM t SELECT a",
    ],
)
def test_the_guard_allows(sql):
    assert analyze(sql, []).sql


def test_a_name_that_would_be_written_without_quotes_is_refused(monkeypatch):
    class Careless(dialect._Generator):
        lateral_sql = dialect.SparkGenerator.lateral_sql

    monkeypatch.setattr(dialect._Dialect, "generator_class", Careless)
    with pytest.raises(SqlNotAllowed, match="A name or a string"):
        analyze("SELECT e FROM t LATERAL VIEW explode(a) x AS e", [])


def test_a_parameter_is_only_ever_a_value():
    assert analyze("SELECT ?, 1 -?", ["' OR ${x}", -1]).sql == r"SELECT '\U00000027 OR \U00000024{x}', 1 - (-1)"
    assert analyze("SELECT :a, $b", {"a": None, "b": [True]}).sql == "SELECT NULL, ARRAY(TRUE)"
    for sql, values in (("SELECT ?", []), ("SELECT 1", [1])):
        with pytest.raises(InvalidSql, match="parameter"):
            analyze(sql, values)


def test_the_usage_log_can_show_a_query_without_its_values():
    assert (
        without_values(r"""SELECT "ann", 'it\'s' /* bo */ FROM t WHERE n = 5L""") == "SELECT ? , ? FROM t WHERE n = ?"
    )


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT a, upper(b), count(*), count(b) FROM t WHERE c > 1", ["a copy", "b expression", "", "b count"]),
        ("WITH x(p, q) AS (SELECT b, a FROM t) SELECT x.p, q FROM x", ["b copy", "a copy"]),
        ("SELECT b AS y, y || '' FROM t", ["b copy", "b expression"]),
        ("SELECT a FROM t UNION SELECT b FROM t", ["a copy, b copy"]),
        ("SELECT * FROM t JOIN (SELECT a AS c FROM t) u USING (c)", ["a copy, c copy", "a copy", "b copy"]),
        ("SELECT (SELECT max(b) FROM range(1)) FROM t", ["b expression"]),
        ("SELECT transform(array(a), x -> x || b) FROM t", ["a expression, b expression"]),
        ("SELECT array(transform(array(1), b -> b), b) FROM t", ["b expression"]),
        ("SELECT e FROM t LATERAL VIEW explode(split(b, '')) x AS e", ["b expression"]),
        ("SELECT to_json(struct(*)) FROM t", ["a expression, b expression, c expression"]),
        ("SELECT b AS id, id FROM t SEMI JOIN range(1)", ["b copy", "b copy"]),
        ("SELECT -a, b, t.c FROM t", ["a expression", "b copy", "c copy"]),
        ("SELECT b.x FROM t", ["b expression"]),
        (
            "SELECT q FROM (SELECT 1 AS p, 2 AS q, (stack(1, 3, 4)) UNION SELECT (stack(1, a, b)), 5, 6 FROM t)",
            ["a expression, b expression, c expression"],
        ),
        ("SELECT `upper(b)` FROM (SELECT upper(b) FROM t)", ["b expression"]),
        ("SELECT x FROM t PIVOT (max(b) FOR a IN (1 AS x))", ["a expression, b expression, c expression"]),
    ],
)
def test_lineage_names_at_least_what_a_column_is_made_from(sql, expected):
    query, tables = analyze(sql, []), [[Column(name, "VARCHAR") for name in "abc"]]
    found = lineage.lineages(query, tables, lineage.examine(query, tables), len(expected))
    assert [", ".join(sorted(f"{read.column} {read.how}" for read in each.reads)) for each in found] == expected
