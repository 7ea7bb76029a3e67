from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from fondaco.client import FondacoError
from tests.advisor.conftest import build_sales, client_of
from tests.harness import Refused, eventually, refused

SETTINGS = {
    # Once the clock has moved, upkeep would take a write's new files for abandoned ones.
    "tables": {"upkeep_seconds": 3600},
    "sql": {"memory_mb": 1024, "tenant_memory_mb": 32_768, "node_memory_mb": 65_536},
    "identity": {"token_days": 365},
}
TOTALS = "SELECT customer % 3 AS part, count(DISTINCT note) AS notes FROM sales GROUP BY ALL"


def subjects(client):
    return sorted(each.subject.partition(".")[2] for each in client.advice.check().advice)


def test_only_an_old_idle_table_without_dependants_is_dropped_and_it_can_be_restored(node, owner, client):
    for name in ("idle", "read", "viewed", "tasked", "late", "back"):
        owner.sql(f"CREATE TABLE s.{name} AS SELECT 1 AS n")
    owner.sql("CREATE VIEW s.v AS FROM s.viewed")
    client.tasks.create("yearly", sql="SELECT * FROM s.tasked")
    for stream in ("s.silent", "s.fed"):
        owner.send(owner.stream(stream), [{"n": 1}])
    assert subjects(client) == []
    node.clock.advance(days=31)
    owner.sql("CREATE TABLE s.young AS SELECT 1 AS n; FROM s.read; DROP TABLE s.back")
    owner.call("POST", "/dropped-tables/s.back/restore", {})
    owner.send("s.fed", [{"n": 2}])
    client.advice.automate()
    assert subjects(client) == ["s.idle", "s.late", "s.silent"]
    found = {each.subject.rpartition(".")[2]: each for each in client.advice.list()}

    owner.sql("FROM s.late")
    with pytest.raises(FondacoError, match="no longer holds"):
        client.advice.accept(found["late"].id)
    for name in ("idle", "silent"):
        client.advice.accept(found[name].id)
        with refused("table_not_found"):
            owner.sql(f"FROM s.{name}")
        owner.call("POST", f"/dropped-tables/s.{name}/restore", {})
    assert subjects(client) == []
    assert owner.column("SELECT n FROM s.idle UNION ALL SELECT n FROM s.silent") == [1, 1]


def test_a_table_that_is_only_rebuilt_keeps_less_history(node, owner, client):
    owner.sql("CREATE TABLE s.base AS SELECT 1 AS n")
    for name in ("mart", "edited", "visited", "grown"):
        for _ in range(3):
            owner.sql(f"CREATE OR REPLACE TABLE s.{name} AS FROM s.base")
    owner.sql("INSERT INTO s.edited VALUES (2); FROM s.visited AT (VERSION => 0)")
    owner.sql("CREATE OR REPLACE TABLE s.grown AS FROM s.grown UNION ALL FROM s.base")
    assert subjects(client) == ["s.mart"]
    (advice,) = client.advice.list()
    assert advice.saved_bytes > 0
    client.advice.accept(advice.id)
    node.clock.advance(days=2)
    assert len(client.tables.history("s.mart")) == 1 < len(client.tables.history("s.visited"))
    client.advice.reject(advice.id)
    assert subjects(client) == []


def test_a_hot_view_becomes_a_table_that_keeps_its_grants_and_follows_its_sources(owner, stranger, client):
    build_sales(owner, "public.sales")
    owner.sql(f"CREATE VIEW s.totals AS {TOTALS}; COMMENT ON VIEW s.totals IS 'It''s hot'")
    owner.sql("CREATE VIEW s.moving AS SELECT max(note) FROM sales WHERE id < epoch(now())")
    owner.grant("s.totals", stranger.name, row_filter="part < 2")
    read = f"FROM {owner.tenant}.s.totals ORDER BY part"
    for _ in range(8):
        answer = stranger.sql(read)
        owner.sql("FROM s.moving")
    assert subjects(client) == ["s.totals"]
    client.advice.accept(client.advice.list()[0].id)
    described = owner.call("GET", "/tables/s.totals")
    assert (described["kind"], described["description"]) == ("table", "It's hot")
    assert stranger.sql(read) == answer and len(answer) == 2
    (task,) = client.tasks.list()
    client.tasks.change(task.name, min_interval_seconds=0)
    owner.sql("INSERT INTO sales VALUES (0, 0, 0, 'new')")
    eventually(lambda: stranger.sql(read)[0][1] == answer[0][1] + 1)


def test_a_view_over_masks_is_left_alone(owner, client):
    build_sales(owner, "public.sales")
    owner.sql(f"CREATE VIEW s.totals AS {TOTALS}")
    for _ in range(8):
        owner.sql("FROM s.totals")
    assert subjects(client) == ["s.totals"]
    client.masks.set("public.sales", "customer", unmasked_for=[owner.name])
    assert subjects(client) == []


def test_warehouses_are_resized_by_administrators(owner, client):
    member = client_of(owner.new_user("member"))
    owner.call("PUT", "/warehouses/vast", {"memory_mb": 16_384})
    owner.call("PUT", "/warehouses/tiny", {"memory_mb": 64})
    for _ in range(5):
        owner.sql("SELECT 1", warehouse="vast")
        with suppress(Refused):
            owner.sql("SELECT len(list(n)) FROM range(30000000) t(n)", warehouse="tiny")
    found = {each.subject: each for each in client.advice.check().advice}
    assert found["tiny"].change == {"memory_mb": 128} and found["vast"].change["memory_mb"] <= 8192
    assert member.advice.check().advice == []
    with pytest.raises(FondacoError, match="is not yours"):
        member.advice.accept(found["tiny"].id)
    client.advice.accept(found["tiny"].id)
    client.advice.reject(found["vast"].id)
    assert {each.name: each.memory_mb for each in client.warehouses.list()}["tiny"] == 128
    assert client.advice.check().advice == []


def test_the_job_finds_a_crowded_warehouse_unasked(start_node):
    owner = start_node(advisor={"round_seconds": 0.3}, sql={"memory_mb": 256, "tenant_memory_mb": 4096}).operator
    owner.call("PUT", "/warehouses/default", {"concurrency": 1, "threads": 1, "queue_length": 0})
    with ThreadPoolExecutor() as pool:
        pool.submit(owner.sql, "SELECT sum(hash(n)) FROM range(1e12::BIGINT) t(n)")
        (query,) = eventually(lambda: owner.call("GET", "/queries")["queries"])
        for _ in range(5):
            with refused("warehouse_busy"):
                owner.sql("SELECT 1")
        owner.call("DELETE", f"/queries/{query['id']}")
    (advice,) = eventually(lambda: owner.call("GET", "/advice")["advice"])
    assert (advice["subject"], advice["change"]) == ("default", {"concurrency": 2})


def test_a_groups_view_of_a_stream_stays_the_groups(owner, client):
    client.groups.create("team")
    stream = owner.stream("s.clicks", owner="team")
    owner.send(stream, [{"page": n % 3, "visitor": f"{hash(str(n)):x}"} for n in range(40_000)])
    owner.call("POST", f"/streams/{stream}/flush?typed=true")
    owner.sql("CREATE VIEW s.pages AS SELECT page, count(DISTINCT visitor) AS visitors FROM s.clicks GROUP BY ALL")
    owner.sql("ALTER VIEW s.pages OWNER TO team")
    for _ in range(8):
        owner.sql("FROM s.pages")
    (advice,) = client.advice.check().advice
    client.advice.accept(advice.id)
    (task,) = client.tasks.list()
    assert task.owner == owner.call("GET", "/tables/s.pages")["owner"] == f"{owner.tenant}/team"
    client.tasks.change(task.name, min_interval_seconds=0)
    owner.send(stream, [{"page": 9, "visitor": "new"}])
    eventually(lambda: owner.column("SELECT visitors FROM s.pages WHERE page = 9"))


def test_a_short_history_is_put_back_only_on_a_table_that_can_be_computed_again(owner, client):
    owner.sql("CREATE TABLE s.base AS SELECT 1 AS n")
    for name in ("mart", "reused") * 3:
        owner.sql(f"CREATE OR REPLACE TABLE s.{name} AS FROM s.base")
    for advice in client.advice.check().advice:
        client.advice.accept(advice.id)
    owner.sql("DROP TABLE s.mart; DROP TABLE s.reused")
    owner.sql("CREATE TABLE s.mart AS FROM s.base; CREATE TABLE s.reused AS SELECT 'by hand' AS n")
    client.advice.check()
    states = {each.subject.rpartition(".")[2]: each.state for each in client.advice.list(state="all")}
    assert states == {"mart": "accepted", "reused": "withdrawn"}
