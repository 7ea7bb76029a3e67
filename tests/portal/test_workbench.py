import re
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

from tests.harness import eventually

ENDLESS = "SELECT max(hash(range)) FROM range(1000000000000)"
BY_COUNTRY = """-- Revenue by country, without test orders
SELECT o.country, count(*) AS orders, round(sum(o.total), 2) AS revenue
FROM sales.orders AS o
WHERE o.status <> 'test' AND o.total > 0
GROUP BY ALL
ORDER BY revenue DESC"""


@pytest.fixture
def shop(owner, orders):
    countries = ["Italy", "Germany", "France", "Spain", "Italy", "Japan", "Germany", "Italy", None]
    events = [
        {"country": countries[n % 9], "total": 10.5 + n % 13, "status": "paid", "items": [{"sku": "a"}]}
        for n in range(1200)
    ]
    owner.send(orders, events)
    owner.sql("CREATE VIEW reports.revenue_by_country_and_month_with_a_long_name AS SELECT 1 AS n")
    return owner


def editor_of(tab, path="/sql"):
    page = tab.open(path)
    expect(page.locator("fd-workbench:defined")).to_be_visible()
    return page.get_by_role("textbox", name="SQL")


def run(editor, sql):
    editor.fill(sql)
    editor.press("Control+Enter")


def test_from_a_table_to_a_published_chart(new_tab, shop):
    tab = new_tab(shop)
    editor, page = editor_of(tab), tab.page
    tab.click("Columns of sales.orders")
    tab.sees("orders__items")
    page.get_by_title("Insert sales.orders", exact=True).click()
    expect(editor).to_have_value("SELECT *\nFROM sales.orders\nLIMIT 100")

    run(editor, "FROM sales.orders")
    tab.sees("First 1,000 rows only")
    with page.expect_download() as download:
        tab.click("Download Parquet")
    assert len(pq.read_table(Path(download.value.path()))) == 1200

    run(editor, BY_COUNTRY)
    tab.sees("6 rows")
    tab.check("workbench-grid")
    tab.click("Chart", "tab")
    page.get_by_label("revenue", exact=True).check()
    expect(page.get_by_role("img", name="orders, revenue by country")).to_be_visible()
    tab.check("workbench-chart")

    tab.click("Publish")
    tab.fill(name="Revenue by country")
    tab.click("Save")
    tab.sees("Publish the chart")
    tab.check("workbench-publish")
    tab.click("Publish")
    page.wait_for_url(f"**/products/{shop.tenant}.revenue_by_country")
    drawn = shop.call("POST", "/products/revenue_by_country/assets/chart/chart", {})
    assert drawn["rows"] == shop.sql(BY_COUNTRY)

    editor = editor_of(tab)
    tab.click("New query")
    expect(editor).to_have_value("")
    tab.click("Saved", "tab")
    page.get_by_title("Revenue by country").click()
    expect(editor).to_have_value(BY_COUNTRY)
    tab.click("Run")
    expect(page.get_by_role("img", name="orders, revenue by country")).to_be_visible()
    tab.click("Grid", "tab")
    expect(page.get_by_text("Edited")).to_be_hidden()
    tab.click("Delete Revenue by country")
    tab.sees("Nothing is saved yet")


def test_the_editor_completes_undoes_and_lets_go(new_tab, shop):
    tab = new_tab(shop)
    editor, page = editor_of(tab), tab.page

    def complete(typed, first):
        editor.press_sequentially(typed)
        expect(page.get_by_role("listbox").get_by_role("option").first).to_contain_text(first)
        page.wait_for_load_state("networkidle")
        editor.press("Tab")

    complete("SEL", "SELECT")
    complete(" 1 FROM sales.or", "sales.orders")
    editor.press_sequentially(" o WHERE o.")
    tab.sees("VARCHAR")
    tab.check("workbench-completion")
    complete("cou", "country")
    expect(editor).to_have_value("SELECT 1 FROM sales.orders o WHERE o.country")
    editor.press("Control+z")
    expect(editor).not_to_have_value(re.compile("country"))
    editor.press("Tab")
    expect(editor).not_to_be_focused()

    editor.fill("SELEC nothing;\nSELECT 41 + 1")
    editor.press("Shift+Home")
    tab.click("Run selection")
    expect(page.get_by_role("cell", name="42")).to_be_visible()


def test_errors_writes_cancelling_and_history(new_tab, owner):
    tab = new_tab(owner)
    editor = editor_of(tab)
    tab.sees("You have no tables yet")
    tab.check("workbench-empty")
    run(editor, "CREATE TABLE notes AS FROM range(3)")
    tab.sees("is done: 3 rows")
    expect(tab.page.get_by_title("Insert public.notes")).to_be_visible()

    run(editor, "INSERT INTO notes VALUES (7); SELECT range AS a, range AS b FROM notes")
    tab.sees("run the query alone")
    tab.click("Chart", "tab")
    tab.page.get_by_label("Kind").select_option("line")
    expect(tab.page.get_by_role("img", name="b by a")).to_be_visible()
    assert owner.column("SELECT count(*) FROM notes") == [4]

    run(editor, ENDLESS)
    eventually(lambda: [each for each in owner.call("GET", "/queries")["queries"] if each["state"] == "running"])
    tab.click("Cancel")
    eventually(lambda: not owner.call("GET", "/queries")["queries"], 10)

    tab.click("History", "tab")
    with tab.refusal():
        run(editor, "SELECT 1,\n  2 3\nFROM notes")
        tab.sees("syntax error")
        tab.sees("· Failed")
    expect(tab.page.locator(".faulty")).to_have_text("2 3")
    tab.check("workbench-error")
    tab.click("range(1000000000000)")
    expect(editor).to_have_value(ENDLESS)


def test_the_draft_outlasts_a_reload_but_not_its_sign_in(new_tab, owner, stranger):
    tab = new_tab(owner)
    editor = editor_of(tab, "/sql?q=CREATE TABLE made AS SELECT '</textarea><b>'")
    editor.press_sequentially(" AS a")
    tab.page.reload()
    expect(editor).to_have_value("CREATE TABLE made AS SELECT '</textarea><b>' AS a")
    assert owner.call("GET", "/tables")["tables"] == []
    expect(editor_of(tab.sign_in(stranger))).to_have_value("")
    assert "made" not in tab.page.evaluate("JSON.stringify(sessionStorage)")
