import re
import secrets
import socket
from pathlib import Path

import pytest

from fondaco.cli import COMMANDS, load_command
from fondaco.cli.exits import ExitCode
from tests.cli.terminal import piped

REFERENCE = (Path(__file__).parents[2] / "docs/cli.md").read_text()


def every_command():
    for name in COMMANDS:
        command = load_command(name)
        subcommands = getattr(command, "commands", {})
        yield from [(f"{name} {each}", subcommands[each]) for each in subcommands] or [(name, command)]


def test_help_imports_nothing_heavy():
    outcome = piped("--help", PYTHONPROFILEIMPORTTIME="1")
    imported = set(re.findall(r"\| +(\w+)", outcome.stderr))
    assert "service-accounts" in outcome.stdout
    assert "typer" in imported
    assert not imported & {"rich", "httpx", "pydantic", "pyarrow", "numpy", "duckdb", "sqlalchemy", "fastapi"}


def test_every_command_takes_json_and_is_in_the_reference():
    for name, command in every_command():
        options = [each.opts[0] for each in command.params if each.opts[0].startswith("--")]
        rows = (line for line in REFERENCE.splitlines() if line.startswith("|"))
        row = next((line for line in rows if f"`{name}" in line.split("|")[1]), None)
        assert row, name
        assert "--json" in options, name
        assert [option for option in options if option not in row] == ["--json"], name


def test_every_exit_code_is_in_the_reference():
    assert [code for code in ExitCode if f"\n| {code.value} |" not in REFERENCE] == []


def test_each_kind_of_failure_has_its_exit_code(run, monkeypatch):
    assert run("stream").code == run("grants", "revoke").code == ExitCode.USAGE
    missing = run("streams", "describe", "sales.missing")
    assert (missing.code, missing.out, missing.err.count("\n")) == (ExitCode.REFUSED, "", 1)
    assert missing.err.endswith("[table_not_found]\n")
    assert run("tenants", "create", "mine").code == ExitCode.REFUSED
    assert run("streams", "list", "--prefix", "\udcff").code == ExitCode.USAGE
    monkeypatch.setenv("FONDACO_TOKEN", "wrong")
    assert run("whoami").code == ExitCode.UNAUTHENTICATED
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        monkeypatch.setenv("FONDACO_URL", f"http://127.0.0.1:{refusing.getsockname()[1]}")
        assert run("whoami").code == ExitCode.UNREACHABLE


def test_streams_are_made_changed_deleted_and_restored(ask, run):
    Path("schema.json").write_text("{}")
    assert ask("streams", "create", "sales.orders", "--schema", "schema.json", "--retention-days", 30)["schema"] == {}
    changed = ask("streams", "change", "sales.orders", "--clear", "schema")
    assert (changed["schema"], changed["retention_days"]) == (None, 30)
    assert re.search(r"^retention_days +30$", run("streams", "describe", "sales.orders").out, re.MULTILINE)
    assert run("streams", "flush", "sales.orders").out == "Flushed sales.orders.\n"
    assert ask("streams", "history", "sales.orders") == []
    assert [ask("streams", "delete", "sales.orders")] == ask("streams", "dropped")
    restored = ask("streams", "restore", "sales.orders", "--to", "sales.back")
    assert [stream["name"] for stream in ask("streams", "list")] == [restored["name"]]


def test_people_groups_and_grants_are_managed(ask, run, owner, orders):
    reader = ask("users", "accept", ask("users", "invite", "reader")["invitation"])["principal"]
    assert ask("users", "set-admin", reader)["admin"]
    assert not ask("users", "set-admin", reader, "--no-admin")["admin"]
    group = ask("groups", "create", "analysts")["name"]
    assert {"name": reader, "admin": True} in ask("groups", "add-member", group, reader, "--admin")["members"]
    assert reader in run("groups", "describe", group).out
    assert len(ask("groups", "remove-member", group, reader)["members"]) == 1
    assert group in run("groups", "list").out
    grant = ask("grants", "create", orders, group, "--privilege", "write")
    assert (grant["privilege"], [grant]) == ("write", ask("grants", "list", "--table", orders))
    assert ask("grants", "revoke", grant["id"]) == {"revoked": grant["id"]}
    assert ask("audit", "list", "--limit", 1)[0]["action"] == "grant.revoked"
    ask("users", "deactivate", reader)
    assert [user["name"] for user in ask("users", "list") if not user["deactivated_at"]] == [owner.name]


def test_accounts_tokens_and_warehouses_are_managed(ask, run):
    account = ask("service-accounts", "create", "loader")["principal"]
    token = ask("tokens", "create", "--principal", account, "--days", 1)
    ask("tokens", "revoke", token["id"])
    assert [each["id"] for each in ask("tokens", "list", "--principal", account) if each["revoked_at"]] == [token["id"]]
    ask("service-accounts", "deactivate", account)
    assert ask("service-accounts", "list")[0]["deactivated_at"]
    ask("warehouses", "create", "small", "--threads", 1)
    assert ask("warehouses", "change", "small", "--queue-length", 0)["threads"] == 1
    ask("warehouses", "delete", "small")
    assert "small" not in run("warehouses", "list").out
    assert ask("queries", "list") == []
    assert run("queries", "cancel", "none").code == ExitCode.REFUSED


def test_the_holder_of_the_data_directory_recovers_a_token(ask, run, node, monkeypatch):
    monkeypatch.setenv("FONDACO_TOKEN", ask("tokens", "recover", "main/admin", "--data", node.data)["token"])
    assert ask("whoami")["operator"]
    name = f"t{secrets.token_hex(4)}"
    assert ask("tenants", "create", name, "--first-user", "first")["principal"] == f"{name}/first"
    assert name in run("tenants", "list").out
    assert ask("server", "health")["status"] == "ok"
    assert "# TYPE" in run("server", "metrics").out
    assert run("tokens", "recover", "main/nobody", "--data", node.data).code == ExitCode.REFUSED
    assert "not a Fondaco data directory" in run("tokens", "recover", "main/admin", "--data", "nowhere").err


@pytest.mark.parametrize("arguments", [[], ["--all", "--id", "1"]])
def test_discarding_takes_a_clear_selection(run, orders, arguments):
    assert run("quarantine", "discard", orders, *arguments).code == ExitCode.USAGE


def test_quarantined_events_are_fixed_or_discarded(ask, run, owner, orders):
    owner.send(orders, b'{"n":1}\n{"n":\noops\n')
    first, second = ask("quarantine", "list", orders)
    assert f"--after {first['id']}" in run("quarantine", "list", orders, "--limit", 1).err
    assert run("quarantine", "replay", orders).code == ExitCode.QUARANTINED
    assert ask("quarantine", "replay", orders, "--fix", f'{first["id"]}={{"n":2}}')["replayed"] == 1
    assert ask("quarantine", "list", orders) == [second]
    assert ask("quarantine", "discard", orders, "--all") == {"discarded": 1}


def test_usage_is_shown(ask, run, owner, stranger):
    owner.sql("CREATE TABLE t AS SELECT 1 AS wanted, 2 AS idle")
    owner.grant("public.t", stranger.name)
    stranger.sql(f"SELECT wanted FROM {owner.tenant}.public.t")
    assert [each["column"] for each in ask("usage", "columns", "public.t", "--unused")] == ["idle"]
    assert [each["tenant"] for each in ask("usage", "shares")] == [stranger.tenant]
    assert [each["queries"] for each in ask("usage", "performance", "public.t")] == [1]
    assert stranger.name in run("usage", "readers", "public.t").out
