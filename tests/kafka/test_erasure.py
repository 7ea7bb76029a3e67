import json

from fondaco import Client
from tests.kafka.conftest import caught_up, subscribe, verify
from tests.privacy.remains import remains


def test_a_replay_does_not_bring_a_person_back(connected, operator, broker, topic):
    email = f"{topic}.marker@example.org"
    broker.produce(topic, [json.dumps({"email": each}).encode() for each in (email, "bob@example.org")])
    broker.produce(topic, [b'{"n": 1}', None], key=email)
    broker.produce(topic, [b'{"n": 2}'], headers=[("user", email.encode())])
    stream = subscribe(operator, topic)
    caught_up(operator, stream)
    with Client(operator.url, operator.token) as client:
        receipt = client.erasures.erase(email)
        again = subscribe(operator, topic, f"k.{topic}_again")
        broker.produce(topic, [b'{"n": 3}'], key=email)
        for each in (stream, again):
            caught_up(operator, each)
            assert operator.column(f"SELECT email FROM {each}") == ["bob@example.org"]
            assert verify(operator, each)["ok"]
        assert client.erasures.get(receipt.id).suppressed_events == {stream: 1, again: 5}
    assert remains(connected.data, email) == []
