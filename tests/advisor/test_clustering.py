import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from fondaco.cli import main
from fondaco.client import FondacoError
from tests.advisor.conftest import LOOKUP, build_sales, client_of, look_up
from tests.harness import Refused, eventually

SETTINGS = {"tables": {"upkeep_seconds": 0.1}}


def key_of(user, table="shop.sales"):
    return user.call("GET", f"/tables/{table}")["cluster_by"]


def bytes_of_lookup(user, table="shop.sales"):
    user.sql(LOOKUP.format(table), [17])
    return user.column(
        "SELECT bytes_read FROM system.queries WHERE text LIKE '%max(note) F' || 'ROM%' ORDER BY started_at"
    )[-1]


def rounded(answers):
    return [(count, round(total, 6), note) for ((count, total, note),) in answers]


def rebuild_as_dbt_does(user):
    build_sales(user, "shop.sales__dbt_tmp")
    user.sql("ALTER TABLE shop.sales RENAME TO sales__dbt_backup; ALTER TABLE shop.sales__dbt_tmp RENAME TO sales")
    user.sql("DROP TABLE shop.sales__dbt_backup")


def test_a_key_is_proven_on_others_queries_and_accepting_it_cuts_their_reading(node, owner, stranger, client):
    build_sales(owner)
    owner.grant("shop.sales", stranger.name)
    table = f"{owner.tenant}.shop.sales"
    answers, before = look_up(stranger, table), bytes_of_lookup(stranger, table)

    (advice,) = client.advice.check().advice
    assert (advice.kind, advice.subject, advice.change["column"], advice.is_proven) == (
        "cluster",
        table,
        "customer",
        True,
    )
    assert advice.evidence["gain"] > 3 and advice.evidence["replayed"] == 6 and advice.saved_bytes > 3 * before
    assert "max(note)" not in repr(advice) and answers[0][0][2] not in repr(advice)
    assert client.usage.readers("shop.sales")[0].queries == 6
    assert not list((node.data / "scratch").glob("trial-*"))
    assert [each["kind"] for each in owner.call("GET", "/notifications")["notifications"]] == ["advice.offered"]
    assert client_of(stranger).advice.check().advice == []
    with pytest.raises(FondacoError, match="is not yours"):
        client_of(stranger).advice.accept(advice.id)

    assert client.advice.accept(advice.id).decided_by == owner.name
    eventually(lambda: bytes_of_lookup(stranger, table) < before / 3)
    assert rounded(look_up(stranger, table)) == rounded(answers)
    assert "advice.accepted" in json.dumps(owner.call("GET", "/audit"))

    rebuild_as_dbt_does(owner)
    assert client.advice.check().advice == []
    assert key_of(owner) == ["customer"]
    owner.sql("ALTER TABLE shop.sales CLUSTER BY NONE")
    assert client.advice.check().advice == []
    assert (key_of(owner), client.advice.get(advice.id).state) == ([], "rejected")


def test_a_key_that_does_not_pay_is_not_offered_nor_tried_again(owner, client):
    build_sales(owner)
    for least in range(5):
        owner.sql("SELECT max(note) FROM shop.sales WHERE customer >= ?", [least])
    first = client.advice.check()
    assert (first.advice, first.postponed) == ([], [])
    assert client.advice.check().trial_seconds_left == first.trial_seconds_left < 600


def test_a_rejection_outlives_a_rebuild(owner, filtered, monkeypatch, capsys):
    monkeypatch.setenv("FONDACO_URL", owner.url)
    monkeypatch.setenv("FONDACO_TOKEN", owner.token)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit, match="0"):
            main(["advice", *arguments])
        return capsys.readouterr().out

    assert "by customer" in run("check")
    (advice,) = json.loads(run("list", "--json"))
    assert "rejected" in run("reject", advice["id"])
    rebuild_as_dbt_does(owner)
    assert json.loads(run("check", "--json"))["advice"] == []
    assert advice["id"] in run("list", "--state", "all") and "gain" in run("show", advice["id"])
    assert "accepted" in run("accept", advice["id"])
    assert key_of(owner) == ["customer"]
    run("automate", "--on")
    assert json.loads(run("automate", "--json")) == [{"owner": owner.name, "enabled_by": owner.name}]


def test_advice_is_withdrawn_once_its_column_is_masked(owner, client, filtered):
    (advice,) = client.advice.check().advice
    client.masks.set("shop.sales", "customer", unmasked_for=[owner.name])
    with pytest.raises(FondacoError, match="no longer holds"):
        client.advice.accept(advice.id)
    assert [each.id for each in client.advice.list(state="withdrawn")] == [advice.id]
    assert client.advice.check().advice == []


def test_only_proven_advice_applies_itself(owner, client, filtered):
    assert [each.enabled_by for each in client.advice.automation()] == [None]
    build_sales(owner, "shop.previewed")
    look_up(owner, "shop.previewed")
    owner.sql("SELECT id FROM shop.previewed LIMIT 3")
    client.advice.automate()
    (left,) = client.advice.check().advice
    assert (left.evidence["changed_answers"], left.is_proven) == (1, False)
    assert (key_of(owner), key_of(owner, "shop.previewed")) == (["customer"], [])


def test_a_trial_waits_for_users_and_for_the_budget(start_node):
    owner = start_node(advisor={"trial_seconds": 0.001}).operator
    client = client_of(owner)
    build_sales(owner)
    look_up(owner)
    owner.call("PUT", "/warehouses/narrow", {"concurrency": 1, "threads": 1})

    def occupy():
        with suppress(Refused):
            owner.sql("SELECT sum(hash(n)) FROM range(1e12::BIGINT) t(n)", warehouse="narrow")

    def in_progress():
        return owner.call("GET", "/queries")["queries"]

    with ThreadPoolExecutor() as pool:
        pool.submit(occupy), pool.submit(occupy)
        eventually(lambda: len(in_progress()) == 2)
        busy = client.advice.check()
        for query in reversed(in_progress()):
            owner.call("DELETE", f"/queries/{query['id']}")
    assert (busy.postponed, busy.trial_seconds_left) == (["main.shop.sales"], 0.001)
    spent = client.advice.check()
    assert (spent.advice, spent.postponed, spent.trial_seconds_left) == ([], ["main.shop.sales"], 0)


def test_a_trial_gives_way_to_a_query_that_comes_to_wait(node, owner, client, filtered):
    owner.call("PUT", "/warehouses/default", {"concurrency": 1})
    with ThreadPoolExecutor() as pool:
        checking = pool.submit(client.advice.check)
        eventually(lambda: owner.call("GET", "/queries")["queries"])
        while not checking.done():
            assert owner.sql("SELECT 1") == [[1]]
    assert checking.result().postponed == [f"{owner.tenant}.shop.sales"]
    assert not list((node.data / "scratch").glob("trial-*"))


def test_a_stream_is_clustered_until_its_key_is_masked(owner, client):
    stream = owner.stream("shop.clicks")
    line = '{{"customer":{},"amount":{},"note":"{:x}"}}\n'
    for start in (0, 100_000):
        numbers = range(start, start + 100_000)
        owner.send(stream, "".join(line.format(n * 7919 % 5000, n % 97, hash(str(n))) for n in numbers).encode())
    owner.call("POST", f"/streams/{stream}/flush?typed=true")
    answers, before = look_up(owner, stream), bytes_of_lookup(owner, stream)
    (advice,) = client.advice.check().advice
    client.advice.accept(advice.id)
    assert owner.call("GET", f"/streams/{stream}")["cluster_by"] == [["customer"]]
    eventually(lambda: bytes_of_lookup(owner, stream) < before / 3)
    assert look_up(owner, stream) == answers
    assert owner.sql(f"SELECT count(DISTINCT _id), count(*) FROM {stream}") == [[200_000, 200_000]]

    first_ids = f"SELECT _id FROM {stream} LIMIT 3"
    assert owner.column(first_ids) != [1, 2, 3]
    owner.stream(stream, masks=[{"path": "customer"}])
    assert owner.column(first_ids) == [1, 2, 3]


@pytest.mark.parametrize(
    ("key", "then", "masked"),
    [("pay", "SELECT 1", "t"), ("part, pay", "SELECT 1", "base"), ("pay", "ALTER TABLE t CLUSTER BY NONE", "t")],
)
def test_a_table_loses_the_order_of_a_column_that_is_masked_later(owner, client, key, then, masked):
    owner.sql("CREATE TABLE base AS SELECT n AS id, n % 2 AS part, -n AS pay FROM range(500) t(n)")
    owner.sql(f"CREATE TABLE t CLUSTER BY ({key}) AS FROM base")
    rows = owner.sql("FROM t ORDER BY id")

    def likeness():
        return owner.column("SELECT corr(id, at_) FROM (SELECT id, row_number() OVER () at_ FROM t WHERE part = 0)")[0]

    eventually(lambda: likeness() < -0.99)
    owner.sql(then)
    client.masks.set(f"public.{masked}", "pay", unmasked_for=[owner.name])
    eventually(lambda: abs(likeness()) < 0.5)
    assert owner.sql("FROM t ORDER BY id") == rows
    assert "part" not in key or owner.column("SELECT part FROM t") == [0] * 250 + [1] * 250
