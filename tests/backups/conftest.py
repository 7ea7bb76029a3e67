import json
import os
import threading
from itertools import count
from types import SimpleNamespace

import pytest

from fondaco.cli import main
from fondaco.core.settings import Settings
from tests import shapes
from tests.harness import Node, User, eventually
from tests.services import new_installation

EMBEDDED = {"database_url": None, "storage_url": None, "secret_key": None}
BUSY = {"streams": {"flush_seconds": 0.05}, "tables": {"upkeep_seconds": 0.1, "sweep_seconds": 1}}


class Site:
    """An installation of one shape, whatever the shape of the other tests."""

    def __init__(self, data, shape, **settings):
        self.data, self.node = data, None
        self.shared = (new_installation(*shapes.services()) if shape == "cluster" else EMBEDDED) | settings

    @property
    def settings(self):
        return Settings(data=self.data, **self.shared)

    @property
    def variables(self):
        return shapes.as_variables({name: value for name, value in self.shared.items() if value} | {"data": self.data})

    def start(self, clock=None, **settings):
        self.node = Node(self.data, clock, **self.shared | settings)
        return self.node.operator

    def stop(self):
        if self.node:
            self.node.stop()
        self.node = None

    def as_seen_by(self, user):
        return User(self.node.url, user.token, user.name)


@pytest.fixture
def site(tmp_path):
    made = []

    def make(shape="embedded", **settings):
        made.append(Site(tmp_path / f"data-{len(made)}", shape, **settings))
        return made[-1]

    yield make
    for each in made:
        each.stop()


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs a command with a site's settings."""

    def run_command(site, *arguments, **variables):
        capsys.readouterr()
        with monkeypatch.context() as patched, pytest.raises(SystemExit) as exited:
            for name in [each for each in os.environ if each.startswith("FONDACO_")]:
                patched.delenv(name)
            for name, value in (site.variables | variables).items():
                patched.setenv(name, value)
            main([str(each) for each in arguments])
        out, err = capsys.readouterr()
        answer = json.loads(out.splitlines()[-1]) if "--json" in arguments and out else None
        return SimpleNamespace(code=exited.value.code, out=out, err=err, answer=answer)

    return run_command


def batch(number):
    """Every fifth is large enough to be staged as a file."""
    return [{"batch": number, "line": at, "text": "" if number % 5 else "x" * 40_000} for at in range(10)]


class Load:
    """Keyed batches and SQL writes, without a pause."""

    def __init__(self, user):
        self.user, self.stream, self.sent, self.written = user, user.stream("sales.orders"), 0, 0
        user.sql("CREATE TABLE sales.ledger AS SELECT 0 AS n")
        self._stopping, self._errors = threading.Event(), []
        self._threads = [threading.Thread(target=self._repeat, args=[each]) for each in (self._send, self._write)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        eventually(lambda: self._errors or (self.sent > 5 and self.written > 1))
        return self

    def __exit__(self, *_):
        self._stopping.set()
        for thread in self._threads:
            thread.join()
        assert self._errors == []

    def _repeat(self, step):
        try:
            for number in count(1):
                step(number)
                if self._stopping.wait(0.1):
                    return
        except Exception as error:
            self._errors.append(error)

    def _send(self, number):
        self.user.send(self.stream, batch(number), Idempotency_Key=f"batch-{number}")
        self.sent = number

    def _write(self, number):
        self.user.sql(f"INSERT INTO sales.ledger VALUES ({number})")
        self.written = number


def erase(user, email):
    started = user.call("POST", "/erasures", {"people": [{"identifiers": [{"field": "email", "value": email}]}]})
    return eventually(lambda: (found := user.call("GET", f"/erasures/{started['id']}"))["state"] == "done" and found)


def contents(folder):
    """Without the files that opening SQLite makes and removes."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix not in (".db-wal", ".db-shm"))
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
