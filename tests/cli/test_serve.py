import json
import os
import socket
import subprocess
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal

import pytest

from fondaco import Client
from fondaco.cli.exits import ExitCode
from fondaco.demo import order_batches, order_events, traffic
from tests.cli.terminal import FONDACO, piped
from tests.harness import eventually
from tests.pgwire.clients import psql


@contextmanager
def running_demo(**variables):
    command = [*FONDACO, "demo", "--data", "my demo", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env={**os.environ, **variables}) as process:
        try:
            yield json.loads(process.stdout.readline())
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "variables", "code", "words"),
    [
        (["--port", "70000"], {}, ExitCode.USAGE, "--port: "),
        ([], {"FONDACO_SQL__MEMORY_MB": "lots"}, ExitCode.USAGE, "FONDACO_SQL__MEMORY_MB: "),
        ([], {"FONDACO_SQL__MEMORY": "1"}, ExitCode.USAGE, "No such setting"),
        (["--tls-cert", "missing.pem"], {}, ExitCode.FAILED, "TLS certificate"),
        (["--data", "damaged"], {}, ExitCode.FAILED, "not a database"),
    ],
)
def test_a_failed_start_is_one_line(tmp_path, arguments, variables, code, words):
    (tmp_path / "damaged/databases").mkdir(parents=True)
    (tmp_path / "damaged/databases/control.db").write_text("no database" * 100)
    outcome = piped("serve", *arguments, FONDACO_PORT="0", **variables)
    assert (outcome.returncode, outcome.stderr.count("\n")) == (code, 1), outcome.stderr
    assert words in outcome.stderr


@pytest.mark.slow
def test_options_override_settings_and_commands_find_the_server(start_process):
    server = start_process("--pg-port", "0", FONDACO_PORT="no port", FONDACO_PG_PORT="none", FONDACO_DATA="elsewhere")
    assert psql(server.operator, "SELECT 1") == "1\n"
    assert json.loads(piped("whoami", "--json").stdout)["url"] == server.url


@pytest.mark.slow
def test_the_demo_loads_once_and_its_suggestions_work_as_pasted(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        with running_demo(FONDACO_PORT=port) as demo:
            assert not demo["url"].endswith(f":{port}")
            assert demo["postgres_url"].startswith("postgresql://127.0.0.1:")
            bare = {"PATH": str(tmp_path), "XDG_STATE_HOME": str(tmp_path / "other state")}
            for suggestion in demo["suggestions"]:
                pasted = subprocess.run(suggestion["command"], shell=True, env=bare, cwd="/", capture_output=True)
                assert (pasted.returncode, bool(pasted.stdout)) == (0, True), pasted
            client = Client()
            grades = {each.name: each.grade for each in client.products.list()}
            assert {name.partition(".")[0] for name in grades} == {"main", "logistics", "finance"}
            assert set(grades.values()) == {"stable", "investigable", "internal"}
            assert len(client.agreements.list(side="provider", state="requested")) == 1
            assert "email" in [each.kind for each in client.pii.findings(state="open")]
            (advice,) = client.advice.list()
            client.advice.reject(advice.id)
            first = client.streams.describe(traffic.ORDERS).statistics
            eventually(lambda: client.streams.describe(traffic.ORDERS).statistics.events > first.events)
    with running_demo(FONDACO_PORT="0"):
        second = Client().streams.describe(traffic.ORDERS).statistics
        assert Client().advice.list() == []
    assert 10_000 < first.events < second.events < first.events + 1000
    assert second.quarantined == 3


def test_generated_orders_are_seeded_and_add_up():
    texts = list(order_events(1000, seed=7))
    assert b"".join(order_batches(1000, 300, seed=7)).splitlines() == texts != list(order_events(1000, seed=8))
    assert 350 < sum(map(len, texts)) / len(texts) < 390
    orders = [json.loads(text, parse_float=Decimal) for text in texts]
    times = [datetime.fromisoformat(order["placed_at"]) for order in orders]
    assert times == sorted(times)
    assert all(order["total"] == sum(item["price"] * item["quantity"] for item in order["items"]) for order in orders)
