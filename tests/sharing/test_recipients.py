import json
import re

import httpx
import psycopg
import pytest

from fondaco import Client
from fondaco.api.read_only import READING_ROUTES
from fondaco.cli import main
from tests.api.test_api import OPEN_TO_ALL
from tests.harness import refused
from tests.sharing.conftest import ORDERS, person


def test_its_people_query_by_rest_and_postgres_and_change_nothing(node, owner, bank):
    table = f"{owner.tenant}.marts.orders"
    assert bank.name == f"{owner.tenant}__bank/reader"
    assert bank.sql(f"FROM {table} ORDER BY id") == [[0, "IT"], [2, "IT"]]
    assert [each.table for each in Client(bank.url, bank.token).shares.received()] == [table]
    assert bank.call("GET", f"/tables/{table}")["name"] == table
    assert bank.call("GET", "/notifications")["notifications"] == []
    for sql in (f"CREATE TABLE a.b AS FROM {table}", "CREATE SCHEMA a", f"GRANT SELECT ON {table} TO x"):
        with refused("read_only_transaction"):
            bank.sql(sql)
    with psycopg.connect(bank.dsn, autocommit=True) as connection:
        assert connection.execute(f"SELECT count(*) FROM {table}").fetchone() == (2,)
        with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
            connection.execute("BEGIN READ WRITE; CREATE TEMP TABLE t AS SELECT 1")

    owner.grant(stream := owner.stream(), bank.name, "write")
    with refused("read_only_tenant"):
        bank.send(stream, [{}])
    names = set()
    for path, methods in httpx.get(f"{node.url}/openapi.json", trust_env=False).json()["paths"].items():
        for method, operation in methods.items():
            names.add(operation["operationId"])
            if path not in {*OPEN_TO_ALL, "/v1/hooks/{address}"} and operation["operationId"] not in READING_ROUTES:
                answer = bank.http.request(method, re.sub(r"\{\w+\}", stream, path))
                assert answer.json()["code"] == "read_only_tenant", (method, path)
    assert names > READING_ROUTES


def test_a_recipient_gives_nobody_a_way_to_read_more(owner, client, bank, stranger):
    boss = Client(owner.url, owner.new_user("boss", admin=True).token)
    spy = boss.shares.create_recipient("spy")
    with pytest.raises(Exception, match="no share"):
        boss.shares.add("italy", recipients=["spy"])
    with pytest.raises(Exception, match="Only its owner"):
        boss.shares.rotate("bank")
    with pytest.raises(Exception, match="must be yours alone"):
        client.shares.add("italy", recipients=["spy"])
    with refused("Only its owner opens"):
        owner.grant("marts.orders", spy.principal)
    with refused("Only its owner opens"):
        stranger.grant(stranger.stream(), bank.name)
    owner.call("POST", "/groups", {"name": "team"})
    with refused("joins no group"):
        owner.call("PUT", f"/groups/{owner.tenant}/team/members/{bank.name}", {})

    assert [each.name for each in boss.shares.recipients()] == ["bank", "spy"]
    boss.shares.end_recipient("bank")
    with refused("unauthenticated"):
        bank.sql("SELECT 1")
    assert (client.shares.get("italy").recipients, client.grants.list()) == ([], [])
    with refused("name_taken"):
        owner.call("POST", "/recipients", {"name": "bank"})


def test_names_cannot_be_squatted_and_have_a_limit(node, owner):
    with refused("invalid_name"):
        node.operator.new_tenant(f"{owner.tenant}__bank")
    for name in ("_a", "a__b", "main__bank", "a/b", "", "a" * 70):
        with refused("invalid_name"):
            owner.call("POST", "/recipients", {"name": name})
    for number in range(100):
        owner.call("POST", "/recipients", {"name": f"r{number}"})
    with refused("may have 100 recipients"):
        owner.call("POST", "/recipients", {"name": "more"})
    assert not any("__" in name for name in Client(node.url, node.operator.token).manifests.export()["tenants"])


def test_tokens_are_rotated_and_revoked_for_each_person(owner, client, bank):
    ann = person(owner, client.shares.rotate("bank", person="ann", days=1))
    graced = person(owner, client.shares.rotate("bank", grace_hours=1))
    assert bank.sql("SELECT 1") == graced.sql("SELECT 1")
    newest = person(owner, client.shares.rotate("bank"))
    assert len(ann.sql(f"FROM {owner.tenant}.marts.orders")) == 2
    client.shares.revoke("bank", person="ann")
    for each in (bank, graced, ann):
        with refused("unauthenticated"):
            each.sql("SELECT 1")
    assert newest.sql("SELECT 1")
    (listed,) = client.shares.recipients()
    assert [(each.name, bool(each.token_expires_at)) for each in listed.people] == [("ann", False), ("reader", True)]
    assert listed.shares == [f"{owner.tenant}.italy"]


def test_a_share_keeps_its_own_grants_and_no_others(owner, client, bank, stranger):
    table = f"{owner.tenant}.marts.orders"
    by_hand = client.grants.create(table, stranger.name)
    client.shares.put("all", ["marts.orders"], recipients=[stranger.name, "bank"])
    assert len(bank.sql(f"FROM {table}")) == 4
    client.shares.delete("all")
    assert len(bank.sql(f"FROM {table}")) == 2
    assert [each.id for each in client.grants.list() if not each.share] == [by_hand.id]

    client.shares.add("italy", [{"table": table, "columns": ["id"], "row_filter": "id = 3"}])
    assert bank.sql(f"FROM {table}") == [[3]]
    client.grants.revoke(next(each.id for each in client.grants.list() if each.share))
    assert client.shares.put("italy", description="Less").revoked == [f"{table} for bank"]
    with pytest.raises(Exception, match="is not in"):
        client.shares.remove("italy", ["marts.order"])
    with refused("invalid_sql|sql_not_allowed"):
        owner.call("PUT", "/shares/bad", {"tables": [{"table": table, "row_filter": "nothing > 1"}]})
    assert client.shares.remove("italy", [table], recipients=["bank"]).tables == []
    assert [each.name for each in client.shares.list()] == [f"{owner.tenant}.italy"]


def test_a_group_shares_its_tables_and_a_leavers_recipients_stop(owner, client):
    ann = owner.new_user("ann")
    ann.call("POST", "/groups", {"name": "team"})
    ann.call("PUT", f"/groups/{owner.tenant}/team/members/{owner.name}", {})
    hers = Client(ann.url, ann.token)
    hers.shares.put("teams", [table := ann.stream("sales.clicks", owner="team")])
    hers.shares.put("own", [ann.stream("sales.notes")])
    with pytest.raises(Exception, match="one owner"):
        hers.shares.add("own", [table])
    teams, own = (person(owner, hers.shares.create_recipient(name, shares=[name])) for name in ("teams", "own"))
    owner.call("DELETE", "/users/ann")
    assert teams.sql(f"FROM {table}") == []
    assert client.shares.rotate("teams").principal == teams.name
    with refused("unauthenticated"):
        own.sql("SELECT 1")


def test_a_share_still_ends_its_grant_once_the_table_is_handed_over(owner, client, bank):
    ann = owner.new_user("ann")
    owner.call("POST", "/tables/marts.orders/hand-over", {"to": ann.name})
    ann.call("POST", "/tables/marts.orders/accept")
    sql = f"FROM {owner.tenant}.marts.orders"
    assert len(bank.sql(sql)) == 2
    client.shares.delete("italy")
    with refused("table_not_found"):
        bank.sql(sql)


def test_a_manifest_declares_recipients_and_shares(owner, client):
    client.sql(f"CREATE TABLE marts.orders AS {ORDERS}")
    tables = [{"table": "marts.orders", "row_filter": "id < 1"}, "sales.clicks"]
    document = {"fondaco": 1, "name": "partners", "streams": {"sales.clicks": {}}, "recipients": {"bank": {}}}
    shares = {"shares": {"some": {"tables": tables, "recipients": ["bank"]}}}
    assert "downloaded by bank" in str(client.manifests.plan(document | shares))
    assert not client.shares.recipients()
    client.manifests.apply(document | shares)
    assert not client.manifests.plan(document | shares).changes
    bank = person(owner, client.shares.rotate("bank"))
    assert bank.column(f"SELECT id FROM {owner.tenant}.marts.orders") == [0]
    assert "grants" not in str(client.manifests.export())
    client.manifests.apply(document)
    with refused("table_not_found"):
        bank.sql(f"FROM {owner.tenant}.marts.orders")


def test_the_commands(owner, client, monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("FONDACO_URL", owner.url)
    monkeypatch.setenv("FONDACO_TOKEN", owner.token)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as exited:
            main(["shares", *map(str, arguments)])
        assert not exited.value.code
        return capsys.readouterr().out

    client.sql(f"CREATE TABLE marts.orders AS {ORDERS}")
    assert "id < 2" in run("put", "some", "marts.orders", "--column", "id", "--where", "id < 2")
    assert "fdc_" not in run("create-recipient", "bank", "--share", "some", "--output", file := tmp_path / "bank.share")
    assert json.loads(file.read_text())["endpoint"] == f"{owner.url}/delta-sharing"
    assert file.stat().st_mode & 0o077 == 0
    assert json.loads(run("remove", "some", "--to", "bank", "--json"))["recipients"] == []
    assert "bank" in run("add", "some", "--to", "bank")
    assert all("bank" in run(*each) for each in (["list"], ["show", "some"], ["recipients"]))
    assert all("fdc_" in run(*each) for each in (["rotate", "bank"], ["profile"]))
    assert json.loads(run("received", "--json")) == []
    assert [run(*each).split()[0] for each in (["revoke", "bank"], ["end-recipient", "bank"], ["delete", "some"])] == [
        "Revoked",
        "Ended",
        "Deleted",
    ]
