"""Real servers for tests: one in a thread, with a clock to move, and one in a process, to kill."""

import json
import os
import secrets
import subprocess
import sys
import threading
import time
from datetime import timedelta
from pathlib import Path

import httpx
import pytest

from fondaco.app.server import Server
from fondaco.core.clock import Clock
from fondaco.core.settings import Settings
from tests import shapes

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


def shared(name):
    """A file of the public test sets, which live beside the checkout."""
    path = SHARED_DATA / name
    if not path.exists():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"the test data {name} is absent")
    return path


def eventually(check, seconds=30):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


def ndjson(events):
    return "".join(json.dumps(event) + "\n" for event in events).encode()


class MovableClock(Clock):
    def __init__(self, **offset):
        self.offset = timedelta(**offset)

    def advance(self, **by):
        self.offset += timedelta(**by)

    def micros(self):
        return super().micros() + self.offset // timedelta(microseconds=1)


class Refused(Exception):
    """A problem document. `str()` starts with its code, for `pytest.raises(match=...)`."""

    def __init__(self, response):
        assert response.headers["content-type"] == "application/problem+json"
        self.response, self.problem, self.status = response, response.json(), response.status_code
        super().__init__(f"{self.problem['code']}: {self.problem['detail']}")


def refused(pattern):
    return pytest.raises(Refused, match=pattern)


class User:
    """Speaks plain HTTP, so that tests hold the REST interface itself to its promises."""

    def __init__(self, url, token, name, pg_port=None):
        self.url, self.token, self.name, self.pg_port = url, token, name, pg_port
        self.tenant = name.partition("/")[0]
        self.http = httpx.Client(
            base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=120, verify=False, trust_env=False
        )

    @property
    def pg(self):
        """As keywords for a Postgres client."""
        user = self.name.partition("/")[2]
        return {"host": "127.0.0.1", "port": self.pg_port, "user": user, "password": self.token, "dbname": self.tenant}

    @property
    def dsn(self):
        return "postgresql://{user}:{password}@{host}:{port}/{dbname}".format(**self.pg)

    def call(self, method, path, body=None, **options):
        response = self.http.request(method, f"/v1{path}", json=body, **options)
        if response.is_error:
            raise Refused(response)
        return response.json() if response.content else None

    def stream(self, name="sales.orders", **settings):
        return self.call("PUT", f"/streams/{name}", settings)["name"]

    def send(self, stream, events, **headers):
        body = events if isinstance(events, bytes) else ndjson(events)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return self.call("POST", f"/streams/{stream}/events", content=body, headers=headers)

    def flush(self, stream):
        self.call("POST", f"/streams/{stream}/flush")

    def sql(self, sql, parameters=None, **options):
        return self.call("POST", "/sql", {"sql": sql, "parameters": parameters, **options})["rows"]

    def column(self, sql, parameters=None):
        return [row[0] for row in self.sql(sql, parameters)]

    def grant(self, table, to, privilege="select", **terms):
        return self.call("POST", "/grants", {"table": table, "to": to, "privilege": privilege, **terms})

    def new_tenant(self, name=None):
        return self._holder(self.call("POST", "/tenants", {"name": name or f"t{secrets.token_hex(4)}"}))

    def new_account(self, name):
        return self._holder(self.call("POST", "/service-accounts", {"name": name}))

    def new_user(self, name, admin=False):
        invitation = self.call("POST", "/invitations", {"name": name, "admin": admin})["invitation"]
        return self._holder(self.call("POST", "/invitations/accept", {"invitation": invitation}))

    def _holder(self, answer):
        return User(self.url, answer["token"], answer["principal"], self.pg_port)


class Node:
    """A server in a thread of the test's process."""

    def __init__(self, data, clock=None, pg_port=0, **settings):
        self.data, self.clock = data, clock or MovableClock()
        ready = threading.Event()
        # A scan that came at some moment of a test would mask its data for colleagues.
        settings.setdefault("privacy", {"poll_seconds": 3600})
        settings = shapes.settings_for(data) | settings
        self.server = Server(
            Settings(data=data, port=0, pg_port=pg_port, **settings), lambda *_: ready.set(), self.clock
        )
        self.platform, self.url = self.server.platform, self.server.url
        self.pg_port = httpx.URL(self.server.postgres_url).port
        self._thread = threading.Thread(target=self.server.serve_until_stopped, daemon=True)
        self._thread.start()
        assert ready.wait(60)
        self.operator = User(self.url, (data / "token").read_text(), "main/admin", self.pg_port)

    def stop(self):
        self.server.should_exit = True
        self._thread.join(60)


class Process:
    """`fondaco serve` in a process of its own."""

    def __init__(self, folder, *arguments, port=0, **variables):
        self.data, self.log = folder / "data", folder / f"server-{secrets.token_hex(4)}.log"
        environment = {**os.environ, "XDG_STATE_HOME": str(folder / "state"), "FONDACO_PG_PORT": "0"}
        environment |= shapes.as_variables(shapes.settings_for(self.data))
        environment |= {"FONDACO_PRIVACY__POLL_SECONDS": "3600", **variables}
        command = [sys.executable, "-m", "fondaco", "serve", "--data", self.data, "--port", str(port), *arguments]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=log)
        try:
            ready = eventually(self._ready_record, 60)
        except BaseException:
            self.stop()
            raise
        self.url = ready["url"]
        self.port, self.pg_port = httpx.URL(self.url).port, httpx.URL(ready["postgres"]).port
        self.operator = User(self.url, (self.data / "token").read_text(), "main/admin", self.pg_port)

    def records(self):
        lines = self.log.read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line.startswith("{") and line.endswith("\n")]

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _ready_record(self):
        assert self.process.poll() is None, self.log.read_text()
        return next((record for record in self.records() if record["event"] == "ready"), None)
