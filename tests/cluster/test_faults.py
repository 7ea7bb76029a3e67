"""Three nodes under HTTP and Kafka load, while nodes, the database and the bucket fail in turn."""

import itertools
import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest

from tests.cluster.nodes import Fleet, names, repeating, through
from tests.harness import Refused, eventually, ndjson
from tests.kafka.conftest import register, start_broker, subscribe
from tests.services import PostgresServer, SeaweedServer, new_installation

pytestmark = pytest.mark.slow
LEASE_SECONDS = 5
PACE = {
    "node": {"lease_seconds": LEASE_SECONDS},
    "streams": {"flush_seconds": 1},
    "tables": {"upkeep_seconds": 1},
    "kafka": {"session_seconds": 3},
}


class Senders:
    """Each batch is sent under its key until some node acknowledges it."""

    def __init__(self, fleet, owner, streams, producer):
        self.acknowledged = {stream: [] for stream in streams}
        self.produced = []
        self._fleet, self._producer, self._numbers = fleet, producer, itertools.count()
        self._http = httpx.Client(headers={"Authorization": f"Bearer {owner.token}"}, timeout=5, trust_env=False)

    def post(self, stream, padding):
        batch = [next(self._numbers) for _ in range(20)]
        body, key = ndjson({"n": n, "pad": "x" * padding} for n in batch), {"Idempotency-Key": str(batch[0])}

        def is_acknowledged():
            with suppress(httpx.TransportError):
                url = f"{self._fleet.next_healthy().url}/v1/streams/{stream}/events"
                answer = self._http.post(url, content=body, headers=key)
                assert answer.is_success or answer.json()["retryable"] or "outcome_unknown" in answer.text, answer.text
                return answer.is_success

        eventually(is_acknowledged, 150)
        self.acknowledged[stream] += batch

    def produce(self):
        batch = [next(self._numbers) for _ in range(20)]
        for n in batch:
            self._producer.produce("clicks", json.dumps({"n": n}).encode(), partition=n % 3)
        assert self._producer.flush(60) == 0
        self.produced += batch

    def wait_for_more(self):
        before = {stream: len(numbers) for stream, numbers in self.acknowledged.items()}
        eventually(lambda: all(len(self.acknowledged[each]) >= count + 60 for each, count in before.items()), 90)


@pytest.fixture
def world(tmp_path):
    with ExitStack() as stack, ThreadPoolExecutor() as threads:
        kinds = (PostgresServer, SeaweedServer, lambda: start_broker(tmp_path / "broker"))
        starting = [threads.submit(kind) for kind in kinds]
        for each in (each.result() for each in starting if not each.exception()):
            stack.callback(getattr(each, "remove", None) or each.kill)
        postgres, s3, broker = (each.result() for each in starting)
        fleet = Fleet(tmp_path, new_installation(postgres, s3) | PACE | {"s3": s3.keys | {"timeout_seconds": 30}})
        stack.callback(fleet.stop)
        fleet.start("a", "b", "c")
        yield fleet, postgres, s3, broker


def signal_all(node, number):
    """As when its machine fails: the Kafka reader and the workers too."""
    threads = Path(f"/proc/{node.process.pid}/task").iterdir()
    assert node.process.poll() is None, node.log.read_text()
    node.process.send_signal(signal.SIGSTOP)
    children = [int(pid) for thread in threads for pid in (thread / "children").read_text().split()]
    for pid in (*children, node.process.pid):
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def eventually_answers(check, seconds=90):
    def answered():
        with suppress(Refused):
            return check()

    return eventually(answered, seconds)


@pytest.mark.timeout(600)
def test_every_acknowledged_event_is_there_once(world):
    fleet, postgres, s3, broker = world
    owner = fleet.nodes["c"].operator
    broker.create("clicks", partitions=3)
    register(owner, broker.servers)
    clicks, small, large = subscribe(owner, "clicks"), owner.stream("web.small"), owner.stream("web.large")
    senders = Senders(fleet, owner, [small, large], broker.producer())
    # A large batch is written to the bucket before it is acknowledged.
    posts = [lambda: senders.post(small, 0), lambda: senders.post(small, 0), lambda: senders.post(large, 15_000)]

    with repeating(fleet.probe, senders.produce, *posts, pause=0.2):
        eventually(lambda: owner.column("SELECT count(*) FROM k.clicks__raw") != [0], 90)

        signal_all(fleet.nodes["b"], signal.SIGSTOP)
        try:
            eventually_answers(lambda: names(owner) == ["a", "c"])
            senders.wait_for_more()
            time.sleep(2)
        finally:
            signal_all(fleet.nodes["b"], signal.SIGCONT)
        eventually_answers(lambda: names(owner) == ["a", "b", "c"])

        postgres.stop()
        postgres.start()
        senders.wait_for_more()

        s3.stop()
        time.sleep(2)
        s3.start()
        senders.wait_for_more()
        eventually_answers(lambda: names(owner) == ["a", "b", "c"])

        signal_all(fleet.nodes["a"], signal.SIGKILL)
        eventually_answers(lambda: names(owner) == ["b", "c"])
        senders.wait_for_more()

    eventually_answers(lambda: owner.column("SELECT count(*) FROM k.clicks__raw")[0] >= len(senders.produced))
    sent = senders.acknowledged | {clicks: senders.produced}
    for stream, numbers in sent.items():
        assert through(fleet.nodes["b"], owner).column(f"SELECT n FROM {stream} ORDER BY n") == sorted(numbers)
    # Nobody asks for these flushes, and afterwards the answers come from the bucket.
    eventually(lambda: owner.call("GET", "/nodes/load")["roles"][2]["load"]["unflushed_bytes"] == 0, 60)
    for stream, numbers in sent.items():
        assert owner.column(f"SELECT (payload ->> 'n')::BIGINT FROM {stream}__raw ORDER BY 1") == sorted(numbers)
