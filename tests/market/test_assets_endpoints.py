import json

import pytest

from fondaco import Client
from fondaco.client.errors import AccessDenied, Busy, InvalidRequest, ServerFailed
from tests.harness import Node
from tests.market.test_assets_sql import CHART, CREDIT
from tests.market.test_assets_streams import agree, uses
from tests.notifications.endpoints import Receiver

SECRET = "Bearer sesame-0123456789"


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    running = Node(tmp_path_factory.mktemp("node"), outbound={"allow": "127.0.0.1"})
    yield running
    running.stop()


@pytest.fixture
def models():
    served = [Receiver(), Receiver()]
    for number, each in enumerate(served, 1):
        each.answer(200, json.dumps({"score": number}))
    yield served
    for each in served:
        each.close()


def endpoint(url, **more):
    return {"risk": {"kind": "endpoint", "url": url, **more}}


def test_a_call_carries_the_owners_credential_to_its_origin_alone(node, seller, buyer, stranger, models):
    old, new = models
    name, agreement = agree(seller, buyer, endpoint(f"{old.url}/v1"))
    seller.assets.set_credential(name, old.url, SECRET)
    assert buyer.assets.call(name, "risk", {"age": 30}).output == {"score": 1}
    (sent,) = old.requests
    assert (sent.body, sent.headers["Authorization"]) == (b'{"age":30}', SECRET)
    assert stranger.token not in str(sent)
    seller.products.change(name, assets=endpoint(new.url, promote=False))
    assert seller.assets.call(name, "risk", version=2).output == {"score": 2}
    assert buyer.assets.call(name, "risk").version == 1
    seller.products.promote(name, "risk", 2)
    assert buyer.assets.call(name, "risk").output == {"score": 2}
    assert "sesame" not in str(new.requests)
    seller.products.rollback(name, "risk")
    assert buyer.assets.call(name, "risk").output == {"score": 1}
    assert old.requests[-1].headers["Authorization"] == SECRET
    assert "sesame" not in str([seller.products.get(name), seller.manifests.export(), seller.assets.credentials(name)])
    assert not any(b"sesame" in file.read_bytes() for file in node.data.glob("control*") if file.is_file())
    assert "127.0.0.1" not in str(buyer.products.get(name))
    with pytest.raises(AccessDenied):
        buyer.assets.set_credential(name, old.url, SECRET)
    seller.agreements.revoke(agreement.id)
    with pytest.raises(AccessDenied):
        buyer.assets.call(name, "risk")
    assert uses(buyer) == 4


def test_calls_have_limits_and_only_answers_are_metered(node, seller, buyer, models):
    served, other = models
    limits = {"input_schema": {"type": "array"}, "max_input_mb": 0.001, "max_output_mb": 0.001}
    name, _ = agree(seller, buyer, endpoint(served.url, **limits))
    seller.assets.set_credential(name, served.url, SECRET)
    for given, problem in [({}, "schema"), (["x" * 2000], "up to 0.001 MB")]:
        with pytest.raises(InvalidRequest, match=problem):
            buyer.assets.call(name, "risk", given)
    assert served.requests == []
    for answer, error, problem in [
        ((422, "No such age"), InvalidRequest, "No such age"),
        ((400, f"You sent {SECRET}"), ServerFailed, "withheld"),
        ((500, "A trace"), ServerFailed, "status 500.$"),
        ((307, "", f"Location: {other.url}\r\n"), ServerFailed, "status 307"),
        ((200, "<html>"), ServerFailed, "JSON"),
        ((200, "1" * 2000), ServerFailed, "too large"),
    ]:
        served.answer(*answer)
        with pytest.raises(error, match=problem):
            buyer.assets.call(name, "risk", [])
    seller.products.change(name, assets=endpoint(f"{served.url}/hang", timeout_seconds=0.1))
    with pytest.raises(ServerFailed, match="too slow") as failure:
        buyer.assets.call(name, "risk")
    assert ("127.0.0.1" in str(failure.value), other.requests, uses(buyer)) == (False, [], 0)
    seller.products.change(name, assets=endpoint(other.url, calls_per_minute=1))
    node.clock.advance(seconds=60 - node.clock.now().second)
    buyer.assets.call(name, "risk")
    with pytest.raises(Busy, match="1 calls a minute"):
        buyer.assets.call(name, "risk")
    node.clock.advance(minutes=1)
    assert buyer.assets.call(name, "risk").output == {"score": 2}


def test_the_outbound_policy_holds(start_node, models):
    operator = start_node().operator
    client = Client(operator.url, operator.token)
    client.products.create("p", assets=endpoint(models[0].url))
    with pytest.raises(ServerFailed, match="FONDACO_OUTBOUND__ALLOW"):
        client.assets.call("p", "risk")
    assert models[0].connections == 0


def test_a_manifest_declares_assets_and_credentials(product, seller, models, monkeypatch):
    monkeypatch.setenv("KEY", SECRET)
    url = models[0].url
    package = {"kind": "dbt_package", "files": {"dbt_project.yml": "name: logic\n", "models/a.sql": "SELECT 1"}}
    assets = endpoint(url) | {"orders": {"table": "marts.orders"}, "sales": CHART, "credit": CREDIT, "logic": package}
    credentials = {f"p@{url}": {"header": "X-Key", "secret": {"env": "KEY"}}}
    manifest = {"name": "m", "products": {"p": {"assets": assets}}, "endpoint_credentials": credentials}
    assert len(seller.manifests.apply(manifest).changes) == 2
    assert seller.manifests.plan(manifest).changes == seller.manifests.plan(seller.manifests.export("e")).changes == []
    seller.assets.call("p", "risk")
    assert models[0].requests[0].headers["X-Key"] == SECRET
    seller.manifests.apply(manifest | {"endpoint_credentials": {}})
    assert seller.assets.credentials("p") == []


@pytest.mark.parametrize("echo", [r"sesame\u002B12\/34\u003d", "sesame%2B12%2F34%3D"])
def test_an_escaped_credential_is_withheld_too(seller, buyer, models, echo):
    name, _ = agree(seller, buyer, endpoint(models[0].url))
    seller.assets.set_credential(name, models[0].url, "Bearer sesame+12/34=")
    models[0].answer(400, f'{{"key": "{echo}"}}')
    with pytest.raises(ServerFailed, match="repeats its credential"):
        buyer.assets.call(name, "risk")
