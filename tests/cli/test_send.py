import gzip
import json
from pathlib import Path

from fondaco.cli.exits import ExitCode
from fondaco.client import Batch
from fondaco.client.batches import save_batches
from tests.cli.terminal import on_terminal, piped
from tests.client.relay import PASS, gateway_answer
from tests.harness import ndjson, shared


def test_a_missing_stream_is_created_once_and_said_so(run, owner):
    Path("a.json").write_text('{"n": 1}')
    assert run("send", "sales.new", "a.json") == (
        0,
        "1 accepted, 0 quarantined.\n",
        f"Created stream {owner.tenant}.sales.new.\n",
    )
    assert run("send", "sales.new", "a.json").err == ""


def test_problems_name_their_file_and_line(run, orders):
    Path("a.ndjson").write_bytes(ndjson({"n": n} for n in range(500)) + b"oops\n")
    Path("b.gz").write_bytes(gzip.compress(b'\n{"n":\n{"n": 1}\n'))
    outcome = run("send", orders, "a.ndjson", "b.gz", "--batch-kb", 1, "--json")
    answer = json.loads(outcome.out)
    assert (outcome.code, answer["accepted"], answer["quarantined"]) == (ExitCode.QUARANTINED, 501, 2)
    assert [(problem["file"], problem["line"]) for problem in answer["problems"]] == [("a.ndjson", 501), ("b.gz", 2)]
    assert "a.ndjson:501: " in run("send", orders, "a.ndjson").err


def test_a_missing_file_stops_the_command_before_anything_is_sent(run, ask):
    Path("a.json").write_text("{}")
    assert run("send", "sales.new", "a.json", "missing.json").code == ExitCode.USAGE
    assert ask("streams", "list") == []


def test_a_failure_part_way_says_what_is_stored(run, relay, owner, orders, monkeypatch):
    Path("a.ndjson").write_bytes(ndjson({"n": n} for n in range(500)))
    monkeypatch.setenv("FONDACO_URL", relay.url)
    relay.faults = [PASS, gateway_answer(503)]
    outcome = run("send", orders, "a.ndjson", "--batch-kb", 1, "--retry-seconds", 0)
    (stored,) = owner.column(f"SELECT count(*) FROM {orders}__raw")
    assert (outcome.code, outcome.out) == (ExitCode.FAILED, f"{stored} accepted, 0 quarantined.\n")
    assert f"a.ndjson: Sending stopped after {stored} events" in outcome.err


def test_standard_input_is_sent_with_no_progress_bar(signed_in, orders):
    outcome = piped("send", orders, stdin='[{"n": 1}, {"n": 2}]')
    assert (outcome.returncode, outcome.stdout, outcome.stderr) == (0, "2 accepted, 0 quarantined.\n", "")


def test_a_terminal_gets_a_progress_bar(signed_in, orders):
    Path("[red]a.json").write_text("{}")
    assert "[red]a.json: 1 events" in on_terminal("send", orders, "[red]a.json")


def test_saved_batches_are_resent_once(ask, owner, orders, tmp_path):
    saved = save_batches([Batch.of(orders, [b'{"n":1}'])], tmp_path)
    assert [ask("resend", saved)["accepted"] for _ in range(2)] == [1, 1]
    assert owner.column(f"SELECT payload FROM {orders}__raw") == ['{"n":1}']


def test_real_events_arrive_byte_for_byte(ask, owner, orders):
    file = shared("json/github_webhooks.ndjson")
    ask("send", orders, file, "--batch-kb", 256)
    stored = owner.column(f"SELECT payload FROM {orders}__raw ORDER BY _id")
    assert [payload.encode() for payload in stored] == file.read_bytes().splitlines()
