"""Attempts to get past the guard, and past the locked database without the guard."""

import ctypes
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import duckdb
import pytest
from msgspec.structs import replace

from fondaco.engine.errors import InvalidSql, SqlNotAllowed, WorkerFailed
from fondaco.engine.models import Relation
from fondaco.engine.worker import guard
from fondaco.engine.worker.database import Database
from fondaco.engine.worker.parsing import parse
from tests.engine.harness import LIMITS, Engine, cases, parquet_relation, running_engine

REFUSED = cases("refused.sql")


@pytest.fixture(scope="module")
def canary(tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("canary")
    (folder / "secret.csv").write_text("secret\ntweet\n")
    parquet_relation(folder / "secret.parquet", "SELECT 'tweet' AS secret")
    return folder


@pytest.fixture(scope="module")
def engine(tmp_path_factory) -> Iterator[Engine]:
    folder = tmp_path_factory.mktemp("guard")
    with running_engine(folder) as engine:
        table = parquet_relation(folder / "t.parquet", "FROM (VALUES (1, '1'), (77, 'tweet')) t(id, code)")
        engine.tables["t"] = table
        engine.tables["filtered"] = replace(table, select="FROM stored WHERE md5(code) = md5('1')")
        yield engine


@pytest.mark.parametrize("sql", REFUSED.values(), ids=REFUSED)
def test_attempt_is_refused(engine, canary, sql):
    with pytest.raises(SqlNotAllowed):
        engine.analyze(sql.replace("CANARY", str(canary)))
    assert sorted(file.name for file in canary.iterdir()) == ["secret.csv", "secret.parquet"]


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("SELECT id.stats() FROM t", r"stats\(\)"),
        ("FROM glob('*')", r"glob\(\)"),
        ("DROP TABLE t", "DROP"),
        ("WITH d AS (DELETE FROM t) SELECT 1", "DELETE"),
        ("SELECT lowr('A')", r"Did you mean lower\(\)"),
    ],
)
def test_refusal_names_the_thing(engine, sql, named):
    with pytest.raises(SqlNotAllowed, match=named):
        engine.analyze(sql)


@pytest.mark.parametrize("name", ["duckdb_views", "pg_catalog.pg_views", "__fondaco_0.t", "'a/secret.csv'"])
def test_files_and_system_views_are_only_names_for_the_caller_to_resolve(engine, name):
    async def count():
        async with engine.pool.session("warehouse", LIMITS) as session:
            (use,) = await session.analyze(f"SELECT max(id) FROM {name}")
            assert ".".join(use.reference.parts) == name.strip("'")
            return b"".join([chunk async for chunk in session.run([engine.tables["t"]], "csv")])

    assert engine.wait(count()).split()[1] == b"77"


def test_expressions_never_meet_rows_that_the_view_hides(engine):
    assert engine.rows("SELECT id FROM filtered WHERE code::INT > 0") == [[1]]
    assert engine.rows("SELECT id FROM filtered WHERE if(id = 77, error(code), true)") == [[1]]


def test_statistics_of_hidden_rows_stay_hidden(engine):
    # Without bounds, this aggregate takes the width of its result from the column's statistics.
    with pytest.raises(InvalidSql, match="statistics"):
        engine.rows("SELECT bitstring_agg(id) FROM filtered")


@pytest.mark.parametrize("column", ["filename", "file_row_number", "file_index", "t.filename"])
@pytest.mark.parametrize("secure", [True, False])
def test_virtual_columns_of_files_are_out_of_reach(engine, column, secure):
    engine.tables["u"] = replace(engine.tables["t"], secure=secure)
    with pytest.raises(InvalidSql):
        engine.rows(f"SELECT {column} FROM u t")


@pytest.mark.parametrize("secure", [True, False])
def test_explain_shows_no_paths_policies_or_row_counts(engine, secure):
    engine.tables["u"] = replace(engine.tables["filtered"], secure=secure)
    [[plan]] = engine.rows("EXPLAIN SELECT id FROM s.u WHERE id > ? ORDER BY id", [0])
    assert "order by" in plan.lower()
    for internal in ("parquet", "md5", "stored", "fondaco", "memory", " row"):
        assert internal not in plan.lower()


def test_allowed_macros_use_only_what_is_allowed():
    with duckdb.connect() as connection:
        macros = connection.execute(
            "SELECT function_name, macro_definition FROM duckdb_functions() WHERE function_type = 'macro'"
        ).fetchall()
        bodies = [body for name, body in macros if name in guard.ALLOWED["macros"]]
        assert len(bodies) >= len(guard.ALLOWED["macros"])
        for body in bodies:
            assert not guard.inspect(parse(connection, f"SELECT {body}").root).tables


def test_allowed_functions_exist_and_have_no_side_effects():
    known = duckdb.sql("SELECT lower(function_name), function_type, stability FROM duckdb_functions()")
    functions = known.fetchall()
    allowed = set().union(*(guard.ALLOWED[kind] for kind in ("scalars", "aggregates", "windows", "macros")))
    assert allowed - {name for name, _, _ in functions} == {"unlist"}
    assert {name for name, kind, _ in functions if kind == "macro"} & allowed == guard.ALLOWED["macros"]
    volatile = {name for name, _, stability in functions if stability == "VOLATILE"}
    assert volatile & allowed == {"error", "gen_random_uuid", "random", "uuid", "uuidv4", "uuidv7"}


@pytest.fixture
def database(tmp_path) -> Iterator[Database]:
    reading, writing = os.pipe()
    database = Database(tmp_path, writing, ranges_fd=-1)
    database.lock(LIMITS)
    yield database
    os.close(reading)
    os.close(writing)


@pytest.mark.parametrize(
    "sql",
    [
        "FROM read_text('CANARY/secret.csv')",
        "FROM 'CANARY/secret.parquet'",
        "FROM read_text('LINKS/../../CANARY_NAME/secret.csv')",
        "FROM glob('CANARY/*')",
        "COPY (SELECT 1) TO 'CANARY/written.csv'",
        "ATTACH 'CANARY/written.db'",
        "LOAD 'CANARY/secret.duckdb_extension'",
        "SET enable_external_access = true",
        "SET allowed_directories = ['CANARY']",
        "SET memory_limit = '100GB'",
        "RESET lock_configuration",
    ],
)
def test_locked_database_refuses_without_the_guard(database, canary, sql):
    with database.connection() as connection:
        link = database.admit(str(canary / "secret.parquet"))
        assert connection.execute(f"FROM '{link}'").fetchall() == [("tweet",)]
        sql = sql.replace("LINKS", str(Path(link).parent)).replace("CANARY_NAME", canary.name)
        with pytest.raises(duckdb.Error, match=r"disabled|locked"):
            connection.execute(sql.replace("CANARY", str(canary))).fetchall()


def test_nothing_carries_over_to_the_next_query(database, canary):
    with database.connection() as connection:
        link = database.admit(str(canary / "secret.parquet"))
        connection.execute(f"CREATE TABLE kept AS FROM '{link}'; CREATE TEMP VIEW seen AS FROM kept").fetchall()
    for name in ("kept", "seen", f"'{link}'"):
        with database.connection() as connection, pytest.raises(duckdb.Error):
            connection.execute(f"FROM {name}").fetchall()


def test_trusted_sql_is_inside_the_wall_too_and_its_errors_stay_private(engine, canary):
    engine.tables["u"] = Relation((), (), select=f"FROM read_csv('{canary}/secret.csv')")
    with pytest.raises(WorkerFailed) as raised:
        engine.rows("FROM u")
    assert "secret" not in str(raised.value)


@pytest.mark.skipif(sys.platform != "linux" or ctypes.CDLL(None).syscall(444, None, 0, 1) < 3, reason="needs Landlock")
def test_worker_cannot_overwrite_a_file_that_it_may_read(tmp_path):
    table = tmp_path / "table.parquet"
    table.write_text("rows")
    script = """if True:
        import os, pathlib, sys
        from fondaco.engine.worker import sandbox
        folder, table = map(pathlib.Path, sys.argv[1:])
        sandbox.enter(folder)
        from fondaco.engine.worker.database import Database
        database = Database(folder, os.pipe()[1], ranges_fd=-1)
        with database.connection() as connection:
            link = database.admit(str(table))
            connection.execute(f"COPY (SELECT 1) TO '{link}' (USE_TMP_FILE false)").fetchall()
    """
    attempt = subprocess.run([sys.executable, "-c", script, tmp_path, table], capture_output=True, text=True)
    assert "Permission denied" in attempt.stderr
    assert table.read_text() == "rows"
