import duckdb
import pytest

from fondaco.engine.worker import guard
from fondaco.engine.worker.parsing import parse
from fondaco.engine.worker.utc import faster_text
from tests.engine.harness import parquet_relation

UNITS = ["year", "quarter", "month", "week", "day", "hour", "minute", "second"]
MOMENTS = """
    SELECT make_timestamptz((hash(i) % 315537897600000000)::BIGINT - 62135596800000000) AS t, t::VARCHAR AS text
    FROM range(3000) r(i) UNION ALL SELECT NULL, NULL
"""


@pytest.fixture(scope="module")
def moments(tmp_path_factory):
    with duckdb.connect() as db:
        db.execute(f"SET TimeZone = 'UTC'; CREATE TABLE m AS {MOMENTS}")
        yield db, parquet_relation(tmp_path_factory.mktemp("utc") / "m.parquet", "FROM m", db)


def faster(moments, sql):
    db, relation = moments
    return faster_text(sql, guard.inspect(parse(db, sql).root).visits, [relation])


@pytest.mark.parametrize(
    "expression",
    [
        *("t::DATE", "CAST(m.t AS TIMESTAMP)", "date(t)", "'é' || extract(HOUR FROM \"t\")"),
        *(form.format(unit) for unit in UNITS for form in ("date_trunc('{}', t)", "date_part('{}', t)", "{}(t)")),
    ],
)
def test_the_faster_text_gives_the_same_answer(moments, expression):
    db, sql = moments[0], f"SELECT ({expression})::VARCHAR, typeof({expression}) FROM m"
    assert db.execute(faster(moments, sql)).fetchall() == db.execute(sql).fetchall()


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT text::DATE, date_part('century', t) FROM m",
        "SELECT to_json(s) FROM (SELECT year(t) FROM m) s",
        "SELECT hour(t) FROM (SELECT INTERVAL 30 HOUR AS t)",
        "SELECT hour(t) FROM (VALUES (INTERVAL 30 HOUR)) v(t)",
        "WITH c(t) AS (SELECT INTERVAL 30 HOUR) SELECT hour(t) FROM c",
        "SELECT list_transform([INTERVAL 30 HOUR], lambda t, i: hour(t))",
        "SELECT hour(t) FROM (SELECT * REPLACE (INTERVAL 30 HOUR AS t) FROM m)",
    ],
)
def test_a_name_that_may_mean_something_else_is_left_alone(moments, sql):
    assert faster(moments, sql) is None
