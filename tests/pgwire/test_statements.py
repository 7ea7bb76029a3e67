"""Queries, writes, transactions and errors, through real drivers."""

import asyncio
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import asyncpg
import psycopg
import pytest
from psycopg.pq import TransactionStatus

from tests.pgwire.clients import fails, one, psql, with_asyncpg
from tests.stored import stored


@pytest.fixture(scope="module", autouse=True)
def items(user):
    user.sql("CREATE TABLE items (id INTEGER NOT NULL, name TEXT, day DATE, price DECIMAL(9, 2), seen TIMESTAMPTZ)")
    user.sql("INSERT INTO items VALUES (1, 'a', '2030-01-01', 1.01, now())")


def test_each_command_has_its_tag(user):
    script = "CREATE TABLE tags AS SELECT 1 AS a; INSERT INTO tags VALUES (2), (3); UPDATE tags SET a = 0 WHERE a > 1"
    assert psql(user, script, "DELETE FROM tags", ";", "DROP TABLE tags", "COMMIT").splitlines() == [
        *("SELECT 1", "INSERT 0 2", "UPDATE 2", "DELETE 3", "DROP TABLE", "COMMIT"),
        "WARNING:  There is no transaction in progress.",
    ]


def test_errors_have_their_sqlstates(pg, stranger):
    stranger.sql("CREATE TABLE secret (a INTEGER)")
    for sql, sqlstate in {
        "SELEC 1": "42601",
        "SELECT 'open": "42601",
        "FROM nowhere": "42P01",
        f"FROM {stranger.tenant}.public.secret": "42P01",
        "SELECT nothing FROM items": "42703",
        "INSERT INTO items (nothing) VALUES (1)": "42703",
        "SELECT no_such_function(1)": "42883",
        "SELECT name, count(*) FROM items": "42803",
        "SELECT 'x'::INTEGER": "22P02",
        "SELECT 300::TINYINT": "22003",
        "INSERT INTO items (name) VALUES ('x')": "23502",
        "CREATE TABLE items (a INTEGER)": "42P07",
        "CREATE SCHEMA twice; CREATE SCHEMA twice": "42P06",
        "DROP SCHEMA nowhere": "3F000",
        "DROP VIEW items": "42809",
        "SAVEPOINT a": "25P01",
        "BEGIN; ROLLBACK TO a": "3B001",
        "BEGIN READ ONLY; DELETE FROM items": "25006",
        "BEGIN ISOLATION LEVEL SERIALIZABLE": "0A000",
        "FROM read_csv('x.csv')": "0A000",
        "COPY items FROM STDIN": "0A000",
        "LISTEN news": "0A000",
        "SELECT $1": "42P02",
    }.items():
        with pytest.raises(psycopg.Error) as caught:
            pg.execute(sql)
        assert (sql, caught.value.sqlstate) == (sql, sqlstate), caught.value
        pg.rollback()


def test_an_error_after_many_rows_leaves_the_connection_usable(pg):
    with fails("22023", "late"):
        pg.execute("SELECT CASE WHEN range < 400000 THEN range ELSE error('late') END FROM range(500000)")
    assert one(pg, "SELECT 1") == 1


def test_a_failed_transaction_takes_nothing_until_rollback(user, pg):
    pg.execute("CREATE TABLE moves (a INTEGER)")
    pg.execute("BEGIN; INSERT INTO moves VALUES (1); SAVEPOINT s")
    assert user.sql("FROM moves") == []
    with fails("42703"):
        pg.execute("SELECT nothing")
    assert pg.info.transaction_status == TransactionStatus.INERROR
    for sql in ("SELECT 1", "SET application_name = 'x'", "SHOW timezone"):
        with fails("25P02"):
            pg.execute(sql)
    pg.execute("ROLLBACK TO s; COMMIT")
    with fails("42703"):
        pg.execute("INSERT INTO moves VALUES (2); SELECT nothing")
    assert user.sql("FROM moves") == [[1]]


def test_parameters_take_their_types_from_their_places(user):
    expected = {
        "FROM items WHERE id = $1 AND $2 < day AND name LIKE $3 LIMIT $4 OFFSET $5": "int4 date text int8 int8",
        "FROM items i WHERE i.price BETWEEN $1 AND $2 AND id IN ($3, $4) AND $5": "numeric numeric int4 int4 bool",
        "FROM items WHERE id = ANY($1) AND day IN $2 AND contains($3, name)": "int4[] date[] text",
        "FROM items WHERE ($1 IS NULL OR seen > $1) AND seen > now() - $2": "timestamptz interval",
        "SELECT $1, $2::SMALLINT, lower($3), substr('a', $4), 1 + $5, sqrt($6)": "text int2 text int8 int4 float8",
        "SELECT name FROM items GROUP BY name HAVING count(*) > $1 AND name <> 'é' AND max(day) > $2": "int8 date",
        "WITH a AS (FROM items) FROM a WHERE EXISTS (FROM items b WHERE a.day = $1)": "date",
        "INSERT INTO items (day, id) VALUES ($1, $2), ($3, $4)": "date int4 date int4",
        "UPDATE items SET price = price * $1, day = $2 WHERE id = $3": "numeric date int4",
        "DELETE FROM items WHERE coalesce(day, $1) < $2": "date date",
        "INSERT INTO items (day, id, name) SELECT $1, $2, 'x' WHERE $3 > 1.5": "date int4 numeric",
        "SELECT date_trunc('day', $1), $2::INT[][]": "timestamptz int4[]",
        "FROM items WHERE (id, day) > ($1, $2)": "int4 date",
        "SELECT * FROM range($1)": "int8",
    }

    async def work(connection):
        prepared = {sql: await connection.prepare(sql) for sql in expected}
        return {sql: " ".join(kind.name for kind in each.get_parameters()) for sql, each in prepared.items()}

    assert with_asyncpg(user, work) == expected


def test_a_value_is_not_rounded_to_the_column_that_it_is_compared_with(user):
    assert with_asyncpg(user, lambda c: c.fetchval("SELECT count(*) FROM items WHERE price > $1", 1.006)) == 1


def test_described_columns_are_those_that_arrive(user):
    sql = """SELECT length($1), $2::NUMERIC, abs($3), $4::INTEGER + 1, $5 || 'b', unnest($6::INTEGER[]), $7::DATE + 1,
        $8::INTEGER[] || [2], date_trunc('year', $9::TIMESTAMPTZ), $10::NUMERIC * 2"""
    given = ["abc", Decimal("0.12345"), -1.5, 1, "a", [7], date(2030, 1, 1), [1], datetime(2030, 5, 5, tzinfo=UTC), 2]
    expected = (3, Decimal("0.12345"), 1.5, 2, "ab", 7, date(2030, 1, 2), [1, 2], datetime(2030, 1, 1, tzinfo=UTC), 4)

    async def work(connection):
        return await connection.fetchrow(sql, *given), await connection.fetchrow(sql, *[None] * 5, [7], *[None] * 4)

    values, nulls = with_asyncpg(user, work)
    assert (tuple(values), nulls[0]) == (expected, None)


def test_executemany_writes_few_files_and_all_rows(node, user, pg):
    pg.execute("CREATE TABLE many (n BIGINT NOT NULL, day DATE, note TEXT DEFAULT 'none')")
    before = len(stored(node, "*.parquet"))
    rows = [(n * 100, date(2030, 1, 1) if n % 2 else None) for n in range(1000)]
    with pg.cursor() as cursor:
        cursor.executemany("INSERT INTO many (n, day) VALUES (%s, %s)", rows)
        assert cursor.rowcount == 1000
        with fails("23502"):
            cursor.executemany("INSERT INTO many (n) VALUES (%s)", [(1,), (None,), (2,)])
    with_asyncpg(user, lambda c: c.executemany("INSERT INTO many (n, day) VALUES ($1, $2)", rows))
    assert pg.execute("SELECT n, day FROM many WHERE note = 'none' ORDER BY n").fetchall() == sorted(
        rows * 2, key=lambda row: row[0]
    )
    assert len(stored(node, "*.parquet")) - before < 20


def test_inserts_that_read_see_the_rows_before_them(pg):
    pg.execute("CREATE TABLE counted (n BIGINT)")
    pg.cursor().executemany("INSERT INTO counted VALUES ((SELECT count(*) + %s FROM counted))", [(0,)] * 3)
    assert one(pg, "SELECT list(n ORDER BY n) FROM counted") == [0, 1, 2]


def test_a_prepared_statement_follows_a_changed_table(user):
    async def work(connection):
        await connection.execute("CREATE TABLE shifting AS SELECT 1 AS a")
        first = await connection.fetchval("FROM shifting")
        await connection.execute("CREATE OR REPLACE TABLE shifting AS SELECT 'x' AS a")
        return first, await connection.fetchval("FROM shifting")

    assert with_asyncpg(user, work) == (1, "x")


def test_a_pool_resets_its_connections(user):
    async def work():
        async with asyncpg.create_pool(user.dsn, min_size=1, max_size=1) as pool:
            await pool.execute("SET search_path = other")
            return await pool.fetchval("SHOW search_path")

    assert asyncio.run(work()) == "public"


def test_masks_hold_in_every_format_and_a_write_of_them_warns(owner):
    stream = owner.stream("sales.people", masks=[{"path": "email", "unmasked_for": [owner.name]}])
    owner.send(stream, [{"email": "canary@example.com"}])
    reader = owner.new_account("reader")
    owner.grant(stream, reader.name)
    seen = psql(
        reader,
        "FROM sales.people",
        "COPY sales.people__raw TO STDOUT",
        "BEGIN; DECLARE c CURSOR FOR FROM sales.people; FETCH ALL c; COMMIT",
        "CREATE TEMP TABLE mine AS SELECT email FROM sales.people",
        "SELECT email::INTEGER FROM sales.people",
    )
    assert "canary" not in seen
    assert "FETCH" not in seen
    assert "WARNING" in seen
    assert "canary" not in with_asyncpg(reader, lambda c: c.fetchval("SELECT email FROM sales.people"))
    assert "canary" in psql(owner, "FROM sales.people")
    with psycopg.connect(reader.dsn) as connection, fails("42501"):
        owner.sql("CREATE TABLE sales.mine (a INTEGER); GRANT SELECT ON sales.mine TO reader")
        connection.execute("DELETE FROM sales.mine")


def test_a_parameter_chooses_a_version_or_a_moment(user, pg):
    pg.execute("CREATE TABLE past AS SELECT 1 AS a")
    pg.execute("UPDATE past SET a = 2")

    async def work(connection):
        return [
            await connection.fetchval("SELECT a + $1 FROM past AT (VERSION => $2)", 10, 0),
            await connection.fetchval("FROM past AT (TIMESTAMP => $1)", datetime.now(UTC)),
            await connection.fetchval("FROM past AT (TIMESTAMP => now() - $1)", timedelta(0)),
        ]

    assert with_asyncpg(user, work) == [11, 2, 2]
    with pg.transaction(), pg.cursor("first") as cursor:
        assert cursor.execute("FROM past AT (VERSION => %s)", [0]).fetchall() == [(1,)]


def test_a_writer_that_gives_up_waiting_writes_nothing(user, pg):
    pg.execute("CREATE TABLE counter AS SELECT 0 AS n")
    with psycopg.connect(user.dsn) as first:
        first.execute("UPDATE counter SET n = n + 1")
        assert one(pg, "FROM counter") == 0
        with fails("57014"):
            pg.execute("SET statement_timeout = 200; UPDATE counter SET n = n + 100")
    pg.execute("UPDATE counter SET n = n + 10")
    assert one(pg, "FROM counter") == 11


def test_a_revoked_grant_stops_a_prepared_statement(user, pg):
    reader = user.new_user("revoked")
    pg.execute("CREATE TABLE lent AS SELECT 1 AS a; GRANT SELECT ON lent TO revoked")
    with psycopg.connect(reader.dsn) as connection:
        assert one(connection, "FROM lent", prepare=True) == 1
        pg.execute("REVOKE SELECT ON lent FROM revoked")
        with fails("42P01"):
            connection.execute("FROM lent", prepare=True)


def test_a_rebuild_ends_only_those_of_dbts_grants_that_it_does_not_make_again(user):
    readers = {name: user.new_user(name) for name in ("kept", "removed", "by_hand")}
    swap = "CREATE TABLE next AS SELECT 1 AS a; DROP TABLE IF EXISTS model; ALTER TABLE next RENAME TO model;"

    def holders():
        return sorted(name for name, reader in readers.items() if "model" in str(reader.sql("SHOW TABLES")))

    with psycopg.connect(user.dsn, application_name="dbt", autocommit=True) as dbt:
        dbt.execute(f"{swap} GRANT SELECT ON model TO kept, removed, by_hand")
        user.sql("GRANT SELECT ON model TO by_hand")
        dbt.execute(f"BEGIN; {swap} ROLLBACK")
        assert holders() == ["by_hand", "kept", "removed"]
        dbt.execute(f"{swap} GRANT SELECT ON model TO kept, by_hand")
        assert holders() == ["by_hand", "kept"]
        dbt.execute(swap)
        assert holders() == ["by_hand"]
