"""A reader learns no name that they may not see."""

from datetime import timedelta

import pytest
from sqlalchemy import insert, select

from fondaco.identity.schema import principals
from fondaco.lineage.openlineage.schema import reported_edges
from tests.harness import Refused, refused
from tests.lineage.reading import consumers, dependents, edges, lineage, shop


def all_answers(user, *tables):
    found = [lineage(user).clusters(usage=True, since="2020-01-01")]
    for table in tables:
        found.append(user.call("GET", f"/lineage/{table}"))
        for ask in (lineage(user).upstream, lineage(user).downstream):
            found += [ask(table, level=level, since="2020-01-01") for level in ("table", "column")]
    return str(found)


def test_an_owner_learns_that_something_hidden_depends_on_their_table(owner, stranger):
    orders = shop(owner)
    owner.grant(orders, stranger.name, onward=True)
    stranger.sql(
        f"""CREATE TABLE secret.one AS SELECT total AS secret_sum FROM {orders};
        CREATE VIEW secret.two AS FROM secret.one;
        CREATE TABLE open.three AS SELECT secret_sum AS shown, secret_sum AS secret_too FROM secret.two"""
    )
    stranger.grant("open.three", owner.name, columns=["shown"])
    stranger.call("PUT", "/tasks/secret_task", {"sql": "SELECT 1", "on_change": [orders]})
    impact = lineage(owner).impact(orders)
    assert [(each.tenant, each.dependents) for each in impact.hidden] == [(stranger.tenant, 3)]
    assert dependents(owner, orders, column="total")[f"{stranger.tenant}.open.three"] == ["shown"]
    assert consumers(owner, orders, "tenant") == {stranger.tenant}
    assert f"stream:sales.orders -derived-> hidden:{stranger.tenant}" in edges(owner, "downstream", orders)
    assert "secret" not in f"{impact} {all_answers(owner, orders, f'{stranger.tenant}.open.three')}"
    # A definition lists the sources of its sources too, where those have another owner.
    assert edges(stranger, "upstream", "open.three", depth=1) == {"view:secret.two -derived-> table:open.three"}


def test_a_reader_of_some_columns_learns_of_no_other_column_table_source_or_reader(owner, stranger):
    orders, reader = shop(owner), owner.new_account("reader")
    owner.call("PUT", f"/streams/{orders}", {"kafka": {"cluster": "c", "topic": "private"}})
    owner.grant(orders, stranger.name)
    stranger.sql(f"FROM {orders}")
    owner.grant(orders, reader.name, columns=["id"])
    owner.grant("m.clean", reader.name, columns=["id", "amount"])
    owner.grant("m.big", reader.name, columns=["id"])
    reader.sql("SELECT id FROM m.big")
    answers = all_answers(reader, orders, "m.clean", "m.big")
    for name in ("mail", "total", "customer", "items", "private", "/admin", "hidden", stranger.tenant):
        assert name not in answers
    assert edges(reader, "upstream", "m.clean", column="id") == {
        "path:sales.orders:id -typed-> column:sales.orders.id",
        "column:sales.orders.id -derived-> column:m.clean.id",
    }
    # What a view is made of is not for its readers, and nor is their use of that.
    assert edges(reader, "upstream", "m.big") == edges(reader, "downstream", "m.clean", usage=True) == set()
    assert reader.call("GET", "/lineage/m.big") == {"columns": []}
    assert "view:m.big -read-> user:reader" in edges(reader, "downstream", "m.big", usage=True)
    with refused("access_denied"):
        reader.call("GET", "/lineage/m.clean/impact")

    def refusal(route, name):
        with pytest.raises(Refused) as error:
            reader.call("GET", "/lineage/" + route.format(name))
        return str(error.value).replace(name, "?")

    for route, real in {
        "m.{}/upstream": "mail",
        "m.clean/upstream?column={}": "email",
        "sales.orders/downstream?column={}": "total",
        "sales.orders/downstream?path={}": "customer",
        "sales.orders__{}/downstream": "items",
    }.items():
        assert refusal(route, real) == refusal(route, "absent")


def test_whoever_takes_a_name_gets_none_of_its_past(owner):
    heir = owner.new_account("heir")
    owner.sql("CREATE TABLE s (a INT); CREATE TABLE t AS FROM s; CREATE VIEW v AS FROM t; FROM v; DROP TABLE t")
    heir.sql("CREATE TABLE t (b INT)")
    assert edges(heir, "upstream", "t", since="2020-01-01") == set()
    assert consumers(heir, "t", since="2020-01-01") == set()


def test_a_table_that_is_handed_over_takes_its_edges_to_its_new_owner(owner, stranger):
    giver, heir = owner.new_account("giver"), owner.new_account("heir")
    giver.sql("CREATE TABLE s (a INT); CREATE TABLE t AS FROM s; CREATE VIEW v AS FROM s")
    giver.grant("public.s", stranger.name)
    assert set(dependents(giver, "s")) == {"public.t", "public.v"}
    giver.call("POST", "/tables/public.s/hand-over", {"to": heir.name})
    heir.call("POST", "/tables/public.s/accept")
    assert edges(heir, "downstream", "s") == {
        f"table:public.s -granted-> tenant:{stranger.tenant}",
        *(f"table:public.s -{kind}-> hidden:{owner.tenant}" for kind in ("derived", "view")),
    }
    assert edges(giver, "upstream", "v") == {"hidden: -view-> view:public.v"}


def test_outside_jobs_are_shown_to_those_whom_they_concern(owner, stranger, node):
    keeper, airflow, bystander = (owner.new_account(each) for each in ("keeper", "airflow", "bystander"))
    keeper.sql("CREATE TABLE s (a INT); GRANT SELECT ON s TO airflow; GRANT SELECT ON s TO bystander")
    keeper.grant("public.s", owner.name)
    table, now = f"{owner.tenant}.public.s", node.clock.now()
    with node.platform.store.transaction() as tx:
        who = {row.name: row for row in tx.db.execute(select(principals))}
        for reporter, source_kind, source, target_kind, target in (
            (airflow, "table", table, "job", "air/export"),
            (airflow, "job", "air/export", "dataset", "s3/out.csv"),
            (airflow, "column", f"{table}.a", "dataset_column", "s3/out.csv.a"),
            (stranger, "table", table, "job", "air/secret"),
        ):
            ends = {"source_kind": source_kind, "source": source, "target_kind": target_kind, "target": target}
            ids = {"reporter_id": who[reporter.name].id, "tenant_id": who[reporter.name].tenant_id}
            times = {"day": now.date(), "first_at": now, "last_at": now}
            owner_id = None if source_kind == "job" else who[keeper.name].id
            tx.db.execute(insert(reported_edges).values(**ends, **ids, **times, source_owner_id=owner_id))
    told = {"table:public.s -reported-> job:air/export", "job:air/export -reported-> dataset:s3/out.csv"}
    assert [edges(each, "downstream", "s") for each in (airflow, owner, bystander)] == [told, told, set()]
    assert edges(keeper, "downstream", "s") == {*told, f"table:public.s -reported-> hidden:{stranger.tenant}"}
    assert edges(keeper, "downstream", "s", column="a") == {"column:public.s.a -reported-> column:s3/out.csv.a"}
    assert dependents(keeper, "s", column="a") == {"air/export": [], "s3/out.csv": ["a"]}
    assert edges(keeper, "downstream", "s", until=now - timedelta(microseconds=1)) == set()
