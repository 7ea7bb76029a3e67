import json

import pytest

from fondaco import Client
from fondaco.cli.exits import ExitCode
from tests.cli.conftest import node, run, signed_in  # noqa: F401
from tests.cli.terminal import on_terminal, piped
from tests.client.conftest import own_environment  # noqa: F401

# The fixtures above come back as arguments.
# ruff: noqa: F811


@pytest.fixture
def march(tmp_path):
    path = tmp_path / "march.csv"
    path.write_text("Orders\nid;zip;day\n1;10115;01/02/2024\n")
    return path


def test_load_asks_what_it_cannot_know_and_then_says_what_it_did(run, owner, march):
    code, _, err = run("load", "sales.new", march.name)
    assert code == ExitCode.REFUSED
    assert err.startswith("fondaco: march.csv: Line 3, column 'day': '01/02/2024'")
    code, out, err = run("load", "sales.new", march.name, "--date-format", "%d/%m/%Y", "--text", "zip", "--text", "id")
    assert (code, err) == (0, f"Created stream {owner.tenant}.sales.new.\n")
    assert out == "march.csv: 1 accepted, 0 quarantined (csv, delimiter ';', header on line 2, 1 row skipped).\n"
    assert owner.sql("SELECT payload, _source FROM sales.new__raw") == [
        ['{"id":"1","zip":"10115","day":"2024-02-01"}', "file:march.csv"]
    ]


def test_json_output_names_the_files_that_were_stored_before_a_failure(run, orders, march, tmp_path):
    (tmp_path / "a.ndjson").write_text('{"n":1}\n{\n')
    code, out, _ = run("load", orders, "a.ndjson", march, "--json")
    answer = json.loads(out)
    assert (code, answer["accepted"], answer["quarantined"]) == (ExitCode.REFUSED, 1, 1)
    assert [each["file"] for each in answer["files"]] == ["a.ndjson"]
    assert run("load", orders, "a.ndjson").code == ExitCode.QUARANTINED


@pytest.mark.slow
def test_a_terminal_shows_progress_and_a_pipe_is_read(signed_in, orders, march):
    assert "march.csv: reading" in on_terminal("load", orders, march.name, "--text", "day")
    done = piped("load", orders, "-", stdin="a\tb\n1\t2\n")
    assert (done.stdout, done.stderr) == ("stdin: 1 accepted, 0 quarantined (tsv, header on line 1).\n", "")


def test_the_sdk_loads_once_for_a_key(owner, orders, march):
    sent = []
    with Client(owner.url, owner.token) as client:
        for _ in range(2):
            receipt = client.load(orders, march, text=["day"], idempotency_key="march", on_progress=sent.append)
    assert [(each.name, each.kind) for each in receipt.layout.columns][1:] == [("zip", "number"), ("day", "text")]
    assert sent == [march.stat().st_size] * 2
    assert owner.column(f"SELECT count(*) FROM {orders}__raw") == [1]
