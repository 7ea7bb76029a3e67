"""The lineage pages, as an owner, a reader of some columns and a stranger find them."""

import html
import re
from datetime import UTC, datetime
from uuid import uuid4

from playwright.sync_api import expect

from tests.lineage.reading import edges, shop, short
from tests.portal.browsing import Visitor


def drawn(visitor, table, **state):
    answer = visitor.get(f"/lineage/{table}", **state)
    assert answer.status_code == 200, answer.text
    return answer.text


def lines(page, user, marked=""):
    found = re.findall(rf'class="line [^"]*{marked}" data-from="([^"]*)" data-to="([^"]*)"', page)
    return {short(html.unescape(f"{source} > {target}"), user) for source, target in found}


def busy_shop(owner, stranger):
    orders = shop(owner)
    owner.call("PUT", "/streams/sales.orders/hooks/pay", {})
    owner.call("PUT", "/tasks/nightly", {"sql": "INSERT INTO m.clean FROM m.clean", "on_change": [orders]})
    owner.grant(orders, stranger.name)
    stranger.sql(f"CREATE TABLE secret.sums AS SELECT total AS secret_sum FROM {orders}")
    return orders


def test_an_owner_finds_a_table_and_follows_a_column_to_its_impact(new_tab, owner, stranger):
    tab = new_tab(owner)
    page = tab.open("/lineage")
    tab.check("lineage-picker-empty")
    orders = busy_shop(owner, stranger)
    tab.open("/lineage")
    tab.check("lineage-picker-full")
    page.get_by_label("Search by name").fill("ORD sales")
    page.keyboard.press("Enter")
    page.wait_for_url("**q=ORD*")
    tab.click(orders, "link")
    tab.check("lineage-graph-full")
    tab.click(f"Show the columns of {orders}", "link")
    tab.click(f"Column customer_email of {orders}", "link")
    expect(page.locator(".column.lit text")).to_have_text(["customer_email", "email", "email", "address"])
    expect(page.get_by_role("complementary")).to_contain_text(f"{owner.tenant}.m.mail")
    page.reload()
    expect(page.locator(".line.lit")).to_have_count(3)
    tab.check("lineage-graph-column")
    page.locator(".viewport").press("Escape")
    expect(page.locator(".column.lit")).to_have_count(0)
    page.go_back()
    expect(page.locator(".column.lit")).to_have_count(4)
    tab.click("List", "link")
    tab.sees("is shown by")
    tab.check("lineage-list-full")


def test_the_graph_is_moved_unfolded_and_turned_back_in_time(new_tab, owner):
    shop(owner)
    tab = new_tab(owner)
    page = tab.open("/lineage/sales.orders?depth=1")
    expect(page.locator("fd-lineage:defined .card")).to_have_count(2)
    page.emulate_media(reduced_motion="reduce")
    root, viewport = page.locator(".root .body"), page.locator(".viewport")
    viewport.press("0")
    start = root.bounding_box()
    page.mouse.move(start["x"] + 60, start["y"] + 20)
    page.mouse.down()
    page.mouse.move(start["x"] + 160, start["y"] + 20)
    page.mouse.up()
    viewport.press("ArrowUp")
    moved = root.bounding_box()
    assert (round(moved["x"] - start["x"]), round(moved["y"] - start["y"]), "on=" in page.url) == (100, 80, False)
    tab.click("Zoom in")
    assert root.bounding_box()["width"] > start["width"] * 1.2
    touch = tab.context.new_cdp_session(page)
    for kind, gap in (("touchStart", 200), ("touchMove", 50), ("touchEnd", 0)):
        points = [{"x": 700 + side * gap, "y": 700} for side in (-1, 1) if gap]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert root.bounding_box()["width"] < start["width"] / 2
    tab.click("Fit to the window")
    assert root.bounding_box() == start

    viewport.focus()
    for key in (*["Tab"] * 5, "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".card")).to_have_count(3)
    expect(page.get_by_role("link", name="Show less downstream")).to_be_focused()
    assert abs(root.bounding_box()["x"] - start["x"]) < 2
    page.get_by_label("Readers and writers").check()
    expect(page.locator("[data-kind=user].card").first).to_be_attached()

    tab.click("Time window")
    tab.fill(since="2021-01-01", until="2020-01-01")
    with tab.refusal():
        tab.click("Show")
        tab.sees("The first day is after the last")
    tab.check("lineage-window")
    tab.fill(since="")
    tab.click("Show")
    tab.sees("in this time")
    tab.check("lineage-graph-empty")


def test_the_page_has_the_edges_that_the_rest_interface_gives(owner, stranger):
    orders = busy_shop(owner, stranger)
    for user in (owner, stranger):
        given = edges(user, "upstream", orders) | edges(user, "downstream", orders)
        pairs = {re.sub(r" -\w+-> ", " > ", each) for each in given}
        # The page also joins cards that it has reached by different ways.
        written = {"task:nightly > table:m.clean"} if user is owner else set()
        assert lines(drawn(Visitor(user), orders), user) == pairs | written
    assert "secret" not in drawn(
        Visitor(owner), orders, columns=True, usage=True, more=f"downstream:hidden:{stranger.tenant}"
    )


def test_a_reader_of_some_columns_learns_of_nothing_else(owner):
    orders, reader = shop(owner), owner.new_user("reader")
    for table in (orders, "m.clean", "m.big"):
        owner.grant(table, reader.name, columns=["id"])
    visitor, clean = Visitor(reader), f"table:{owner.tenant}.m.clean"
    pages = [drawn(visitor, orders, columns=True, usage=True, view=view, on=clean) for view in ("graph", "list")]
    assert lines(pages[0], owner) == {
        "stream:sales.orders > table:m.clean",
        "stream:sales.orders id > table:m.clean id",
    }
    for page in (*pages, visitor.get(f"/lineage/{orders}/embedded").text):
        for name in ("mail", "total", "amount", "customer", "sku", "m.big", f"{owner.tenant}/admin"):
            assert name not in page
    real, absent = (drawn(visitor, orders, on=clean, column=each).replace(each, "?") for each in ("email", "nothere"))
    assert re.sub(r'"f\w{10,}', "", real) == re.sub(r'"f\w{10,}', "", absent)
    assert visitor.get("/lineage/m.clean/impact").status_code == 403
    assert "m.mail" not in visitor.get("/lineage").text


def test_a_stranger_cannot_tell_a_table_from_none(owner, stranger):
    orders, visitor = shop(owner), Visitor(stranger)
    assert [visitor.get(f"/lineage/{orders}{each}").status_code for each in ("", "/impact")] == [404, 404]
    answers = [visitor.get(f"/lineage/{each}/embedded") for each in (orders, f"{orders}x", "a.b.c.d", "<b>")]
    assert {(each.status_code, each.text) for each in answers} == {(200, answers[0].text)}
    assert orders not in visitor.get("/lineage", q="orders").text
    assert "m.clean" in Visitor(owner).get(f"/lineage/{orders}/embedded").text


def test_what_is_cut_is_counted_and_can_be_shown(owner):
    columns = ", ".join(f"c{each} INT" for each in range(60))
    views = "".join(f"CREATE VIEW v{each} AS SELECT c59 FROM wide;" for each in range(11))
    owner.sql(f"CREATE TABLE wide ({columns}); {views}")
    visitor, card = Visitor(owner), f"table:{owner.tenant}.public.wide"
    page = drawn(visitor, "wide", open=card)
    assert ("(3 left out)" in page, "48 more columns" in page, "Column c59 of" in page) == (True, True, True)
    assert "8 more columns" in drawn(visitor, "wide", open=[card, card])
    assert len(lines(drawn(visitor, "wide", more=f"downstream:{card}"), owner)) == 11
    assert len(lines(drawn(visitor, "wide", on=card, column="c59"), owner, "lit")) == 11


def test_a_product_appears_beside_its_table_to_those_who_may_see_it(owner, stranger):
    orders = shop(owner)
    owner.grant(orders, stranger.name)
    owner.call("PUT", "/products/plan", {"title": "Plan", "assets": {"all": {"kind": "stream", "table": orders}}})
    assert "stream:sales.orders > product:plan" in lines(drawn(Visitor(owner), orders), owner)
    assert "product:" not in drawn(Visitor(stranger), orders)


def test_names_stay_text_and_bad_input_is_refused(owner):
    name = "<script>'&x"
    owner.sql(f'CREATE TABLE s ("{name}" INT); CREATE VIEW v AS FROM s')
    visitor, card = Visitor(owner), f"table:{owner.tenant}.public.s"
    answers = [visitor.get("/lineage/s", on=card, column=name, view=view) for view in ("graph", "list")]
    for answer in (*answers, visitor.get("/lineage/s/impact", column=name), visitor.get("/lineage", q=name)):
        assert "&lt;script&gt;" in answer.text
        assert "<script>" not in answer.text
    for bad in ({"depth": 99}, {"since": "soon"}, {"until": "0001-01-01"}, {"since": "9000-01-01"}, {"more": "x"}):
        assert visitor.get("/lineage/s", **bad).status_code in (400, 422), bad
    assert visitor.get("/lineage/s/impact?column=a&path=b").status_code in (400, 422)
    assert drawn(visitor, "s", on="table:none", column="none", open="none", more="upstream:none", since="")


def test_an_outside_job_and_a_dropped_table_are_told_apart(owner):
    owner.sql("CREATE TABLE s (a INT); CREATE TABLE gone AS FROM s")
    assert edges(owner, "downstream", "s")
    owner.sql("DROP TABLE gone")
    table = {"namespace": f"postgres://127.0.0.1:{owner.pg_port}", "name": f"{owner.tenant}.public.s"}
    field = {"a": {"inputFields": [{**table, "field": "a"}]}}
    output = {"namespace": "s3://bucket", "name": "out.csv", "facets": {"columnLineage": {"fields": field}}}
    event = {"eventType": "COMPLETE", "eventTime": datetime.now(UTC).isoformat(), "run": {"runId": str(uuid4())}}
    event |= {"job": {"namespace": "air", "name": "export"}, "inputs": [table], "outputs": [output]}
    owner.http.post(f"{owner.url}/api/v1/lineage", json=event).raise_for_status()
    page = drawn(Visitor(owner), "s", columns=True, since="2020-01-01")
    assert "Outside job air/export" in page
    assert re.search(r'aria-label="Table [^"]*gone, dropped"', page)
    assert {"table:public.s a > dataset:s3://bucket/out.csv a"} <= lines(page, owner)
