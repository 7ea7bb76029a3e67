import csv
import html
import io
import json
import re

import pytest

from tests.portal.browsing import Visitor
from tests.sharing.conftest import share_orders

CHART = {"kind": "bar", "x": "a", "y": ["b"]}


def cells(response):
    assert response.status_code == 200, response.text
    return [html.unescape(each) for each in re.findall(r"<td[^>]*>(.*?)</td>", response.text)]


def download(visitor, sql):
    return visitor.post("/sql/download", query=json.dumps({"sql": sql}), format="csv")


def publish(visitor, sql, product="made", **chart):
    visitor.post("/sql/saved", {"name": "q", "sql": sql, "chart": CHART | chart, "replace": True})
    return visitor.post("/sql/publish", query="q", product=product)


def test_values_are_exact_and_stay_text(owner):
    exact = ["170141183460469231731687303715884105727", "1234567890123456789012345678.0123456780"]
    sql = f"""SELECT {", ".join(exact)}, '<script>' AS "<img>", NULL, ''"""
    shown = Visitor(owner).post("/sql/run", {"sql": sql})
    assert cells(shown)[2:] == [*exact, "<script>", "null", ""]
    assert "<script>" not in shown.text and "<img>" not in shown.text


def test_a_huge_result_is_cut_in_the_worker_and_says_so(owner):
    visitor = Visitor(owner)
    assert "First 1,000 rows only" in visitor.post("/sql/run", {"sql": "FROM range(1000000000000)"}).text
    assert "rows only" not in visitor.post("/sql/run", {"sql": "FROM range(1000)"}).text
    assert "Values are cut" in visitor.post("/sql/run", {"sql": "SELECT repeat('x', 5000)"}).text
    recorded = "SELECT outcome, row_count FROM system.queries WHERE text = 'FROM range(1000000000000)'"
    assert owner.sql(recorded) == [["ok", 1001]]


@pytest.mark.parametrize("sql", ["DESCRIBE SELECT 1", "SHOW TABLES", "EXPLAIN SELECT 1", "SELECT 1 a, 2 a LIMIT 0;"])
def test_other_queries_show_too(owner, sql):
    assert cells(Visitor(owner).post("/sql/run", {"sql": sql}))


def test_a_download_holds_no_formula_and_runs_no_write(owner):
    visitor = Visitor(owner)
    sql = """SELECT 0; SELECT unnest(['=1', '+1', '-1', '@a', e'\\t=1', e'\\r=1']) AS "=h", -1 AS n"""
    heading, *rows = csv.reader(io.StringIO(download(visitor, sql).text, newline=""))
    assert (heading, len(rows), {(text[0], n) for text, n in rows}) == (["'=h", "n"], 6, {("'", "-1")})
    owner.sql("CREATE TABLE kept AS SELECT 1 AS n")
    for write in ("DELETE FROM kept", "DELETE FROM kept; FROM kept", "WITH d AS (DELETE FROM kept RETURNING *) FROM d"):
        assert download(visitor, write).status_code == 400
    assert owner.sql("FROM kept") == [[1]]


def test_a_reader_gets_only_what_is_granted_and_masked(owner, stranger):
    owner.sql("CREATE TABLE crm.people AS SELECT 'Venice' AS town, 'hush' AS note, 1 AS unshared")
    owner.call("PATCH", "/tables/crm.people/masks", {"set": [{"path": "note", "method": "redact"}]})
    analyst, table = owner.new_user("analyst"), f"{owner.tenant}.crm.people"
    owner.grant(table, analyst.name, columns=["town", "note"])
    reader, outsider = Visitor(analyst), Visitor(stranger)

    shown = reader.post("/sql/run", {"sql": "FROM crm.people"}).text
    assert "Masked" in shown and "hush" not in shown + download(reader, "FROM crm.people").text
    assert [each["text"] for each in reader.get("/sql/suggestions/columns", table=table).json()] == ["town", "note"]
    assert "crm.people" in reader.get("/sql/history").text
    assert "unshared" not in reader.get("/sql/history").text
    assert "FROM crm.people" not in Visitor(owner).get("/sql/history").text

    assert "people" not in outsider.get("/sql/tables").text
    assert outsider.get("/sql/columns", table=table).status_code == 404
    assert outsider.get("/sql/suggestions/columns", table=table).json() == []
    assert "only over tables that you own" in publish(reader, "SELECT town AS a, 1 AS b FROM crm.people").text


def test_a_read_only_tenant_queries_and_changes_nothing(owner):
    guest = Visitor(share_orders(owner)[0])
    assert ">Save<" not in guest.get("/sql").text
    assert f"{owner.tenant}.marts.orders" in guest.get("/sql/tables").text
    assert cells(guest.post("/sql/run", {"sql": f"SELECT count(*) FROM {owner.tenant}.marts.orders"}))[-1] == "2"
    assert "marts.orders" in guest.get("/sql/history").text
    assert guest.post("/sql/run", {"sql": "CREATE TABLE t AS SELECT 1"}).json()["code"] == "read_only_transaction"
    assert guest.post("/sql/saved", {"name": "a", "sql": "SELECT 1"}).status_code == 403


def test_the_tables_come_a_page_at_a_time(owner):
    owner.sql("; ".join(f"CREATE VIEW many.v{n:03} AS SELECT 1" for n in range(105)))
    visitor = Visitor(owner)
    pages = [visitor.get("/sql/tables", q="many v", skip=skip).text for skip in (0, 100)]
    assert re.findall(r'data-table="many.v(\d+)"', "".join(pages)) == [f"{n:03}" for n in range(105)]
    assert ["Show more" in each for each in pages] == [True, False]
    assert "No table" in visitor.get("/sql/tables", q="%").text


def test_a_published_chart_gives_what_its_query_gave(owner, orders):
    owner.send(orders, [{"id": 1, "items": [{"n": 2}, {"n": 3}]}])
    owner.sql("CREATE TABLE old.orders AS SELECT 10 AS n; CREATE TABLE chart AS SELECT 100 AS n")
    sql = f"""WITH orders AS (SELECT 1000 AS n)
        SELECT 'sales.orders' AS a, sum(n) AS b FROM (
            SELECT sales.orders__items.n FROM sales.orders__items UNION ALL FROM {owner.tenant}."OLD".orders
            UNION ALL FROM chart UNION ALL FROM orders
        );"""
    visitor = Visitor(owner)
    assert publish(visitor, sql).headers["location"] == f"/products/{owner.tenant}.made"
    assert owner.call("POST", "/products/made/assets/chart_2/chart", {})["rows"] == [["sales.orders", 1115]]
    assert "already" in publish(visitor, sql).text
    assert "no column 'c'" in publish(visitor, sql, "other", x="c").text
    for unfit in ("DELETE FROM chart", "SELECT 1; SELECT 2", "FROM system.queries", "SELECT $a"):
        assert publish(visitor, unfit, "other").is_client_error
    assert owner.sql("FROM chart") == [[100]]


@pytest.mark.parametrize("kind", ["bar", "stacked", "ranked", "line", "area"])
def test_any_values_can_be_drawn(owner, kind):
    visitor = Visitor(owner)
    for values in ([None], ["0"], ["NaN", "Infinity", "1e308", "-1e308", "1e-320", "x", "-1e99", "5"]):
        rows = [[f"<script>\x00{each}", each] for each in values]
        drawn = visitor.post("/sql/chart", {"chart": CHART | {"kind": kind}, "rows": rows})
        assert drawn.status_code == 200 and "<svg" in drawn.text and "<script>" not in drawn.text


def test_a_chart_says_what_it_leaves_out(owner):
    visitor, chart = Visitor(owner), CHART | {"kind": "ranked", "series": "c"}
    rows = [[str(n), "1", str(n % 9)] for n in range(40)]
    drawn = visitor.post("/sql/chart", {"chart": chart, "rows": rows}).text
    assert "first 20 of 40" in drawn and "first 8 of 9 series" in drawn
    assert "the same a and c" in visitor.post("/sql/chart", {"chart": chart, "rows": rows * 2}).text


def test_bad_input_is_refused(owner):
    visitor = Visitor(owner)
    assert visitor.post("/sql/saved", {"name": "a", "sql": "SELECT 1"}).is_success
    for response in (
        visitor.post("/sql/saved", {"name": "a", "sql": "SELECT 2"}),
        visitor.post("/sql/saved", {"name": "a/b", "sql": "SELECT 2"}),
        visitor.post("/sql/publish", query="a", product="chartless"),
        visitor.post("/sql/run", {"sql": ""}),
        visitor.post("/sql/run", {"sql": "SELECT 1", "warehouse": "none"}),
        visitor.post("/sql/download", query="{", format="csv"),
        visitor.post("/sql/chart", {"chart": CHART, "rows": [["a"]]}),
        visitor.get("/sql/columns", table="a.b.c.d"),
        visitor.get("/sql/tables", skip="-1"),
    ):
        assert response.is_client_error, response.request.url
