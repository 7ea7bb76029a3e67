"""What the graph holds, for an owner who sees all of it."""

from contextlib import suppress

import pytest

from fondaco import Client
from fondaco.client.errors import FondacoError
from fondaco.tables import catalog
from fondaco.tables.names import TableName
from tests.harness import refused
from tests.lineage.reading import consumers, dependents, edges, lineage, shop

CHAIN = {
    "stream:sales.orders -derived-> table:m.clean",
    "table:m.clean -view-> view:m.big",
    "view:m.big -view-> view:m.mail",
}


def test_tables_are_followed_both_ways_from_their_sources_to_other_tenants(owner, stranger):
    shop(owner)
    owner.call("PUT", "/streams/sales.orders", {"kafka": {"cluster": "c", "topic": "shop"}})
    owner.call("PUT", "/streams/sales.orders", {"follow": {"location": "drop", "prefix": "in/"}})
    owner.call("PUT", "/streams/sales.orders/hooks/pay", {})
    owner.grant("m.*", stranger.name)
    fed = {
        f"{each} -feeds-> stream:sales.orders" for each in ("topic:c/shop", "folder:drop/in", "hook:sales.orders/pay")
    }
    assert edges(owner, "upstream", "m.mail") == CHAIN | fed
    shared = {f"{each} -granted-> tenant:{stranger.tenant}" for each in ("table:m.clean", "view:m.big", "view:m.mail")}
    assert edges(owner, "downstream", "sales.orders") == CHAIN | shared
    assert [lineage(owner).downstream("sales.orders", **each).cut_by for each in ({}, {"depth": 2}, {"limit": 2})] == [
        [],
        ["depth"],
        ["limit"],
    ]
    assert len(lineage(owner).downstream("sales.orders", limit=2).nodes) == 2


def test_columns_are_followed_from_json_paths_through_nested_views(owner):
    shop(owner)
    chain = {
        "path:sales.orders:customer.email -typed-> column:sales.orders.customer_email",
        "column:sales.orders.customer_email -derived-> column:m.clean.email",
        "column:m.clean.email -view-> column:m.big.email",
        "column:m.big.email -view-> column:m.mail.address",
    }
    assert edges(owner, "upstream", "m.mail", level="column") == chain
    assert edges(owner, "downstream", "sales.orders", column="Customer_Email") == chain
    assert chain < edges(owner, "downstream", "sales.orders", level="column")
    owner.sql("CREATE TABLE m.raw AS SELECT payload->>'$.items[0].sku' AS first FROM sales.orders__raw")
    owner.sql("CREATE TABLE m.skus AS SELECT sku FROM sales.orders__items")
    assert dependents(owner, "sales.orders", path="items[].sku") == dependents(owner, "sales.orders__items")
    assert dependents(owner, "sales.orders__items") == {
        "sales.orders__items": ["sku"],
        "m.raw": ["first"],
        "m.skus": ["sku"],
    }
    assert "column:m.raw.first" in str(edges(owner, "downstream", "sales.orders", path="items"))
    assert len(edges(owner, "downstream", "sales.orders", path="customer")) > len(chain)


def test_impact_of_a_column_names_only_what_needs_it_and_who_reads_that(owner):
    shop(owner)
    mailer, counter = owner.new_account("mailer"), owner.new_account("counter")
    for each in (mailer, counter):
        owner.grant("m.*", each.name)
    mailer.http.headers["User-Agent"] = "postbox"
    mailer.sql("FROM m.mail")
    counter.sql("SELECT sum(amount) FROM m.clean")
    assert dependents(owner, "sales.orders", path="customer.email") == {
        "sales.orders": ["customer_email"],
        "m.clean": ["email"],
        "m.big": ["email"],
        "m.mail": ["address"],
    }
    assert consumers(owner, "sales.orders", path="customer.email") == {owner.name, mailer.name}
    assert consumers(owner, "m.clean", "application", column="email") == {"postbox"}
    # The view filters by it.
    assert set(dependents(owner, "m.clean", column="amount")) == {"m.big", "m.mail"}
    assert consumers(owner, "m.clean", column="amount") == {mailer.name, counter.name}
    assert consumers(owner, "sales.orders", path="customer.city") == set()
    assert all(each.last_used_at for each in lineage(owner).impact("m.clean").dependents)
    assert "view:m.mail -read-> user:mailer" in edges(owner, "downstream", "m.clean", usage=True)


def test_a_path_is_followed_through_a_copy_of_what_holds_it(owner):
    shop(owner)
    owner.sql(
        """CREATE TABLE j.copy AS SELECT payload AS doc FROM sales.orders__raw;
        CREATE TABLE j.parts AS SELECT doc->>'$.customer.city' AS city, doc->>'$.id' AS id FROM j.copy"""
    )
    assert dependents(owner, "sales.orders", path="customer.city")["j.parts"] == ["city"]


@pytest.mark.parametrize("looks_between", [False, True])
def test_a_dropped_table_is_bridged(owner, node, looks_between):
    owner.sql(
        """CREATE TABLE s (a INT, name TEXT); CREATE TABLE f (k INT);
        CREATE TABLE tmp AS SELECT q.* FROM (SELECT a FROM s WHERE a IN (FROM f)) q; CREATE TABLE t AS FROM tmp"""
    )
    before = node.clock.now()
    if looks_between:
        assert edges(owner, "upstream", "t", depth=1) == {"table:public.tmp -derived-> table:public.t"}
    owner.sql("DROP TABLE tmp")
    assert edges(owner, "upstream", "t", column="a") == {"column:public.s.a -derived-> column:public.t.a"}
    assert edges(owner, "upstream", "t") == {f"table:public.{each} -derived-> table:public.t" for each in "sf"}
    past = lineage(owner).upstream("t", until=before, usage=False)
    assert [(each.name.rpartition(".")[2], each.dropped) for each in past.nodes if each.depth == 1] == [("tmp", True)]


def test_an_insert_is_followed_by_position(owner):
    owner.sql(
        """CREATE TABLE s (id TEXT, name TEXT); CREATE TABLE t (id TEXT, name TEXT); INSERT INTO s VALUES ('a', 'b');
        INSERT INTO t(id) WITH c AS (SELECT name FROM s) SELECT name FROM c"""
    )
    assert edges(owner, "upstream", "t", level="column") == {"column:public.s.name -derived-> column:public.t.id"}


@pytest.mark.parametrize("looks_between", [False, True])
def test_building_under_another_name_and_swapping_leaves_no_litter(owner, looks_between):
    owner.sql("CREATE TABLE a AS SELECT 1 AS x; CREATE TABLE b AS SELECT 2 AS x")
    owner.sql("CREATE TABLE m__dbt_tmp AS FROM a; ALTER TABLE m__dbt_tmp RENAME TO m")
    owner.sql("CREATE VIEW v AS FROM m; CREATE TABLE child AS FROM m")
    for source in "ab":
        for step in (
            f"CREATE TABLE m__dbt_tmp AS FROM {source}",
            "ALTER TABLE m RENAME TO m__dbt_backup",
            "ALTER TABLE m__dbt_tmp RENAME TO m",
            "DROP TABLE m__dbt_backup",
        ):
            owner.sql(step)
            if looks_between:
                edges(owner, "downstream", "a")
    onward = {"table:public.m -view-> view:public.v", "table:public.m -derived-> table:public.child"}
    assert edges(owner, "downstream", "a") == set()
    assert edges(owner, "downstream", "b") == {"table:public.b -derived-> table:public.m", *onward}
    assert edges(owner, "downstream", "a", since="2020-01-01") == {"table:public.a -derived-> table:public.m", *onward}
    assert "table:public.m -read-> user:admin" in edges(owner, "downstream", "m", usage=True)
    assert "user:admin -wrote-> table:public.m" in edges(owner, "upstream", "m", usage=True)


def test_a_renamed_table_keeps_what_was_made_from_it(owner):
    owner.sql("CREATE TABLE s (a INT); CREATE TABLE t AS FROM s")
    assert dependents(owner, "s") == {"public.t": ["a"]}
    owner.sql("ALTER TABLE s RENAME TO r; ALTER TABLE t RENAME TO u")
    assert dependents(owner, "r") == {"public.u": ["a"]}


def test_a_renamed_column_keeps_what_was_made_from_it(owner):
    owner.sql("CREATE TABLE s (a INT, z INT); CREATE TABLE t AS FROM s; CREATE TABLE u AS FROM t")
    owner.sql("ALTER TABLE s RENAME a TO b; ALTER TABLE t RENAME a TO c")
    assert dependents(owner, "s", column="b") == {"public.t": ["c"], "public.u": ["a"]}
    with refused("not_found"):
        owner.call("GET", "/lineage/s/impact?column=a")


def test_tasks_are_linked_by_what_they_did_and_by_what_sets_them_off(owner):
    owner.sql("CREATE TABLE s AS SELECT 1 AS a; CREATE TABLE t (a INT); CREATE TABLE signal (a INT)")
    owner.call("PUT", "/tasks/fill", {"sql": "INSERT INTO t FROM s", "on_change": ["public.signal"]})
    owner.call("PUT", "/tasks/tell", {"sql": "SELECT 1", "after": ["fill"]})
    number = owner.call("POST", "/tasks/fill/runs")["number"]
    assert owner.call("GET", f"/tasks/fill/runs/{number}?wait_seconds=30")["state"] == "succeeded"
    assert {"task:fill -wrote-> table:public.t", "table:public.signal -triggers-> task:fill"} <= edges(
        owner, "upstream", "t", usage=True
    )
    assert set(dependents(owner, "s", column="a")) == {"public.t", "fill", "tell"}
    owner.call("DELETE", "/tasks/tell")
    assert set(dependents(owner, "signal")) == {"fill"}


def test_a_task_that_has_never_run_is_linked_by_its_sql(owner):
    shop(owner)
    owner.sql("CREATE TABLE c (a INT); CREATE TABLE day (a INT); CREATE TABLE tmp (a INT)")
    sql = """CREATE TEMP TABLE tmp AS SELECT extract(year FROM day), day FROM "M".clean x, sales.orders__items AS i;
        CREATE OR REPLACE TABLE later AS WITH c AS (FROM tmp) SELECT 'FROM day' FROM c JOIN m.big USING (id)"""
    owner.call("PUT", "/tasks/fill", {"sql": sql})
    for table in ("m.clean", "sales.orders", "m.big"):
        assert any(each.endswith(f"{table} -read-> task:fill") for each in edges(owner, "downstream", table))
    assert [dependents(owner, each) for each in ("c", "day", "tmp")] == [{}] * 3
    owner.sql("CREATE TABLE later (a INT)")
    assert edges(owner, "upstream", "later") == {"task:fill -wrote-> table:public.later"}
    for broken in ("SELECT 'open", "FROM a.", "SELECT 1 FROM", "INSERT INTO", "FROM a.b.c.d.e, '', pg_temp.x"):
        with suppress(FondacoError):
            Client(owner.url, owner.token).tasks.create("fill", broken)
        assert "m.big" in dependents(owner, "m.clean")
    owner.call("PUT", "/tasks/fill", {"sql": "SELECT 1"})
    assert "fill" not in dependents(owner, "m.clean")


def test_reported_columns_of_a_stream_hang_on_their_paths(owner, node):
    orders, here = shop(owner), f"postgres://127.0.0.1:{owner.pg_port}"
    origins = {"code": (f"{orders}__items", "sku"), "town": (orders, "customer_city")}
    fields = {to: {"inputFields": [{"namespace": here, "name": n, "field": f}]} for to, (n, f) in origins.items()}
    output = {"namespace": "s3://lake", "name": "out", "facets": {"columnLineage": {"fields": fields}}}
    job = {"namespace": "etl", "name": "load"}
    Client(owner.url, owner.token).openlineage.send(
        [{"eventTime": node.clock.now().isoformat(), "job": job, "outputs": [output]}]
    )
    assert edges(owner, "downstream", "sales.orders", path="items[].sku") == {
        "path:sales.orders:items.sku -typed-> column:sales.orders__items.sku",
        "column:sales.orders__items.sku -reported-> column:s3://lake/out.code",
    }
    assert dependents(owner, "sales.orders", path="customer")["s3://lake/out"] == ["town"]
    assert dependents(owner, "sales.orders", path="sku") == {}


def test_clusters_are_found_with_the_nodes_between_them(owner):
    for group in "ab":
        owner.sql(
            f"""CREATE TABLE {group}.s (x INT); CREATE VIEW {group}.one AS FROM {group}.s;
            CREATE VIEW {group}.two AS FROM {group}.s UNION FROM {group}.one;
            CREATE VIEW {group}.three AS FROM {group}.s UNION FROM {group}.one UNION FROM {group}.two"""
        )
    owner.sql("CREATE OR REPLACE VIEW b.one AS FROM b.s UNION FROM a.s")
    found = lineage(owner).clusters()
    assert sorted("".join(name.split(".")[1] for name in each.members) for each in found.clusters) == ["aaaa", "bbbb"]
    assert {(each.id.partition(".")[2], each.is_only_way) for each in found.connectors} == {
        ("a.s", True),
        ("b.one", True),
    }
    assert lineage(owner).clusters(limit=1).cut_by == ["limit"]
    assert f"user:{owner.name}" in str(lineage(owner).clusters(usage=True))


def test_the_platform_can_ask_with_nothing_hidden(owner, node):
    shop(owner)
    services = node.platform.services
    with node.platform.store.read() as db:
        table = catalog.find(db, TableName(owner.tenant, "m", "clean"))
    reached = services.lineage.dependents(table, ("email",)).reached
    assert [(each.node.name.rpartition(".")[2], *each.keys) for each in reached] == [
        ("clean", "email"),
        ("big", "email"),
        ("mail", "address"),
    ]
    owner.sql("FROM m.mail")
    readers = node.platform.records.wait_for(services.lineage.readers(table, ("email",)))
    assert [each.principal for each in readers] == [owner.name]


@pytest.mark.parametrize(
    "query", ["column=a&path=a", "depth=0", "limit=10001", "since=soon", "since=2026-02-01&until=2026-01-01", "colum=a"]
)
def test_a_bad_question_is_refused(owner, orders, query):
    with refused("invalid_request"):
        owner.call("GET", f"/lineage/{orders}/impact?{query}")
