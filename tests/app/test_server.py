import ssl
import stat
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
import trustme

from fondaco.app.directory import CannotStart
from fondaco.app.operator import recover_token
from fondaco.core.settings import Settings
from tests.harness import MovableClock, User, eventually
from tests.stored import stock_table


def test_the_token_file_is_private_and_renewed_before_it_expires(start_node):
    first = start_node()
    assert stat.S_IMODE((first.data / "token").stat().st_mode) == 0o600
    assert first.operator.call("GET", "/me")["operator"]
    first.stop()
    second = start_node()
    second.stop()
    assert second.operator.token == first.operator.token
    later = start_node(MovableClock(days=400))
    assert later.operator.call("GET", "/me")["operator"]


def test_whoever_holds_the_directory_can_let_a_user_back_in(node, owner):
    token = recover_token(Settings(data=node.data), owner.name).token
    record = User(node.url, token, owner.name).call("GET", "/audit")["records"][0]
    assert (record["actor"], record["action"]) == ("fondaco", "token.created")


def test_one_server_to_a_directory(start_node):
    start_node()
    with pytest.raises(CannotStart, match="another Fondaco server"):
        start_node()


def test_plain_http_beyond_loopback_is_refused_before_it_listens(start_node):
    with pytest.raises(CannotStart, match="in the clear"):
        start_node(host="0.0.0.0")


def test_tls(start_node, tmp_path):
    authority, trusted = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trusted)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "tls.pem")
    url = start_node(tls_cert=tmp_path / "tls.pem").url
    assert url.startswith("https://")
    assert httpx.get(f"{url}/healthz", verify=trusted).status_code == 200


@pytest.mark.slow
def test_shutdown_finishes_requests_flushes_and_leaves_no_process(start_process):
    server = start_process(FONDACO_STREAMS__FLUSH_SECONDS="1000", FONDACO_LOG_LEVEL="debug")
    user, stream = server.operator, server.operator.stream()
    user.send(stream, [{"secret": "hush"}])
    location = user.call("GET", f"/streams/{stream}")["location"]
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(user.sql, "SELECT count(*) FROM range(300000000) t(i) WHERE hash(i, 'hush') > 0")
        eventually(lambda: user.call("GET", "/queries")["queries"])
        workers = psutil.Process(server.process.pid).children()
        server.process.terminate()
        assert running.result() == [[300_000_000]]
    assert server.process.wait(60) == 0
    assert workers
    assert not any(worker.is_running() for worker in workers)
    assert len(stock_table(location).to_pyarrow_table(engine="datafusion")) == 1
    assert {"ready", "request", "stopped"} <= {record["event"] for record in server.records()}
    assert "hush" not in server.log.read_text()
    assert user.token not in server.log.read_text()
