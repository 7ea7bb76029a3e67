"""Tables, views and transactions."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from fondaco.tables.schema import tables
from tests.harness import eventually, refused
from tests.stored import stock_table


@pytest.fixture
def stock(owner):
    owner.sql("CREATE TABLE s.stock (id INT NOT NULL, name TEXT, n INT DEFAULT 1 + 1)")
    owner.sql(
        "INSERT INTO s.stock VALUES (1, 'a', 10), (2, 'b', DEFAULT); INSERT INTO s.stock (name, id) VALUES ('c', 3)"
    )
    return lambda: owner.sql("FROM s.stock ORDER BY id")


def delta_of(node, name):
    with node.platform.store.read() as db:
        table_id = db.scalar(select(tables.c.id).where(tables.c.name == name, tables.c.dropped_at.is_(None)))
    return stock_table(node.platform.delta.storage.location(f"{table_id}/rows"))


def test_insert_update_delete_and_truncate(owner, stock):
    assert stock() == [[1, "a", 10], [2, "b", 2], [3, "c", 2]]
    assert owner.sql("UPDATE s.stock SET n = n + ?, name = upper(name) WHERE id > ?", [5, 1]) == [[2]]
    assert owner.sql("DELETE FROM s.stock x USING (VALUES (2), (2)) v(id) WHERE x.id = v.id") == [[1]]
    assert owner.sql("INSERT INTO s.stock BY NAME SELECT 'd' AS name, 4 AS id") == [[1]]
    assert stock() == [[1, "a", 10], [3, "C", 7], [4, "d", 2]]
    assert owner.sql("TRUNCATE s.stock") == [[3]]
    assert stock() == []


@pytest.mark.parametrize("odd", ["1.5", "1e0", "DEFAULT"])
def test_a_long_list_of_values_gives_what_a_short_one_does(owner, odd):
    row = f"({odd}, -2.5, 0.1, 'it''s \\ \"é\"', '2020-01-02'::date, TRUE, NULL, '[1, 2]', '{{\"a\": 1.0}}')"
    for table, count in (("short", 1), ("long", 50)):
        columns = "a INT DEFAULT 7, b INT, c DOUBLE, d TEXT, e DATE, f BOOLEAN, g TEXT, h INT[], i JSON"
        assert owner.sql(f"CREATE TABLE {table} ({columns}); INSERT INTO {table} VALUES {','.join([row] * count)}") == [
            [count]
        ]
    assert owner.sql("SELECT DISTINCT * FROM long") == owner.sql("FROM short")


def test_merge(owner, stock):
    merge = """
        MERGE INTO s.stock t USING (VALUES (1, 'x'), (2, NULL), ({}, 'new')) AS v(id, name) ON t.id = v.id
        WHEN MATCHED AND v.name IS NULL THEN DELETE
        WHEN MATCHED THEN UPDATE SET name = CASE WHEN true THEN v.name END
        WHEN NOT MATCHED THEN INSERT (id, name) VALUES (id, name)
        WHEN NOT MATCHED BY SOURCE THEN UPDATE SET n = 0"""
    with refused("twice"):
        owner.sql(merge.format(1))
    assert owner.sql(merge.format(9)) == [[4]]
    assert stock() == [[1, "x", 10], [3, "c", 0], [9, "new", 2]]


def test_alter_and_any_delta_reader_agrees(node, owner, stock):
    for change in (
        "ADD COLUMN seen TIMESTAMP",
        "ADD COLUMN fresh BOOLEAN DEFAULT true",
        "RENAME name TO label",
        "DROP COLUMN n",
        "ADD COLUMN n INT",
        "ALTER id TYPE VARCHAR USING 'no' || id",
    ):
        owner.sql(f"ALTER TABLE s.stock {change}")
        stored = delta_of(node, f"{owner.tenant}.s.stock").to_pyarrow_table().sort_by("id")
        assert [list(row.values()) for row in stored.to_pylist()] == stock(), change
    assert stock()[0] == ["no1", "a", None, True, None]
    assert stored.column_names == ["id", "label", "seen", "fresh", "n"]


def test_every_type_comes_back_as_it_went_in(owner):
    values = """1::TINYINT a, 2::UBIGINT b, sum(3) c, 0.1::FLOAT d, 1.50 e, 'x'::BLOB f, DATE '2020-01-02' g,
        TIME '01:02:03' h, TIMESTAMP_NS '2020-01-01 00:00:00.123456789' i, TIMESTAMPTZ '2020-01-01 00:00+02' j,
        INTERVAL '-1 month 3 microsecond' k, '{"a": 1.10}'::JSON l, '00000000-0000-0000-0000-000000000001'::UUID m,
        [[1, NULL]] n, {'a b': ['{}'::JSON]} o, MAP {'k': INTERVAL 1 DAY} p, [1, 2]::INT[2] q,
        'b'::ENUM('a', 'b') r, 100::BIGNUM s, 5 AS file_index"""
    owner.sql(f"CREATE TABLE s.kinds AS SELECT {values}")
    owner.sql("UPDATE s.kinds SET a = a")
    assert owner.call("POST", "/sql", {"sql": "FROM s.kinds"}) == owner.call(
        "POST", "/sql", {"sql": f"SELECT {values}"}
    )


@pytest.mark.parametrize(
    ("sql", "error"),
    [
        ("CREATE TABLE s.t (id INT PRIMARY KEY)", "PRIMARY KEY is not supported"),
        ("CREATE TABLE s.t (id INT DEFAULT (SELECT max(id) FROM s.stock))", "may not read a table"),
        ("CREATE TABLE s.t AS SELECT 1::VARIANT v", "cannot hold"),
        ("CREATE TABLE s.t AS FROM read_csv('x')", "sql_not_allowed"),
        ("CREATE TABLE s.stock (id INT)", "name_taken"),
        ("CREATE INDEX i ON s.stock (id)", "INDEX is not supported"),
        ("CREATE TEMP TABLE t (id INT)", "ends with its request"),
        ("CREATE TABLE pg_temp_x.t (id INT)", "table_not_found"),
        ("INSERT INTO s.stock (name) VALUES ('x')", "NOT NULL"),
        ("INSERT INTO s.stock VALUES (1)", "3 columns are given 1"),
        ("INSERT INTO s.stock VALUES (1, 'a', 1) ON CONFLICT DO NOTHING", "use MERGE"),
        ("UPDATE s.stock SET n = name", "Conversion"),
        ("UPDATE s.stock SET n = 1) UNION (SELECT 1", "not balanced"),
        ("DELETE FROM s.stock RETURNING id", "RETURNING is not supported"),
        ("WITH stock AS (SELECT 0 AS __fondaco_row) DELETE FROM stock WHERE true", "table_not_found"),
        ("DELETE FROM sales.orders", "is a stream"),
        ("CREATE TABLE sales.orders__x (id INT)", "name_taken"),
        ("BEGIN", "ends with its request"),
        ("BEGIN ISOLATION LEVEL SERIALIZABLE; COMMIT", "READ COMMITTED"),
        ("BEGIN READ ONLY; TRUNCATE s.stock; COMMIT", "read_only"),
        ("DELETE FROM s.stock; SELECT 1 / 'x'", "invalid_sql"),
        ("GRANT INSERT ON s.stock TO admin", "one privilege"),
    ],
)
def test_what_cannot_be_honoured_is_refused_and_changes_nothing(owner, orders, stock, sql, error):
    before = stock()
    with refused(error):
        owner.sql(sql)
    assert stock() == before


def test_rollback_undoes_everything_and_a_transaction_sees_its_own(owner, stock):
    work = """BEGIN; DELETE FROM s.stock WHERE id = 1; CREATE TABLE s.next AS FROM s.stock; DROP TABLE s.stock;
        ALTER TABLE s.next RENAME TO stock; SAVEPOINT a; TRUNCATE s.stock; ROLLBACK TO a;
        SELECT count(*) FROM s.stock; """
    assert owner.sql(work + "ROLLBACK") == [[2]]
    assert len(stock()) == 3
    assert owner.sql(work + "COMMIT") == [[2]]
    assert len(stock()) == 2


def test_a_reader_sees_a_swap_and_a_reload_whole(owner):
    owner.sql("CREATE TABLE s.a AS SELECT 1 n; CREATE TABLE s.b AS SELECT 2 n")
    swap = "ALTER TABLE s.a RENAME TO c; ALTER TABLE s.b RENAME TO a; ALTER TABLE s.c RENAME TO b"
    reload = "CREATE TEMP TABLE held AS FROM s.a; DELETE FROM s.a; INSERT INTO s.a FROM held"
    with ThreadPoolExecutor(1) as background:
        writing = background.submit(lambda: [owner.sql(sql) for sql in (swap, reload) * 5])
        while not writing.done():
            assert owner.sql("SELECT a.n + b.n FROM s.a, s.b") == [[3]]
        writing.result()


def test_concurrent_writers_lose_no_update(owner, stock):
    with ThreadPoolExecutor(6) as writers:
        list(
            writers.map(
                owner.sql, ["UPDATE s.stock SET n = n + 1 WHERE id = 1", "INSERT INTO s.stock (id) VALUES (7)"] * 9
            )
        )
    assert owner.sql("SELECT max(n), count(*) FROM s.stock") == [[19, 12]]


def test_a_version_that_was_never_published_does_not_count(node, owner, stock):
    delta_of(node, f"{owner.tenant}.s.stock").delete()
    assert len(stock()) == 3
    owner.sql("INSERT INTO s.stock (id) VALUES (4)")
    assert len(stock()) == len(delta_of(node, f"{owner.tenant}.s.stock").to_pyarrow_table()) == 4


def test_time_travel_and_restore(owner, stock):
    before, moment = stock(), owner.column("SELECT now()::VARCHAR")[0]
    owner.sql("CREATE OR REPLACE TABLE s.stock AS SELECT 9 AS id")
    assert owner.sql("FROM s.stock AT (VERSION => 1) ORDER BY id") == before
    owner.sql(f"RESTORE TABLE s.stock TO TIMESTAMP '{moment}'")
    assert stock() == before
    owner.sql("RESTORE s.stock TO VERSION 2")
    assert stock() == [[9]]
    with refused("history_unavailable"):
        owner.sql("RESTORE s.stock TO VERSION 99")


def test_a_view_binds_by_name_and_keeps_its_columns(owner, stock):
    owner.sql(
        "CREATE VIEW big (key) AS SELECT * FROM s.stock WHERE n > 5; CREATE VIEW s.top AS SELECT key, name FROM big"
    )
    owner.sql("CREATE OR REPLACE TABLE s.stock AS SELECT 5 id, 'new' extra, 'e' AS name, 6 n")
    assert owner.sql("FROM public.big") == [[5, "e", 6]]
    assert owner.sql("SELECT count(*), min(name) FROM s.top") == [[1, "e"]]
    owner.sql("ALTER TABLE s.stock DROP name")
    with refused("no longer fits.*name"):
        owner.sql("FROM s.top")
    with refused("reads itself"):
        owner.sql("ALTER TABLE s.stock ADD name TEXT; CREATE OR REPLACE VIEW big AS FROM s.top; FROM big")


def test_grants_stay_on_the_name_through_a_rebuild_by_another_member(owner, stock):
    reader, colleague = owner.new_account("reader"), owner.new_user("colleague")
    owner.call("POST", "/groups", {"name": "team"})
    owner.call("PUT", f"/groups/{owner.tenant}/team/members/{colleague.name}", {})
    owner.sql("ALTER TABLE s.stock OWNER TO team; GRANT SELECT (id) ON s.stock TO reader")
    colleague.sql(
        "CREATE TABLE s.new AS SELECT 8 id, 0 n; ALTER TABLE s.stock RENAME TO old; ALTER TABLE s.new RENAME TO stock"
    )
    assert reader.sql("FROM s.stock") == [[8]]
    with refused("access_denied"):
        reader.sql("DELETE FROM s.stock")
    owner.sql("REVOKE SELECT ON s.stock FROM reader")
    with refused("table_not_found"):
        reader.sql("FROM s.stock")


def test_schemas(owner, stranger, stock):
    owner.sql(
        "CREATE SCHEMA empty; CREATE SCHEMA IF NOT EXISTS empty; COMMENT ON SCHEMA empty IS 'x'; DROP SCHEMA empty"
    )
    with refused("has tables"):
        owner.sql("DROP SCHEMA s")
    with refused("access_denied"):
        stranger.sql(f"DROP SCHEMA {owner.tenant}.s CASCADE")
    owner.sql("DROP SCHEMA s CASCADE")
    with refused("table_not_found"):
        stock()
    owner.call("POST", "/dropped-tables/s.stock/restore")
    assert len(stock()) == 3


def test_upkeep_merges_files_in_the_order_of_the_clustering_key(start_node):
    node = start_node(tables={"upkeep_seconds": 0.05})
    node.operator.sql("CREATE TABLE t (k INT, v INT) CLUSTER BY (k)")
    for v in range(4):
        node.operator.sql(f"INSERT INTO t SELECT hash(range + {v}) % 100, {v} FROM range(50)")
    keys = eventually(
        lambda: len((delta := delta_of(node, "main.public.t")).file_uris()) == 1 and delta
    ).to_pyarrow_table()["k"]
    assert keys.to_pylist() == sorted(keys.to_pylist())
    assert node.operator.sql("SELECT count(*) FROM t AT (VERSION => 2)") == [[100]]
    assert node.operator.sql("SELECT count(*) FROM t") == [[200]]
