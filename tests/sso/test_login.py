import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx
import pytest
from msgspec.structs import replace

import fondaco
from fondaco import Client
from fondaco.client import InvalidInput, Misconfigured, Unauthenticated, Unreachable, local, login_issuer, login_store
from tests.harness import eventually


@pytest.fixture
def log_in(node, owner):
    return lambda **options: fondaco.login(node.url, tenant=owner.tenant, **options)


def age_login(**times):
    with login_store.editing() as logins:
        logins.servers[logins.current] = replace(logins.servers[logins.current], **times)


def refreshes(issuer):
    return [form for form in issuer.asked("/token") if form["grant_type"] == "refresh_token"]


def test_device_flow_serves_later_clients(issuer, log_in, browser, capsys, owner):
    assert log_in().whoami().name == Client().whoami().name == f"{owner.tenant}/analyst@example.org"
    assert f"{issuer.url}/activate on any device. Your code is WXYZ-1234" in capsys.readouterr().err
    assert not browser.opened.is_set()
    assert (local.state_folder() / "logins.json").stat().st_mode & 0o777 == 0o600


def test_device_flow_slows_down_when_asked(issuer, log_in, monkeypatch):
    pauses = []
    monkeypatch.setattr(
        login_issuer, "time", SimpleNamespace(sleep=pauses.append, time=time.time, monotonic=time.monotonic)
    )
    issuer.device_errors = ["slow_down", "authorization_pending"]
    log_in()
    assert pauses == [0, 5, 5]


@pytest.mark.parametrize("error", ["access_denied", "expired_token"])
def test_a_refused_sign_on_keeps_nothing(issuer, log_in, error):
    issuer.device_errors = [error]
    with pytest.raises(Unauthenticated, match=error):
        log_in()
    assert login_store.read().servers == {}


def test_an_audience_of_its_own_takes_the_access_token(issuer, log_in, operator, corp):
    operator.sso.set_issuer(corp, audience="https://data.example.org")
    assert log_in().whoami().kind == "user"


def test_code_flow_proves_its_key_and_ignores_other_callers(issuer, log_in, browser):
    issuer.allows_device_flow = False

    def visit(message):
        page = httpx.URL(message.split()[-1])
        stray = httpx.get(page.params["redirect_uri"], params={"code": "x", "state": "guess"}, trust_env=False)
        assert stray.status_code == 404
        httpx.get(page, follow_redirects=True, trust_env=False)

    assert log_in(tell=visit, open_browser=False).whoami().kind == "user"
    assert issuer.asked("/authorize")[0]["code_challenge_method"] == "S256"
    assert not browser.opened.is_set()


@pytest.mark.parametrize(
    ("answer", "error", "words"),
    [
        ({"error": "access_denied"}, Unauthenticated, "access_denied"),
        ({"code": "the-code", "iss": "elsewhere"}, Misconfigured, "another issuer"),
    ],
)
def test_code_flow_stops_at_a_refusal_or_another_issuers_answer(issuer, log_in, answer, error, words):
    issuer.allows_device_flow = False

    def come_back(message):
        asked = httpx.URL(message.split()[-1]).params
        httpx.get(asked["redirect_uri"], params={**answer, "state": asked["state"]}, trust_env=False)

    with pytest.raises(error, match=words):
        log_in(tell=come_back, open_browser=False)
    assert issuer.asked("/token") == []


def test_an_endpoint_that_is_not_https_is_refused(issuer, log_in, browser):
    issuer.configuration = {"device_authorization_endpoint": None, "authorization_endpoint": "file:///page"}
    with pytest.raises(Misconfigured, match="not https"):
        log_in()
    assert not browser.opened.is_set()


def test_code_flow_opens_the_browser_where_there_is_no_device_flow(issuer, log_in, browser):
    issuer.configuration = {"device_authorization_endpoint": None}
    assert log_in().whoami().kind == "user"
    assert browser.opened.is_set()


def test_an_issuer_that_renews_no_id_token_means_logging_in_again(issuer, log_in):
    logged_in = log_in()
    issuer.gives_id_tokens = False
    age_login(renew_at=0, expires_at=0)
    with pytest.raises(Unauthenticated, match="did not renew"):
        logged_in.whoami()


def test_threads_and_processes_renew_once_and_keep_the_rotated_token(issuer, log_in):
    logged_in = log_in()
    age_login(renew_at=0, expires_at=0)
    program = [sys.executable, "-c", "import fondaco; fondaco.Client().whoami()"]
    with ThreadPoolExecutor(8) as threads:
        calls = [threads.submit(subprocess.run, program, check=True) for _ in range(2)]
        calls += [threads.submit(logged_in.whoami) for _ in range(6)]
        assert [call.exception() for call in calls] == [None] * 8
    assert len(refreshes(issuer)) == 1
    age_login(renew_at=0, expires_at=0)
    assert logged_in.whoami()
    assert len(refreshes(issuer)) == 2


def test_a_refused_renewal_says_to_log_in_again(issuer, log_in, node):
    logged_in = log_in()
    issuer.refresh_token = "revoked"
    age_login(renew_at=0, expires_at=0)
    for _ in range(2):
        with pytest.raises(Unauthenticated, match=f"fondaco login {node.url}"):
            logged_in.whoami()
    assert len(refreshes(issuer)) == 1
    fondaco.login()
    assert logged_in.whoami()


def test_a_login_survives_an_outage_of_the_issuer(issuer, log_in):
    logged_in = log_in()
    issuer.is_down = True
    age_login(renew_at=0)
    assert logged_in.whoami()
    age_login(renew_at=0, expires_at=0)
    with pytest.raises(Unreachable):
        logged_in.whoami()
    issuer.is_down = False
    assert logged_in.whoami()


def test_the_issuer_must_be_clear(issuer, log_in, operator, owner, node):
    with pytest.raises(Misconfigured, match="no single sign-on"):
        fondaco.login(node.url, tenant="nowhere")
    operator.sso.set_issuer(f"{owner.tenant}/second", url=issuer.url, client_id="second")
    with pytest.raises(Misconfigured, match="Name one"):
        log_in()
    with pytest.raises(InvalidInput, match="one way"):
        log_in(token=owner.token)
    assert log_in(issuer="corp").whoami()


def test_what_is_explicit_comes_before_a_login_and_that_before_a_local_server(
    node, owner, stranger, start_process, monkeypatch
):
    nearby = start_process()
    eventually(local.running)
    assert Client().url == nearby.url
    fondaco.login(f"{node.url}/", token=owner.token)
    assert Client().whoami().name == Client(node.url).whoami().name == owner.name
    assert Client(token=stranger.token).whoami().name == stranger.name
    assert Client(data=nearby.data).whoami().name == Client(nearby.url).whoami().name == "main/admin"
    with pytest.raises(Unauthenticated, match="No token was found"):
        Client(node.url.replace("127.0.0.1", "localhost")).whoami()
    with monkeypatch.context() as environment:
        environment.setenv("FONDACO_TOKEN", stranger.token)
        assert Client().whoami().name == stranger.name
        assert fondaco.login(node.url, token=owner.token).whoami().name == owner.name
    assert fondaco.logout() == node.url
    assert Client().url == nearby.url


def test_logging_out_reaches_open_clients(node, owner):
    logged_in = fondaco.login(node.url, token=owner.token)
    assert [fondaco.logout(node.url), fondaco.logout(node.url)] == [node.url, None]
    assert owner.token not in (local.state_folder() / "logins.json").read_text()
    with pytest.raises(Unauthenticated, match="logged out"):
        logged_in.whoami()


def test_a_revoked_token_says_to_log_in_again(node, owner, client):
    spare = client.tokens.create()
    logged_in = fondaco.login(node.url, token=spare.token)
    client.tokens.revoke(spare.id)
    with pytest.raises(Unauthenticated, match=r"revoked\. Log in again"):
        logged_in.whoami()


@pytest.mark.parametrize("content", ["{", '{"format": 2}'])
def test_an_unreadable_file_is_named_and_spares_the_invitation(node, client, content):
    invitation = client.users.invite("reader").invitation
    local.state_folder().mkdir(parents=True)
    (file := local.state_folder() / "logins.json").write_text(content)
    with pytest.raises(Misconfigured, match=r"logins\.json"):
        fondaco.login(node.url, invitation=invitation)
    file.unlink()
    assert fondaco.login(node.url, invitation=invitation).whoami().name.endswith("/reader")


def test_the_libraries_load_only_when_someone_signs_on():
    program = "import sys, fondaco.client, fondaco.app.server; print({'authlib', 'joserfc'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
