"""What holds for every page, whatever it shows."""

import re
from pathlib import Path
from xml.etree import ElementTree

import httpx
import pytest
from fastapi.openapi.utils import get_openapi

from fondaco import portal
from fondaco.portal.application import create_portal
from fondaco.portal.charts import chart
from fondaco.portal.markdown import markdown
from tests.portal.browsing import Visitor, sign_in_link

SOURCES = Path(portal.__file__).parent


@pytest.fixture(scope="module")
def routes(node):
    """Each method and pattern, apart from those of signing in."""
    application = create_portal(node.platform.services, node.platform.settings, node.server.postgres_url)
    paths = get_openapi(title="Portal", version="1", routes=application.routes)["paths"]
    found = [(method, path) for path in paths for method in paths[path] if not path.startswith(("/sign-in", "/static"))]
    assert len(found) > 60
    return found


def filled(path, name="main.a.b"):
    return re.sub(r"\{\w+\}", name, path)


def test_no_page_opens_without_a_session_even_with_a_token(node, owner, routes):
    with httpx.Client(base_url=node.url, headers={"Authorization": f"Bearer {owner.token}"}, trust_env=False) as http:
        for method, path in routes:
            answer = http.request(method, filled(path), follow_redirects=True)
            assert answer.status_code == 401 or answer.url.path == "/sign-in", (method, path)


def test_no_cookie_opens_the_rest_interface(owner):
    assert Visitor(owner).get("/v1/me").status_code == 401


def test_no_change_is_made_without_the_sessions_own_token_or_from_another_site(owner, stranger, routes):
    visitor, other = Visitor(owner), Visitor(stranger)
    own = {"X-CSRF-Token": visitor.csrf_token}
    forgeries = [
        {},
        {"X-CSRF-Token": other.csrf_token},
        {**own, "Origin": "http://127.0.0.1:1"},
        {**own, "Origin": "null"},
        {**own, "Sec-Fetch-Site": "same-site"},
    ]
    for method, path in routes:
        for headers in forgeries if method != "get" else ():
            assert visitor.http.request(method, filled(path), headers=headers).status_code == 403, (path, headers)
    foreign = {"Sec-Fetch-Site": "cross-site"}
    assert visitor.http.post("/sign-in", data={"token": stranger.token}, headers=foreign).status_code == 403
    assert visitor.http.post("/sign-out", data={"csrf": visitor.csrf_token}).status_code == 303


def test_a_stranger_learns_nothing_and_nonsense_breaks_no_page(owner, stranger, orders, routes):
    owner.send(orders, [{"classified": "classified"}])
    visitor = Visitor(stranger)
    for method, path in routes:
        for name in (orders, "%3Cscript%3E%00'%22", "9" * 30) if path != "/sign-out" else ():
            answer = visitor.post(filled(path, name)) if method == "post" else visitor.get(filled(path, name))
            assert answer.status_code < 500, (path, name)
            assert "classified" not in answer.text, (path, name)
            assert "<script>" not in answer.text or "json" in answer.headers["content-type"], path


def test_a_read_only_tenant_reaches_only_the_workbench(owner, routes):
    made = owner.call("POST", "/recipients", {"name": "auditor"})
    visitor = Visitor(type(owner)(owner.url, made["token"], made["principal"]))
    assert visitor.get("/sql").status_code == 200
    for method, path in routes:
        if path not in ("/", "/sign-out") and not path.startswith("/sql"):
            answer = visitor.post(filled(path)) if method == "post" else visitor.get(filled(path))
            assert answer.status_code == 403 or answer.is_redirect, path


def test_every_answer_is_confined_and_only_assets_are_kept(owner):
    visitor = Visitor(owner)
    for path in ("/market", "/nowhere", "/sign-in", "/static/portal.js"):
        headers = visitor.get(path).headers
        assert headers["content-security-policy"].startswith("default-src 'none'")
        assert "unsafe" not in headers["content-security-policy"]
        assert (headers["cache-control"] == "no-store") != path.startswith("/static")


def test_the_cookie_is_closed_to_scripts_and_secure_behind_https(owner, start_node):
    plain = httpx.post(sign_in_link(owner), trust_env=False).headers["set-cookie"]
    assert "HttpOnly" in plain and "SameSite=lax" in plain
    node = start_node(public_url="https://data.example")
    link = sign_in_link(node.operator).replace("https://data.example", node.url)
    secure = httpx.post(link, headers={"Origin": "https://data.example"}, trust_env=False).headers["set-cookie"]
    assert secure.startswith("__Host-") and "Secure" in secure


def test_a_large_body_is_refused_sooner_from_nobody(node, owner):
    assert httpx.post(f"{node.url}/sign-in", data={"token": "x" * 100_000}, trust_env=False).status_code == 413
    assert Visitor(owner).post("/sign-out", filler="x" * 9_000_000).status_code == 413


def test_no_template_turns_escaping_off_or_names_another_host():
    for path in (*SOURCES.glob("templates/**/*.html"), *SOURCES.glob("static/**/*.[cj]s*")):
        assert not re.search(
            r"\|\s*safe\b|autoescape false|(src=|import |url\()[\"']?(https?:)?//", path.read_text()
        ), path


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<script>alert(1)</script>", "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>"),
        ("[a](javascript:alert(1))", "<p>[a](javascript:alert(1))</p>"),
        ("[a](ms-word:x)", '<p><a rel="noopener noreferrer nofollow ugc">a</a></p>'),
        ("![a](/x)", '<p>!<a href="/x" rel="noopener noreferrer nofollow ugc">a</a></p>'),
        ("# **a**", "<h3><strong>a</strong></h3>"),
    ],
)
def test_markdown_runs_and_loads_nothing(text, expected):
    assert markdown(text).strip() == expected


@pytest.mark.parametrize("kind", ["bar", "stacked", "line", "area", "ranked"])
@pytest.mark.parametrize("values", [[], [0], [None, None], [1, float("nan"), -2.5], [10**30, 1], [1e-300, 1e300]])
def test_a_chart_takes_any_numbers_and_keeps_labels_as_text(kind, values):
    drawn = chart(kind, '"><b>', ["<b>\0"] * len(values), {"<b>": values, "other": values})
    tags = {each.tag for each in ElementTree.fromstring(drawn).iter()}
    assert "svg" in tags and not tags & {"b", "script", "style"}
