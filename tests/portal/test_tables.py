import re
from html import unescape

import httpx

from tests.portal.browsing import Visitor

HOSTILE = "<script>alert(1)</script>"
ORDER = {"id": 1, "email": "buyer@example.com", "items": [{"sku": "A-1", "card": "4111"}]}
MASKS = [{"path": "email", "method": "hash"}, {"path": "items[].card", "method": "redact"}]
TABS = ["", "/columns", "/preview", "/versions", "/query"]


def names_in(page):
    return re.findall(r'<div class="row">\s*<a href="/tables/[^"]*">\w+\.([\w.]+)</a>', page.text)


def test_an_owner_finds_a_table_and_restores_a_version(new_tab, owner):
    tab = new_tab(owner)
    tab.open("/tables")
    tab.check("tables-list-empty")
    owner.send(owner.stream("sales.orders", masks=MASKS, description="One event for each order."), [ORDER])
    owner.call("POST", "/streams/sales.orders/flush?typed=true")
    owner.sql("""
        CREATE TABLE sales.totals AS SELECT id, 'Region ' || id AS region, id * 1.5 AS total FROM range(9) t(id);
        COMMENT ON TABLE sales.totals IS 'Revenue by region, **before** refunds.';
        CREATE VIEW sales.large AS SELECT region, total FROM sales.totals WHERE total > 1""")
    owner.sql("DELETE FROM sales.totals WHERE id > 2")
    page = tab.open("/tables")
    tab.check("tables-list-full")
    tab.click("__items", "link")
    tab.sees("For you: redact")
    tab.check("tables-child")
    tab.open("/tables/sales.large")
    tab.sees("WHERE")
    tab.check("tables-view")
    tab.open("/tables")
    page.get_by_label("Search by name").fill("revenue")
    page.keyboard.press("Enter")
    tab.click("sales.totals", "link")
    tab.sees("Region 2")
    tab.check("tables-table")
    tab.click("Versions", "link")
    tab.check("tables-versions")
    tab.click("Restore version")
    tab.sees("as a new version")
    assert owner.column("SELECT count(*) FROM sales.totals") == [9]


def test_the_list_is_paged_and_searched(owner):
    for at in range(35):
        owner.stream(f"sales.s{at:02}")
    owner.sql("CREATE TABLE sales.a_b AS SELECT 1 AS n; CREATE TABLE sales.axb AS SELECT 1 AS n")
    visitor = Visitor(owner)
    first = visitor.get("/tables")
    second = visitor.get(unescape(re.search(r'href="([^"]*)" rel="next"', first.text)[1]))
    assert names_in(first) + names_in(second) == ["sales.a_b", "sales.axb", *(f"sales.s{at:02}" for at in range(35))]
    assert names_in(visitor.get("/tables", q="SALES a_b")) == ["sales.a_b"]
    assert names_in(visitor.get("/tables", q="s07__raw")) == ["sales.s07"]
    assert names_in(visitor.get("/tables", kind="table")) == ["sales.a_b", "sales.axb"]
    assert names_in(visitor.get("/tables", q="%")) == []


def test_a_stranger_sees_and_changes_nothing(owner, stranger, orders):
    owner.sql("CREATE TABLE sales.totals AS SELECT 1 AS n")
    visitor, totals = Visitor(stranger), f"{owner.tenant}.sales.totals"
    assert owner.tenant not in visitor.get("/tables").text
    answers = [visitor.get(f"/tables/{name}{tab}") for name in (totals, orders, f"{orders}__raw") for tab in TABS]
    answers.append(visitor.post(f"/tables/{totals}/restore", version=0))
    dropped = owner.call("DELETE", f"/streams/{orders}")
    answers.append(visitor.post(f"/tables/deleted/{orders}/restore", table_id=dropped["id"]))
    assert {each.status_code for each in answers} == {404}
    assert orders not in visitor.get("/tables/deleted").text


def test_masks_hold_in_every_table_made_from_a_stream(owner):
    owner.send(stream := owner.stream("sales.orders", masks=MASKS), [ORDER])
    owner.sql("CREATE TABLE sales.copy AS FROM sales.orders; CREATE VIEW sales.seen AS SELECT email FROM sales.orders")
    owner.grant("sales.*", (analyst := owner.new_user("analyst")).name)
    visitor, schema = Visitor(analyst), stream.rpartition(".")[0]
    for name in ("orders", "orders__items", "orders__raw", "copy", "seen"):
        pages = [visitor.get(f"/tables/{schema}.{name}{tab}") for tab in TABS[:4]]
        assert [each.status_code for each in pages] == [200] * 4
        assert "For you: " in pages[1].text
        assert not any(secret in each.text for each in pages for secret in ("buyer@", ">4111<", ";4111&", "SELECT"))
    assert visitor.get(f"/tables/{stream}__quarantine").status_code == 404
    assert visitor.post(f"/tables/{schema}.copy/restore", version=0).status_code == 403


def test_a_grant_on_some_columns_names_no_others(owner, orders):
    owner.send(orders, [ORDER])
    owner.grant(orders, (analyst := owner.new_user("analyst")).name, columns=["id"])
    visitor = Visitor(analyst)
    paths = ["/tables", *(f"/tables/{orders}{tab}" for tab in TABS[:3]), f"/streams/{orders}/events"]
    pages = [visitor.get(path) for path in paths]
    assert [each.url.path for each in pages if each.is_error or "email" in each.text or "__items" in each.text] == []
    assert visitor.get(f"/tables/{orders}__items").status_code == 404


def test_the_query_of_a_link_runs(owner, orders):
    owner.send(orders, [ORDER])
    owner.flush(orders)
    visitor = Visitor(owner)
    for address in (f"{orders}/query", f"{orders}__items/query?version=0"):
        assert len(owner.sql(httpx.URL(visitor.get(f"/tables/{address}").headers["location"]).params["q"])) == 1


def test_hostile_text_stays_text_and_bad_addresses_are_refused(owner):
    owner.sql(f"""CREATE VIEW sales.v AS SELECT '{HOSTILE}' AS "{HOSTILE}"; COMMENT ON VIEW sales.v IS '{HOSTILE}'""")
    visitor, name = Visitor(owner), f"{owner.tenant}.sales.v"
    pages = [visitor.get("/tables"), *(visitor.get(f"/tables/{name}{tab}") for tab in TABS[:4])]
    assert [each.url.path for each in pages if each.is_error or HOSTILE in each.text] == []
    for address in ("/a", "/a.b.c.d", f"/{name}__x", f"/{name}?start=-1", "?kind=x", "?q=%00", "/a.b%00/preview"):
        assert visitor.get(f"/tables{address}").is_client_error, address
    assert visitor.post(f"/tables/{name}/restore", version=99).is_client_error
