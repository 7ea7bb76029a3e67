"""Who may use a cluster, and how it is reached."""

import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions

from fondaco import Client
from fondaco.client import InvalidRequest
from fondaco.sources.kafka.models import ClusterSettings
from tests import shapes
from tests.harness import eventually, refused
from tests.kafka.broker import PASSWORD, USER, free_ports
from tests.kafka.conftest import caught_up, numbered, progress, register, subscribe


class TokenEndpoint(BaseHTTPRequestHandler):
    """Gives the unsigned tokens that a broker takes by default."""

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        is_known = self.headers["authorization"] == "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        parts = ({"alg": "none"}, {"sub": USER, "iat": int(time.time()), "exp": int(time.time()) + 3600})
        token = "".join(
            base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts
        )
        self.send_response(200 if is_known else 401)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": token}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def token_url():
    with ThreadingHTTPServer(("127.0.0.1", 0), TokenEndpoint) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/token"
        server.shutdown()


def reads_through(broker, operator, topic, listener, **settings):
    authority = broker.authority.cert_pem.bytes().decode()
    shown = register(operator, broker.address(listener), topic, ca_certificate=authority, **settings)
    broker.produce(topic, numbered([1]))
    assert caught_up(operator, subscribe(operator, topic, cluster=topic))["events"] == 1
    shown = json.dumps([shown, operator.call("GET", "/kafka/clusters"), operator.call("GET", "/audit")])
    operator.call("DELETE", f"/kafka/clusters/{topic}")
    return shown


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512", "OAUTHBEARER"])
def test_sasl_over_tls_and_the_password_is_never_shown_or_stored(broker, connected, topic, mechanism, token_url):
    settings = {"mechanism": mechanism, "username": USER, "password": PASSWORD}
    settings |= {"token_url": token_url} if mechanism == "OAUTHBEARER" else {}
    assert PASSWORD not in reads_through(broker, connected.operator, topic, "SASL", **settings)
    assert PASSWORD.encode() not in shapes.control_store_of(connected.data)


def test_mutual_tls(broker, operator, topic):
    issued = broker.authority.issue_cert("reader.example.org")
    certificate, key = issued.cert_chain_pems[0].bytes().decode(), issued.private_key_pem.bytes().decode()
    shown = reads_through(broker, operator, topic, "MUTUAL", client_certificate=certificate, client_key=key)
    assert "PRIVATE KEY" not in shown


@pytest.mark.parametrize(("trusted", "cause"), [(True, "[Aa]uthentication failed"), (False, "certificate")])
def test_a_failure_to_connect_names_its_cause(broker, operator, topic, trusted, cause):
    trust = {"ca_certificate": broker.authority.cert_pem.bytes().decode()} if trusted else {"tls": True}
    register(operator, broker.address("SASL"), topic, mechanism="PLAIN", username=USER, password="wrong", **trust)
    with refused(f"broker_unavailable.*{cause}"):
        operator.call("POST", f"/kafka/clusters/{topic}/check")
    operator.call("DELETE", f"/kafka/clusters/{topic}")


def test_only_named_users_read_and_only_the_opened_topics(broker, operator, topic):
    team = operator.new_tenant()
    broker.create(closed := f"closed{topic}")
    for each in (topic, closed):
        broker.produce(each, numbered([1]))
    register(operator, broker.servers, topic, topics=["t*"])
    stream, barred = subscribe(team, topic, cluster=topic), subscribe(team, closed, cluster=topic)
    caught_up(operator, subscribe(operator, topic, cluster=topic))
    assert (progress(team, stream)["state"], progress(team, stream)["events"]) == ("waiting", 0)
    assert team.call("GET", "/kafka/clusters") == {"clusters": []}
    with refused("access_denied"):
        register(team, broker.servers, topic, users=[team.name])

    register(operator, broker.servers, topic, topics=["t*"], users=[team.name])
    assert caught_up(team, stream)["events"] == 1
    assert "has not opened" in progress(team, barred)["detail"]

    register(operator, broker.servers, topic, topics=["t*"])
    broker.produce(topic, numbered([2]))
    caught_up(operator, f"k.{topic}")
    assert [progress(team, each)["events"] for each in (stream, barred)] == [1, 0]
    operator.call("DELETE", f"/kafka/clusters/{topic}")


def test_kafkas_own_tools_see_the_groups_offsets(broker, operator, topic):
    broker.produce(topic, numbered(range(3)))
    subscribe(operator, topic)
    (group,) = [
        c["consumer_group"] for c in operator.call("GET", "/kafka/clusters")["clusters"] if c["name"] == "default"
    ]

    def committed():
        asked = broker.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)])
        return {each.topic: each.offset for each in asked[group].result().topic_partitions}

    eventually(lambda: committed().get(topic) == 3)


def test_without_a_broker_a_subscribed_stream_takes_http(owner):
    stream = subscribe(owner, "orders")
    assert owner.send(stream, [{"n": 1}])["accepted"] == 1
    assert "fondaco kafka add" in progress(owner, stream)["detail"]


def test_a_secret_stays_unless_the_servers_change(start_node):
    kafka = Client((node := start_node()).url, node.operator.token).kafka
    here, there = (f"127.0.0.1:{port}" for port in free_ports(2))
    kafka.add(here, mechanism="PLAIN", username="u", password="p")
    assert kafka.add(here, mechanism="PLAIN", username="u", topics=["a"]).secrets == ["password"]
    with pytest.raises(InvalidRequest, match="needs password"):
        kafka.add(there, mechanism="PLAIN", username="u")


def test_two_names_for_the_same_brokers_cannot_share_a_group(start_node):
    operator, (here, there) = start_node().operator, (f"127.0.0.1:{port}" for port in free_ports(2))
    for servers, name in ((here, "a"), (here, "a"), (there, "b")):
        register(operator, servers, name, group="g")
    with refused("invalid_request.*'a'.*another group"):
        register(operator, here, "c", group="g")


def test_tls_is_the_default_beyond_loopback():
    assert not ClusterSettings(servers=["localhost:9092", "127.0.0.1:9092"]).is_encrypted
    assert ClusterSettings(servers=["localhost:9092", "localhost.example.org:9092"]).is_encrypted
