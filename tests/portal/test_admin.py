"""Administration's rights, bad input and long lists, over plain HTTP."""

import html
import re
from datetime import UTC, datetime

import pytest

from fondaco.identity.models import AuditRecord
from fondaco.portal.pages.admin import paging
from fondaco.portal.pages.admin.sentences import sentence
from tests.portal.browsing import Visitor

TABS = [f"/admin/{each}" for each in ("people", "groups", "grants", "masks", "tokens", "warehouses", "audit")]


def words(response):
    assert response.status_code == 200, response.text
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", response.text)).split())


def changes(response):
    """Where the forms of a page post to."""
    return set(re.findall(r'method="post" action="([^"]*)"', response.text)) - {"/sign-out"}


def mask(user, table, *paths, **terms):
    user.call("PATCH", f"/tables/{table}/masks", {"set": [{"path": path, **terms} for path in paths]})


@pytest.mark.parametrize("who", ["stranger", "administrator"])
def test_a_table_is_closed_to_strangers_and_administrators(owner, stranger, who):
    colleague = owner.new_user("analyst")
    table = colleague.stream("private.notes")
    grant = colleague.grant(table, colleague.new_account("loader").name, row_filter="topic = 'salaries'")
    mask(colleague, table, "body")
    other = stranger if who == "stranger" else owner
    visitor = Visitor(other)

    for tab in TABS:
        seen = words(visitor.get(tab, everyone="true"))
        assert "salaries" not in seen
        assert (table in seen) == (tab == "/admin/audit" and other is owner)
    assert (table in words(visitor.get("/admin/audit", subject=table, actor=colleague.name))) == (other is owner)
    for part in ("", "/masks", "/readers"):
        assert visitor.get(f"/tables/{table}/access{part}").status_code == 404
    for answer in (
        visitor.post("/admin/grants", table=table, to=other.name),
        visitor.post(f"/admin/grants/{grant['id']}/revoke"),
        visitor.post("/admin/masks", table=table, field="body", unmasked_for=other.name),
        visitor.post("/admin/masks/lift", table=table, field="body"),
        visitor.post(f"/tables/{table}/access/hand-over", to=other.name),
        visitor.post("/admin/people/recover", table=table, to=other.name),
    ):
        assert answer.status_code == 404
    assert visitor.post("/admin/tokens", principal=colleague.name).status_code == 403


def test_the_operator_sees_the_nodes(node):
    assert "ingest, query, background" in words(Visitor(node.operator).get("/admin/nodes"))


def test_an_ordinary_user_is_offered_only_what_they_may_do(owner):
    visitor = Visitor(owner.new_user("analyst"))
    owner.new_account("loader")
    owner.call("POST", "/groups", {"name": "finance"})
    owner.call("POST", "/invitations", {"name": "newcomer"})
    group = f"/admin/groups/{owner.tenant}/finance"

    assert changes(visitor.get("/admin/people")) == {"/admin/service-accounts"}
    assert changes(visitor.get("/admin/warehouses")) == changes(visitor.get(group)) == set()
    assert "newcomer" not in words(visitor.get("/admin/people"))
    assert owner.name not in words(visitor.get("/admin/tokens", everyone="true"))
    for answer in (
        visitor.get("/admin/tenants"),
        visitor.get("/admin/issuers"),
        visitor.get("/admin/nodes"),
        visitor.post("/admin/tenants", name="mine"),
        visitor.post("/admin/people/invite", name="friend"),
        visitor.post("/admin/people/role", name="analyst", admin="true"),
        visitor.post("/admin/service-accounts/deactivate", name="loader"),
        visitor.post("/admin/warehouses", name="big"),
        visitor.post(f"{group}/members", member="analyst"),
    ):
        assert answer.status_code == 403


def test_an_administrator_revokes_a_colleagues_token(owner):
    colleague, visitor = owner.new_user("analyst"), Visitor(owner)
    assert colleague.name not in words(visitor.get("/admin/tokens"))
    (revoke,) = changes(visitor.get("/admin/tokens", everyone="true", q="analyst")) - {"/admin/tokens"}
    assert visitor.post(revoke).status_code == 204
    assert colleague.http.get("/v1/me").status_code == 401
    assert "Revoked just now" in words(visitor.get("/admin/tokens", everyone="true", ended="true"))


def test_a_co_manager_changes_neither_masks_nor_managers(owner, orders):
    manager = owner.new_user("steward")
    owner.grant(orders, manager.name, "manage")
    reading = owner.grant(orders, owner.new_user("analyst").name)
    mask(owner, orders, "email")
    visitor, offered = Visitor(manager), {"/admin/grants", f"/admin/grants/{reading['id']}/revoke"}
    assert changes(visitor.get("/admin/grants")) == changes(visitor.get(f"/tables/{orders}/access")) == offered
    masks = visitor.get(f"/tables/{orders}/access/masks")
    assert "email" in words(masks)
    assert changes(masks) == set()


def test_the_manager_of_a_schema_revokes_only_within_it(owner, orders):
    manager = owner.new_user("steward")
    owner.grant("sales.*", manager.name, "manage")
    inside, outside = (owner.grant(table, "admin") for table in (orders, owner.stream("people.staff")))
    visitor = Visitor(manager)
    assert changes(visitor.get("/admin/grants")) == {"/admin/grants", f"/admin/grants/{inside['id']}/revoke"}
    assert visitor.post(f"/admin/grants/{outside['id']}/revoke").status_code == 404
    assert visitor.post(f"/admin/grants/{inside['id']}/revoke").status_code == 204


def test_a_sealed_mask_has_no_buttons(owner):
    leaver, heir = owner.new_user("engineer"), owner.new_user("analyst")
    mask(leaver, table := leaver.stream(), "email")
    owner.call("DELETE", "/users/engineer")
    owner.call("POST", f"/tables/{table}/recover", {"to": heir.name})
    page = Visitor(heir).get("/admin/masks")
    assert "Sealed" in words(page)
    assert "/admin/masks/lift" not in changes(page)


def test_a_grant_takes_all_its_terms(owner, stranger, orders):
    fields = {"columns": 'id, unit price\r\n["a.b", null]', "onward": "true", "expires_at": "2099-01-02T03:04"}
    Visitor(owner).post("/admin/grants", table="sales.*", to=stranger.name, owner="admin", row_filter=" ", **fields)
    (grant,) = owner.call("GET", "/grants")["grants"]
    assert grant["columns"] == ["id", "unit price", ["a.b", None]]
    assert (grant["onward"], grant["row_filter"], grant["expires_at"]) == (True, None, "2099-01-02T03:04:00Z")
    assert "Covers all tables" in words(Visitor(stranger).get(f"/tables/{orders}__raw/access"))


def test_a_mask_on_a_list_of_keys_is_changed_and_lifted(owner, orders):
    mask(owner, orders, ["a.b", "c"])
    visitor = Visitor(owner)
    (path,) = set(map(html.unescape, re.findall('name="field" value="([^"]+)"', visitor.get("/admin/masks").text)))
    visitor.post("/admin/masks", table=orders, field=path, method="hash", replace="true")
    assert [each["method"] for each in owner.call("GET", f"/tables/{orders}/masks")["masks"]] == ["hash"]
    visitor.post("/admin/masks/lift", table=orders, field=path)
    assert owner.call("GET", f"/tables/{orders}/masks")["masks"] == []


def test_bad_input_is_refused(owner, orders):
    visitor, grant = Visitor(owner), {"table": orders, "to": "admin"}
    for answer in (
        visitor.post("/admin/grants", **grant, columns=" , "),
        visitor.post("/admin/grants", **grant, expires_at="soon"),
        visitor.post("/admin/grants", **grant, expires_at="2001-01-01T00:00"),
        visitor.post("/admin/grants", **grant, privilege="write", row_filter="true"),
        visitor.post("/admin/masks", table=orders, field="a..b"),
        visitor.post("/admin/masks", table=orders, field="a", method="blur"),
        visitor.post("/admin/masks/lift", table=orders, field="[]"),
        visitor.post("/admin/tokens", days="nan"),
        visitor.post("/admin/tokens", days="1e9"),
        visitor.post("/admin/warehouses", name="big", memory_mb="9" * 30),
        visitor.post("/admin/people/invite", name="<b>"),
        visitor.get("/admin/grants", page="0"),
        visitor.get("/admin/masks", page="9" * 30),
        visitor.get("/admin/audit", before="9" * 30),
    ):
        assert answer.status_code in (400, 422), answer.text
    assert owner.call("GET", "/grants")["grants"] == []


def test_hostile_text_stays_text(owner, orders):
    hostile = '"><script>{subject}</script>'
    owner.send(orders, [{"id": 1, hostile: 2}])
    owner.grant(orders, "admin", columns=[hostile, "id"], row_filter=f"id::text <> '{hostile}'")
    mask(owner, orders, hostile)
    owner.call("POST", "/tokens", {"description": hostile})
    visitor, access = Visitor(owner), f"/tables/{orders}/access"
    for path in (
        "/admin/grants",
        "/admin/masks",
        "/admin/tokens",
        "/admin/audit",
        access,
        f"{access}/masks",
        f"{access}/readers",
    ):
        page = visitor.get(path)
        assert hostile in words(page)
        assert "<script>" not in page.text + visitor.get(path, q=hostile, subject=hostile).text


def test_long_lists_are_paged_and_searched(owner, orders, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_SIZE", 2)
    names = [f"entry_{each}" for each in range(5)]
    for name in names:
        owner.grant(orders, owner.new_account(name).name)
    mask(owner, orders, *names)
    visitor = Visitor(owner)

    def shown(path, **parameters):
        page = visitor.get(path, **parameters).text
        onward = re.search(r'href="([^"]+)" rel="next"', page)
        found = sorted(set(re.findall(r"entry_\d", "".join(re.findall("(?s)<tbody>.*?</tbody>", page)))))
        return [found, *(shown(html.unescape(onward[1])) if onward else [])]

    for path in ("/admin/people", "/admin/grants", "/admin/masks", "/admin/tokens"):
        assert shown(path, q="ENTRY") == [names[:2], names[2:4], names[4:]]
        assert shown(path, q="y_3") == [["entry_3"]]
        assert shown(path, q="%") == [[]]
    readers = visitor.get(f"/tables/{orders}/access/readers", readers=2)
    assert f'href="/tables/{orders}/access?readers=3#readers"' in readers.text


def test_the_audit_log_is_filtered_and_paged(owner, orders):
    colleague = owner.new_user("analyst")
    for number in range(60):
        colleague.call("POST", "/groups", {"name": f"team{number}"})
    visitor = Visitor(owner)
    first = visitor.get("/admin/audit", actor="analyst")
    second = visitor.get(html.unescape(re.search(r'href="([^"]+)" rel="next"', first.text)[1]))
    created = re.findall(r"created the group \w+/team(\d+)", words(first) + words(second))
    assert created == [str(number) for number in reversed(range(60))]
    assert orders not in words(second)
    about = words(visitor.get("/admin/audit", subject="Sales.Orders"))
    assert f"created the stream {orders}" in about
    assert "team" not in about


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        ("task.run_requested", "requested the run of the task x"),
        ("stability_rule.deleted", "deleted the stability rule x"),
        ("agreement.approved", "approved an agreement for x"),
        ("table.renamed", "renamed the table x"),
    ],
)
def test_an_action_without_a_wording_or_its_details_still_reads(action, expected):
    record = AuditRecord(position=1, at=datetime.now(UTC), actor="a/b", action=action, subject="x", details={})
    assert sentence(record).striptags() == expected
