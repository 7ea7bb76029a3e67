import os

import pytest

from fondaco import Client
from tests.client.relay import Relay


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path):
    """Keeps the developer's settings, servers and state out of the test, and the test out of them."""
    for name in [name for name in os.environ if name.startswith("FONDACO_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def client(owner):
    with Client(owner.url, owner.token) as connected:
        yield connected


@pytest.fixture
def relay(node):
    with Relay(node.url) as running:
        yield running


@pytest.fixture
def relayed(relay, owner):
    """The owner's client, by way of the relay."""
    with Client(relay.url, owner.token) as connected:
        yield connected
