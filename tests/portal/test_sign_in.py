import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx
import pytest

from fondaco.identity.tokens import digest
from fondaco.portal import sign_on
from tests import shapes
from tests.cli.terminal import piped
from tests.harness import User
from tests.portal.browsing import Visitor, sign_in_link
from tests.sso.issuer import CLIENT_ID, LocalIssuer


def new_browser(url):
    return httpx.Client(base_url=url, trust_env=False, follow_redirects=True)


def is_signed_in(http):
    return http.get("/inbox", follow_redirects=False).status_code == 200


@pytest.fixture
def set_issuer(node, owner):
    route = f"/issuers/{owner.tenant}/corp"
    yield lambda url: node.operator.call("PUT", route, {"url": url, "client_id": CLIENT_ID})
    node.operator.http.delete(f"/v1{route}")


@pytest.fixture
def issuer(set_issuer):
    started = LocalIssuer()
    set_issuer(started.url)
    yield started
    started.stop()


def test_a_link_a_token_and_an_invitation_each_sign_in(new_tab, owner):
    tab = new_tab()
    tab.open("/admin/tokens")
    tab.check("sign-in")
    tab.fill(token="fdc_wrong")
    with tab.refusal():
        tab.click("Sign in")
        tab.sees("unknown or was revoked")
    tab.fill(token=f" {owner.token} ")
    tab.click("Sign in")
    tab.page.wait_for_url("**/admin/tokens")

    tab.page.locator(".account summary").click()
    tab.click("Light or dark")
    tab.click("Sign out")
    tab.page.wait_for_url("**/sign-in")
    assert tab.page.locator("html").get_attribute("data-theme") == "dark"
    tab.context.clear_cookies()

    tab.open(link := sign_in_link(owner))
    tab.check("sign-in-link")
    tab.page.keyboard.press("Enter")
    tab.page.wait_for_url("**/market")
    with tab.refusal():
        tab.open("/nowhere")
        tab.sees("There is no page")
    tab.check("not-found")

    tab = new_tab()
    with tab.refusal():
        tab.open(link)
        tab.sees("used or has expired")
    tab.check("sign-in-failure")
    tab.open(f"/sign-in/invitation/{owner.call('POST', '/invitations', {'name': 'analyst'})['invitation']}")
    tab.check("sign-in-invitation")
    tab.click("Accept")
    tab.sees("Keep your token")
    tab.check("sign-in-joined")
    joined = User(owner.url, tab.page.locator("pre").inner_text(), f"{owner.tenant}/analyst")
    assert joined.call("GET", "/me")["name"] == joined.name
    tab.click("I have saved it", "link")
    tab.sees(joined.name)


def test_an_issuer_signs_a_browser_in(new_tab, owner, issuer):
    tab = new_tab()
    tab.open("/inbox")
    tab.fill(tenant=owner.tenant)
    tab.click("Find")
    tab.sees(f"Continue with {owner.tenant}/corp")
    tab.check("sign-in-issuer")
    tab.click("Continue with", "link")
    tab.sees(f"{owner.tenant}/analyst@example.org")
    assert tab.page.url.endswith("/inbox")


def test_a_sign_on_is_renewed_once_and_ends_with_its_issuer(node, owner, issuer, monkeypatch):
    http = new_browser(node.url)
    assert "analyst@example.org" in http.get(f"/sign-in/issuer/{owner.tenant}/corp?then=/inbox").text
    dues = iter([time.time() + 86_400] * 2)
    monkeypatch.setattr(sign_on, "time", SimpleNamespace(time=lambda: next(dues, 0)))
    assert is_signed_in(http)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_signed_in, [http] * 4))
    assert [form["grant_type"] for form in issuer.asked("/token")] == ["authorization_code", "refresh_token"]
    node.operator.call("DELETE", f"/issuers/{owner.tenant}/corp")
    assert not is_signed_in(http)


def test_a_sign_on_cannot_be_finished_in_another_browser(node, owner, issuer):
    first, second, start = new_browser(node.url), new_browser(node.url), f"/sign-in/issuer/{owner.tenant}/corp"
    away = first.get(start, follow_redirects=False).headers["location"]
    assert second.get(away).status_code == 401
    second.get(start, follow_redirects=False)
    assert second.get(away).status_code == 401
    assert not is_signed_in(second)
    assert is_signed_in(first) is False
    first.get(away)
    assert is_signed_in(first)


def test_a_link_serves_once_and_looking_does_not_use_it(node, owner):
    link, first, second = sign_in_link(owner), new_browser(node.url), new_browser(node.url)
    assert owner.name in second.get(link).text
    assert not is_signed_in(second)
    first.post(link)
    assert second.post(link).status_code == 401
    assert (is_signed_in(first), is_signed_in(second)) == (True, False)


def test_links_and_sessions_expire(start_node):
    node = start_node()
    link, visitor = sign_in_link(node.operator), Visitor(node.operator)
    node.clock.advance(minutes=16)
    assert new_browser(node.url).post(link).status_code == 401
    assert is_signed_in(visitor.http)
    node.clock.advance(hours=12)
    assert not is_signed_in(visitor.http)


def test_a_session_ends_with_its_token_and_by_signing_out(owner):
    spare = owner.call("POST", "/tokens", {})
    by_spare, first, second, third = Visitor(User(owner.url, spare["token"], owner.name)), *map(Visitor, [owner] * 3)
    owner.call("DELETE", f"/tokens/{spare['id']}")
    assert not is_signed_in(by_spare.http)
    copied = httpx.Client(base_url=owner.url, cookies=dict(first.http.cookies), trust_env=False)
    assert is_signed_in(copied)
    first.post("/sign-out")
    assert (is_signed_in(copied), is_signed_in(second.http)) == (False, True)
    second.post("/sign-out", everywhere="true")
    assert not is_signed_in(third.http)


def test_the_store_alone_gives_no_way_in(node, owner):
    (secret,) = Visitor(owner).http.cookies.values()
    stored = shapes.control_store_of(node.data)
    assert digest(secret).encode() in stored and secret.encode() not in stored and owner.token.encode() not in stored


@pytest.mark.parametrize("then", ["//example.org", "https://example.org", "/\\example.org", "/\t/example.org"])
def test_signing_in_leads_to_no_other_site(node, owner, then):
    answer = httpx.post(f"{node.url}/sign-in", data={"token": owner.token, "then": then}, trust_env=False)
    assert answer.headers["location"] == "/"


@pytest.mark.slow
def test_the_command_prints_a_link_and_signs_out(owner):
    variables, http = {"FONDACO_URL": owner.url, "FONDACO_TOKEN": owner.token}, new_browser(owner.url)
    http.post(piped("portal", **variables).stdout.strip())
    assert is_signed_in(http)
    piped("portal", "--sign-out", **variables)
    assert not is_signed_in(http)


def test_a_code_is_not_handed_to_another_issuer_than_the_one_that_made_it(node, owner, issuer):
    http = new_browser(node.url)
    away = http.get(f"/sign-in/issuer/{owner.tenant}/corp", follow_redirects=False).headers["location"]
    back = http.get(away, follow_redirects=False).headers["location"]
    assert "another issuer" in http.get(back.replace(f"/{owner.tenant}/corp?", "/main/other?")).text
    assert not issuer.asked("/token")


def test_a_link_on_another_site_starts_no_sign_on(node, owner, issuer):
    http = new_browser(node.url)
    page = http.get(f"/sign-in/issuer/{owner.tenant}/corp", headers={"Sec-Fetch-Site": "cross-site"})
    assert f"Continue with {owner.tenant}/corp" in page.text
    assert not is_signed_in(http)


def test_adding_an_issuer_changes_none_that_exists(node, owner, issuer):
    visitor, fields = Visitor(node.operator), {"tenant": owner.tenant, "name": "Corp", "url": issuer.url}
    assert visitor.post("/admin/issuers", **fields, client_id="other").status_code == 409
    assert visitor.post("/admin/issuers", **fields, client_id="other", replace="true").status_code == 204
