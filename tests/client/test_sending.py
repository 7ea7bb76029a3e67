import json
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

import pytest

from fondaco import Client
from fondaco.client import DeliveryFailed, InvalidInput, NotFound, Unreachable, load_batches
from tests.client.relay import LOSE_ANSWER, PASS, gateway_answer
from tests.harness import eventually


def payloads(owner, stream="sales.orders"):
    return owner.column(f"SELECT payload FROM {stream}__raw ORDER BY _id")


def numbers(owner, stream="sales.orders"):
    return [json.loads(payload)["n"] for payload in payloads(owner, stream)]


@dataclass
class Reading:
    value: object


def test_python_values_are_written_exactly(client, owner, orders):
    event = {"at": datetime(2026, 1, 2, tzinfo=UTC), "price": Decimal("0.10"), "id": UUID(int=1), "n": 10**39}
    assert client.send(orders, [event, Reading(None)]).accepted == 2
    assert payloads(owner) == [
        f'{{"at":"2026-01-02T00:00:00Z","price":0.10,"id":"00000000-0000-0000-0000-000000000001","n":{10**39}}}',
        '{"value":null}',
    ]


@pytest.mark.parametrize(
    "event",
    [
        {"a": [{"b": float("nan")}]},
        Reading(float("-inf")),
        {"a": Decimal("NaN")},
        {"a": object()},
        {"a": "\ud800"},
        "{}",
    ],
)
def test_an_event_without_a_json_form_stops_the_whole_call(client, owner, orders, event):
    with pytest.raises(InvalidInput):
        client.send(orders, [{"n": 1}, event])
    assert payloads(owner) == []


def test_a_callers_key_covers_every_batch_of_the_call(client, owner, orders):
    events = [{"n": n, "filler": "x" * 900_000} for n in range(3)]
    assert [client.send(orders, events, idempotency_key="once").accepted for _ in range(2)] == [3, 3]
    assert numbers(owner) == [0, 1, 2]


def test_lost_answers_and_failing_gateways_neither_double_nor_reorder(relayed, relay, owner, orders):
    relay.faults = [LOSE_ANSWER, PASS, gateway_answer(502), LOSE_ANSWER, PASS, gateway_answer(507), PASS, 20]
    with relayed.producer(orders, batch_bytes=100) as producer:
        for n in range(100):
            producer.send({"n": n})
    assert relay.faults == []
    assert numbers(owner) == list(range(100))
    assert producer.receipt.accepted == 100


def test_retry_after_is_honoured(relayed, relay, orders):
    relay.faults = [gateway_answer(429, "Retry-After: 1")]
    relayed.send(orders, {"n": 1})
    refused, again = relay.seen
    assert again.key == refused.key
    assert again.at - refused.at >= 1


def test_each_threads_order_is_kept(client, owner, orders):
    with client.producer(orders, batch_bytes=500, buffer_bytes=1000) as producer, ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda thread: [producer.send({"n": [thread, n]}) for n in range(200)], range(4)))
    found = numbers(owner)
    assert [[n for each, n in found if each == thread] for thread in range(4)] == [list(range(200))] * 4


def test_a_lone_event_leaves_after_the_linger_time(client, owner, orders):
    client.producer(orders, linger_seconds=0.01).send({"n": 1})
    assert eventually(lambda: numbers(owner)) == [1]


def test_closing_the_client_delivers_what_its_producers_hold(owner, orders):
    with Client(owner.url, owner.token) as client:
        producer = client.producer(orders, linger_seconds=3600)
        producer.send({"n": 1})
    assert numbers(owner) == [1]
    with pytest.raises(RuntimeError, match="closed"):
        producer.send({"n": 2})


def test_a_full_buffer_holds_the_sender_back(relayed, relay, owner, orders):
    relay.open.clear()
    producer, taken = relayed.producer(orders, batch_bytes=100, buffer_bytes=300), []
    sender = threading.Thread(target=lambda: [taken.append(producer.send({"n": n})) for n in range(200)])
    sender.start()
    sender.join(0.3)
    taken_while_stalled = len(taken)
    relay.open.set()
    sender.join()
    assert taken_while_stalled < 50
    assert producer.flush().accepted == 200


def test_receipts_add_up_and_number_problems_across_batches(client):
    client.streams.create("sales.orders", schema={"required": ["n"]})
    too_deep = json.loads('{"n":' * 300 + "1" + "}" * 300)
    with client.producer("sales.orders", batch_bytes=1) as producer:
        for event in ({"n": 1}, {}, too_deep, {"n": 4}):
            producer.send(event)
    receipt = producer.receipt
    assert (receipt.accepted, receipt.quarantined, [problem.line for problem in receipt.problems]) == (2, 2, [2, 3])


def test_a_refusal_surfaces_with_every_undelivered_event(client, owner):
    producer = client.producer("sales.later", linger_seconds=3600)
    producer.send({"n": 1})
    with pytest.raises(DeliveryFailed):
        producer.flush()
    with pytest.raises(DeliveryFailed):
        producer.send({"n": 2})
    with pytest.raises(DeliveryFailed) as failed:
        producer.close()
    assert isinstance(failed.value.reason, NotFound)
    assert [batch.events() for batch in failed.value.undelivered] == [[{"n": 1}]]


def test_resending_a_batch_of_unknown_fate_stores_it_once(client, relay, owner, orders):
    relay.faults = [LOSE_ANSWER]
    with pytest.raises(DeliveryFailed) as failed:
        Client(relay.url, owner.token, retry_seconds=0).send(orders, {"n": 1})
    assert isinstance(failed.value.reason, Unreachable)
    assert client.resend(failed.value.undelivered).accepted == 1
    assert numbers(owner) == [1]


def run_program(owner, ending):
    program = (
        f"from fondaco import Client\nclient = Client({owner.url!r}, {owner.token!r})\n"
        f"producer = client.producer('sales.orders', linger_seconds=3600)\nproducer.send({{'n': 1}})\n{ending}"
    )
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)


def test_an_unclosed_producer_delivers_at_exit(owner, orders):
    assert run_program(owner, "").stderr == ""
    assert numbers(owner) == [1]


@pytest.mark.parametrize("ending", ["", "producer.flush()", "producer.close()"])
def test_what_cannot_be_delivered_at_exit_is_saved(client, owner, ending):
    saved = re.search(r"fondaco resend (.+)", run_program(owner, ending).stderr)[1]
    owner.stream("sales.orders")
    assert client.resend(load_batches(saved)).accepted == 1
    assert numbers(owner) == [1]
