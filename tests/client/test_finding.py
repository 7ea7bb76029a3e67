import signal
import socket

import pytest
import trustme

from fondaco import Client
from fondaco.client import Misconfigured, Unauthenticated, Unreachable, local
from tests.harness import eventually


@pytest.fixture
def announce():
    """Announces a server of this process, as `fondaco serve` does for its own."""
    made = []

    def announce_node(data, url):
        made.append(local.Announcement(data))
        made[-1].publish(url)
        made[-1].list_for_user()

    yield announce_node
    for each in made:
        each.withdraw()


def started(start_process, **options):
    server = start_process(**options)
    eventually(lambda: local.running().get(server.data))
    return server


def test_the_local_server_is_found_unaided(node, announce):
    with pytest.raises(Unreachable, match="fondaco serve"):
        Client()
    announce(node.data, node.url)
    assert Client().whoami().name == "main/admin"


def test_a_token_alone_goes_to_the_local_server(node, owner, announce, monkeypatch):
    announce(node.data, node.url)
    monkeypatch.setenv("FONDACO_TOKEN", owner.token + "\n")
    assert Client().whoami().name == owner.name


def test_among_several_servers_the_data_directory_picks(node, relay, announce, monkeypatch, tmp_path):
    announce(node.data, node.url)
    announce(tmp_path, relay.url)
    with pytest.raises(Misconfigured, match="FONDACO_DATA"):
        Client()
    monkeypatch.setenv("FONDACO_DATA", str(node.data))
    assert Client().url == node.url


def test_the_local_token_goes_to_its_own_url_alone(node, relay, announce, monkeypatch):
    announce(node.data, node.url)
    monkeypatch.setenv("FONDACO_DATA", str(node.data))
    assert Client(node.url).whoami().operator
    # The relay leads to the same server, which would take the token.
    with pytest.raises(Unauthenticated, match="FONDACO_TOKEN"):
        Client(relay.url).whoami()


def test_the_environments_token_goes_to_the_environments_url_alone(owner, relay, monkeypatch):
    monkeypatch.setenv("FONDACO_URL", owner.url + "/")
    monkeypatch.setenv("FONDACO_TOKEN", owner.token)
    assert Client().whoami().name == owner.name
    with pytest.raises(Unauthenticated):
        Client(relay.url).whoami()


@pytest.mark.slow
def test_nothing_goes_to_a_dead_servers_address_and_a_producer_follows_it_to_the_next(start_process):
    server = started(start_process)
    client = Client()
    client.streams.create("sales.orders")
    server.stop()
    with socket.create_server(("127.0.0.1", server.port)) as successor:
        with pytest.raises(Unreachable):
            client.whoami()
        with client.producer("sales.orders") as producer:
            producer.send({"n": 1})
            start_process()
        successor.setblocking(False)
        with pytest.raises(BlockingIOError):
            successor.accept()
    assert producer.receipt.accepted == 1


@pytest.mark.slow
def test_the_address_is_withdrawn_when_a_shutdown_begins(start_process):
    server = started(start_process)
    with socket.create_connection(("127.0.0.1", server.port)) as unfinished:
        unfinished.sendall(b"POST /v1/sql HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")
        Client().whoami()
        server.process.send_signal(signal.SIGTERM)
        eventually(lambda: not local.running(), seconds=15)
        assert server.process.poll() is None
    assert server.process.wait(60) == 0


@pytest.mark.slow
def test_the_server_starts_where_the_state_folder_cannot_be_written(start_process, tmp_path):
    (tmp_path / "state").write_text("a file in its way")
    server = start_process()
    eventually(lambda: any("FONDACO_DATA" in record["event"] for record in server.records()))
    assert Client(data=server.data).whoami().operator


def test_plain_http_beyond_loopback_takes_an_opt_in(monkeypatch):
    # Making a client connects to nothing.
    with pytest.raises(Misconfigured, match="in the clear"):
        Client("http://fondaco.invalid", "secret")
    monkeypatch.setenv("FONDACO_ALLOW_PLAINTEXT", "1")
    assert Client("http://fondaco.invalid", "secret").url == "http://fondaco.invalid"


@pytest.mark.parametrize("url", ["localhost:8400", "ftp://localhost", "http://", "http://localhost:port"])
def test_a_malformed_url_is_named(url):
    with pytest.raises(Misconfigured, match="URL"):
        Client(url)


def test_loopback_calls_ignore_proxy_variables(owner, monkeypatch):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{refusing.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        assert Client(owner.url, owner.token).whoami().name == owner.name


def test_tls_is_checked_against_the_ca_bundle(start_node, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    server = start_node(tls_cert=tmp_path / "server.pem")
    with Client(server.url, server.operator.token, ca_bundle="ca.pem") as client:
        assert client.whoami().operator
    with pytest.raises(Misconfigured, match="not trusted"):
        Client(server.url, server.operator.token).whoami()
