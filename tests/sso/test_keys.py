from concurrent.futures import ThreadPoolExecutor

import pytest

from fondaco import Client
from fondaco.client import ServerFailed, Unauthenticated
from tests.harness import Node, User, eventually, refused
from tests.sso.issuer import CLIENT_ID, new_key


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """These tests move the clock."""
    running = Node(tmp_path_factory.mktemp("node"))
    yield running
    running.stop()


def is_refused(whoami, token):
    try:
        whoami(token)
    except Unauthenticated:
        return True
    return False


def test_a_new_key_is_fetched_but_forgeries_cause_few_fetches(issuer, whoami, node):
    whoami(issuer.token())
    issuer.keys.append(new_key())
    issuer.requests.clear()
    node.clock.advance(seconds=11)
    assert whoami(issuer.token())
    node.clock.advance(seconds=-5)
    assert all(is_refused(whoami, issuer.token(key=new_key())) for _ in range(10))
    assert len(issuer.asked("/keys")) == 1


def test_a_withdrawn_key_stops_working(issuer, whoami, node):
    whoami(old := issuer.token())
    issuer.keys = [new_key()]
    node.clock.advance(minutes=6)
    assert eventually(lambda: is_refused(whoami, old))


def test_keys_outlast_an_outage_for_an_hour(issuer, whoami, node):
    whoami(issuer.token())
    issuer.is_down = True
    node.clock.advance(minutes=30)
    assert whoami(issuer.token())
    node.clock.advance(minutes=31)
    with pytest.raises(ServerFailed) as raised:
        whoami(issuer.token())
    assert (raised.value.status, raised.value.retryable) == (503, True)
    issuer.is_down = False
    node.clock.advance(seconds=11)
    assert whoami(issuer.token())


def test_an_issuer_that_hangs_holds_up_nobody_else(issuer, start_issuer, operator, owner, whoami, node):
    other = start_issuer()
    operator.sso.set_issuer(f"{owner.tenant}/other", url=other.url, client_id=CLIENT_ID)
    issuer.requests.clear()
    issuer.answering.clear()
    with ThreadPoolExecutor(1) as background:
        background.submit(whoami, issuer.token())
        eventually(lambda: issuer.requests)
        with refused("unavailable"):
            User(node.url, issuer.token(), owner.name).send("sales.orders", [{}])
        assert whoami(other.token())
        assert whoami(owner.token)
        issuer.answering.set()


def test_a_token_in_use_never_waits_for_its_issuer_and_ends_when_it_expires(issuer, node, owner):
    analyst = User(node.url, issuer.token(), owner.name)
    stream = analyst.stream("own.clicks")
    issuer.is_down = True
    node.clock.advance(hours=2)
    Client(node.url, owner.token).groups.create("outdates-tickets")
    assert analyst.send(stream, [{}])["accepted"] == 1
    node.clock.advance(days=1)
    try:
        with refused("expired"):
            analyst.send(stream, [{}])
    finally:
        node.clock.advance(days=-1)
