import threading
import webbrowser

import httpx
import pytest

from fondaco import Client
from tests.client.conftest import client, own_environment  # noqa: F401
from tests.sso.issuer import CLIENT_ID, LocalIssuer


@pytest.fixture(autouse=True)
def browser(monkeypatch):
    """Stands in for the real one. It only follows redirects."""

    class Browser:
        opened = threading.Event()

        def open(self, page):
            self.opened.set()
            httpx.get(page, follow_redirects=True, trust_env=False, verify=False)

    standing_in = Browser()
    monkeypatch.setattr(webbrowser, "open", standing_in.open)
    return standing_in


@pytest.fixture
def start_issuer():
    started = []

    def start():
        started.append(LocalIssuer())
        return started[-1]

    yield start
    for each in started:
        each.stop()


@pytest.fixture
def operator(node):
    with Client(node.url, node.operator.token) as connected:
        yield connected


@pytest.fixture
def corp(owner):
    """The name of the issuer of the owner's tenant."""
    return f"{owner.tenant}/corp"


@pytest.fixture
def issuer(start_issuer, operator, corp):
    started = start_issuer()
    operator.sso.set_issuer(corp, url=started.url, client_id=CLIENT_ID)
    yield started
    # A later test's issuer may get the same port.
    for each in operator.sso.issuers():
        operator.sso.remove_issuer(each.name)


@pytest.fixture
def whoami(node):
    def ask(token, url=node.url):
        with Client(url, token) as connected:
            return connected.whoami()

    return ask
