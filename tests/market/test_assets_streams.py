import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal
from itertools import islice

import pytest

from fondaco import Client
from fondaco.client.errors import AccessDenied, InvalidRequest, ProblemError
from tests.governed import canary
from tests.harness import eventually
from tests.tables.test_upkeep import tend


def agree(seller, buyer, held, **terms):
    name = seller.products.publish("p", assets=held).name
    return name, seller.agreements.approve(
        buyer.agreements.request(name, purpose="Tests", duration=timedelta(hours=9), **terms).id
    )


def uses(buyer):
    return sum(line.uses for line in buyer.agreements.statement("consumer").lines)


def numbers(events):
    return [each.payload["n"] for each in events]


def test_each_event_comes_once_from_the_start_a_cursor_a_time_or_now(owner, orders, seller, buyer):
    for first in (0, 10, 20):
        owner.flush(orders)
        owner.send(orders, [{"n": n} for n in range(first, first + 10)])
    name, _ = agree(seller, buyer, {"live": {"kind": "stream", "table": orders}})
    events = list(buyer.assets.follow(name, "live", "start", wait=False))
    assert numbers(events) == list(range(30))
    page = buyer.assets.poll(name, "live", events[7].cursor, limit=5)
    assert (numbers(page.events), page.cursor, page.has_more) == ([8, 9, 10, 11, 12], events[12].cursor, True)
    for first in (10, 20):
        assert numbers(buyer.assets.poll(name, "live", events[first].ingested_at).events) == list(range(first, 30))
    following = buyer.assets.follow(name, "live")
    with ThreadPoolExecutor() as threads:
        taken = threads.submit(lambda: numbers(islice(following, 40)))
        for n in range(30, 70):
            owner.send(orders, [{"n": n}])
            if n % 15 == 0:
                owner.flush(orders)
        assert taken.result() == list(range(30, 70))
    owner.send(orders, b'{"n": 0.12345678901234567890}')
    assert numbers(islice(following, 1)) == [Decimal("0.12345678901234567890")]
    with pytest.raises(InvalidRequest, match="Follow from"):
        buyer.assets.poll(name, "live", "17")


def test_a_filter_is_passed_over_unpaid_and_revocation_ends_the_wait(owner, orders, seller, buyer):
    owner.send(orders, [{"n": n, "is_open": n in (0, 900)} for n in range(1000)])
    name, agreement = agree(seller, buyer, {"live": {"kind": "stream", "table": orders, "row_filter": "is_open"}})
    first = buyer.assets.poll(name, "live", "start", limit=1)
    second = buyer.assets.poll(name, "live", first.cursor, limit=10, wait_seconds=0)
    assert numbers(first.events + second.events) == [0, 900]
    assert buyer.assets.poll(name, "live", second.cursor, wait_seconds=0.2).events == []
    assert uses(buyer) == 2
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(buyer.assets.poll, name, "live", second.cursor, wait_seconds=59)
        seller.agreements.revoke(agreement.id)
        with pytest.raises(AccessDenied):
            waiting.result(30)


def test_a_cursor_expires_with_its_events_or_its_stream(start_node):
    node = start_node()
    owner = node.operator
    client, stream = Client(owner.url, owner.token), owner.stream(retention_days=1)
    client.products.create("p", assets={"live": {"kind": "stream", "table": stream}})
    cursor = client.assets.poll("p", "live", wait_seconds=0).cursor
    owner.send(stream, [{"n": 1}])
    owner.flush(stream)
    node.clock.advance(days=3)
    tend(node)
    owner.send(stream, [{"n": 2}])
    with pytest.raises(ProblemError, match="retention") as refusal:
        client.assets.poll("p", "live", cursor)
    assert refusal.value.code == "cursor_expired"
    page = client.assets.poll("p", "live", "start")
    assert numbers(page.events) == [2]
    client.streams.delete(stream)
    owner.stream()
    with pytest.raises(ProblemError, match="another stream"):
        client.assets.poll("p", "live", page.cursor)


def test_no_marker_leaves_by_any_kind(owner, stranger, seller, buyer):
    stream, _ = canary.plant(owner, stranger, "redact")
    table = {"kind": "stream", "table": stream, "columns": canary.GRANTED_COLUMNS, "row_filter": "region = 'north'"}
    whole = "SELECT e::VARCHAR AS t FROM live e UNION ALL SELECT payload FROM live__raw"
    whole += " UNION ALL SELECT i::VARCHAR FROM live__items i"
    entity = {"dataset": "live", "dimensions": {"tag": "tag", "pin": "pin"}, "measures": {"n": {"aggregate": "count"}}}
    rule = {"name": "seen", "when": f"EXISTS (FROM ({whole}) WHERE contains(t, guess))", "then": {"ok": True}}
    assets = {
        "live": table,
        "chart": {"kind": "chart", "mark": "table", "sql": whole, "reads": ["live"]},
        "rows": {"kind": "algorithm", "sql": whole, "reads": ["live"]},
        "model": {"kind": "logical_model", "entities": {"events": entity}},
        "probe": {"kind": "decision", "inputs": {"guess": {"type": "text"}}, "outputs": ["ok"], "rules": [rule]},
    }
    assets["probe"]["reads"] = ["live"]
    name, _ = agree(seller, buyer, assets)
    for answer in (
        [each.payload for each in buyer.assets.follow(name, "live", "start", wait=False)],
        buyer.assets.chart(name, "chart").rows,
        buyer.assets.call(name, "rows").output,
        buyer.assets.query(name, "model", ["n"], by=["tag", "pin"]).rows,
    ):
        text = json.dumps(answer, default=str)
        assert ("plain" in text, "CANARY" in text, canary.MASKED_NUMBER in text) == (True, False, False)
    guesses = [{"guess": each} for each in ("plain", "CANARY", canary.MASKED_NUMBER)]
    assert [each.rule for each in buyer.assets.decide(name, "probe", guesses).decisions] == ["seen", None, None]


def test_a_wait_ends_with_its_cursor_when_the_server_stops(start_node):
    node = start_node(shutdown_seconds=50)
    owner = node.operator.new_tenant()
    client = Client(node.url, owner.token)
    client.products.publish("p", assets={"live": {"kind": "stream", "table": owner.stream()}})
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(client.assets.poll, "p", "live", wait_seconds=60)
        eventually(lambda: node.platform.services.market.uses.following.arrivals._waiting)
        node.stop()
        assert waiting.result().cursor.endswith("_0")
