import json
from typing import NamedTuple

import pytest

from fondaco.cli import main
from tests.client.conftest import own_environment, relay  # noqa: F401
from tests.harness import Process


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(scope="session")
def node(tmp_path_factory):
    """In a process of its own, so that its log stays out of the output of commands."""
    running = Process(tmp_path_factory.mktemp("node"))
    yield running
    running.stop()


@pytest.fixture
def signed_in(own_environment, owner, monkeypatch):  # noqa: F811
    monkeypatch.setenv("FONDACO_URL", owner.url)
    monkeypatch.setenv("FONDACO_TOKEN", owner.token)


@pytest.fixture
def run(signed_in, capsys):
    """Runs a command as the owner, in this process."""

    def run_command(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as exited:
            main([str(each) for each in arguments])
        return Outcome(exited.value.code, *capsys.readouterr())

    return run_command


@pytest.fixture
def ask(run):
    """The JSON answer of a command that succeeds."""

    def ask_command(*arguments):
        outcome = run(*arguments, "--json")
        assert outcome.code == 0, outcome.err
        return json.loads(outcome.out)

    return ask_command
