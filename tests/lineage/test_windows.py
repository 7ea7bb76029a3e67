import threading
from itertools import pairwise

from sqlalchemy import delete

from fondaco.core.schema import counters
from fondaco.lineage.schema import builds, links
from tests.harness import MovableClock
from tests.lineage.reading import consumers, dependents, edges, lineage


def test_a_window_holds_what_was_used_and_defined_then(start_node):
    clock = MovableClock()
    node = start_node(clock)
    owner, days = node.operator, []
    reader, partner = owner.new_account("reader"), owner.new_tenant()

    def turn():
        clock.advance(days=1)
        days.append(clock.now())
        clock.advance(days=1)

    turn()
    owner.sql("CREATE TABLE a AS SELECT 1 AS x; CREATE TABLE b AS SELECT 2 AS x; CREATE VIEW v AS FROM a")
    owner.grant("public.a", reader.name)
    grant = owner.grant("public.a", partner.name)
    reader.sql("FROM a")
    assert consumers(owner, "a", "tenant") == {partner.tenant}
    owner.call("DELETE", f"/grants/{grant['id']}")
    turn()
    owner.sql("CREATE OR REPLACE VIEW v AS FROM b")
    turn()
    owner.sql("CREATE OR REPLACE VIEW v AS FROM a")
    reader.sql("FROM a")
    turn()
    windows = [{"since": since, "until": until} for since, until in pairwise(days)]
    assert [consumers(owner, "a", **each) for each in windows] == [{reader.name}, set(), {reader.name}]
    assert [consumers(owner, "a", "tenant", **each) for each in windows] == [{partner.tenant}, set(), set()]
    from_a, from_b = ({f"table:public.{each} -view-> view:public.v"} for each in "ab")
    assert [edges(owner, "upstream", "v", until=each) for each in days] == [set(), from_a, from_b, from_a]
    assert edges(owner, "upstream", "v", since=days[0]) == from_a | from_b
    (ended,) = lineage(owner).upstream("v", until=days[2], usage=False).edges
    assert days[1] < ended.first_at < days[2] < ended.last_at < days[3]

    with node.platform.store.transaction() as tx:
        for statement in (delete(links), delete(builds), delete(counters).where(counters.c.name == "lineage")):
            tx.db.execute(statement)
    assert [edges(owner, "upstream", "v", until=each) for each in days] == [set(), from_a, from_b, from_a]

    clock.advance(days=node.platform.settings.usage.keep_days + 1)
    node.platform.services.lineage.run(threading.Event())
    with node.platform.store.read() as db:
        assert [(row.source, row.target) for row in db.execute(links.select())] == [("main.public.a", "main.public.v")]


def test_a_streams_column_is_in_the_graph_from_its_first_event(owner, node, orders):
    owner.send(orders, [{"a": 1}])
    assert dependents(owner, orders) == {"sales.orders": ["a"]}
    before = node.clock.now()
    owner.send(orders, [{"b": 1}])
    assert dependents(owner, orders) == {"sales.orders": ["a", "b"]}
    assert dependents(owner, orders, until=before) == {"sales.orders": ["a"]}
