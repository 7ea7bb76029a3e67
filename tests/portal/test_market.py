import html
import re
import shlex

import msgspec
import pytest
from typer.testing import CliRunner

from fondaco.cli import app
from fondaco.engine.models import ResultColumn
from fondaco.market.models import Product
from fondaco.portal.charts import chart
from fondaco.portal.drawing import drawing_of
from fondaco.portal.pages.market.listing_form import ListingForm
from tests.portal.browsing import Visitor
from tests.portal.market_shop import ASSETS, agree, client_of, make_orders, publish_shop

TABS = ("", "/preview", "/profile", "/quality", "/lineage", "/reviews", "/versions")
HOSTILE = "<script>alert(1)</script>"


def part(visitor, path):
    return visitor.http.get(path, headers={"X-CSRF-Token": visitor.csrf_token})


def snippet(page, name):
    return html.unescape(re.search(rf'<pre [^>]*aria-label="{name}">(.*?)</pre>', page, re.S)[1])


def test_a_listing_shows_no_value_and_only_owners_change_it(owner, stranger):
    product = publish_shop(owner, title=HOSTILE, description=HOSTILE, support=HOSTILE, tags=[HOSTILE], licence=HOSTILE)
    visitor, base = Visitor(stranger), f"/products/{product}"
    paths = [base + tab for tab in TABS] + [f"{base}?asset={name}" for name in ASSETS] + [f"/market?q={owner.tenant}"]
    for page in map(visitor.get, paths):
        assert page.status_code == 200, page.url
        assert not re.search(f"{re.escape(HOSTILE)}|secret\\d|margin|models.example.org|{stranger.token}", page.text)
    assert re.search(r"code <span[^>]*>.*Masked", visitor.get(base, asset="orders").text, re.S)
    for path in ("orders/preview", "orders/profile", "sales/chart"):
        assert part(visitor, f"{base}/assets/{path}").status_code == 403
    assert visitor.get(f"{base}/edit").status_code == 403
    for path in ("edit", "state", "delete", "quality", "reviews"):
        assert visitor.post(f"{base}/{path}", state="retired", stars=1).status_code == 403, path
    assert visitor.get("/market/publish", table=f"{owner.tenant}.marts.order").status_code == 404
    assert visitor.get("/market/publish/tables").json() == []
    owner.call("PUT", "/products/shop", {"state": "draft"})
    assert {visitor.get(base + tab).status_code for tab in TABS} == {404}
    assert product in Visitor(owner).get("/market/yours").text


def test_a_consumer_gets_masked_values_and_snippets_that_run(owner, stranger, monkeypatch, capsys, tmp_path):
    product = publish_shop(owner)
    agree(owner, stranger, product)
    visitor, base = Visitor(stranger), f"/products/{product}"
    for job in ("preview", "profile"):
        shown = part(visitor, f"{base}/assets/orders/{job}").text
        assert "***" in shown and "secret" not in shown and "margin" not in shown
    assert visitor.get(f"{base}/assets/orders/preview").status_code == 400
    assert "no rows" in part(visitor, f"{base}/assets/sales/chart?p.least=999").text
    assert part(visitor, f"{base}/assets/sales/chart?p.least=x").status_code == 400

    monkeypatch.setenv("FONDACO_TOKEN", stranger.token)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dbt_project.yml").write_text("name: mine")
    expected = {"orders": "***", "sales": "IT", "gross": "1.22", "credit": "anyone", "shop": "FR", "logic": "logic"}
    for name, text in expected.items():
        page = visitor.get(base, asset=name).text
        exec(snippet(page, "Python"))
        assert text in capsys.readouterr().out, name
        ran = CliRunner().invoke(app, shlex.split(snippet(page, "Terminal"))[1:], env={"FONDACO_URL": stranger.url})
        assert ran.exit_code == 0 and text in ran.output, (name, ran.output)
    assert len(stranger.sql(snippet(visitor.get(base, asset="orders").text, "SQL"))) == 100


def test_saving_the_form_unchanged_changes_nothing(owner):
    price = {"model": "subscription", "amount": "9.50", "currency": "EUR", "period": "year"}
    rule, levels = {"tenants": ["partner"], "max_hours": 100, "assets": ["orders"]}, {"notice_days": 0}
    path = f"/products/{publish_shop(owner, price=price, approval=rule, service_levels=levels)}"
    before = Product(**owner.call("GET", path))
    assert Visitor(owner).post(f"{path}/edit", **ListingForm.of(before).model_dump()).status_code == 204
    assert owner.call("GET", path)["version"] == before.version


def test_bad_input_is_refused_and_makes_nothing(owner, stranger):
    make_orders(owner)
    visitor, table = Visitor(owner), f"{owner.tenant}.marts.order"
    wrong = [{"table": []}, {"name": "a b"}, {"price": "month"}, {"price": "x", "amount": "1"}, {"max_days": "x"}]
    for fields in [*wrong, {"approval": "tenants"}, {"title": "\0"}, {"notice_days": "-1"}]:
        assert visitor.post("/market/publish", **{"table": table} | fields).status_code == 400, fields
    for query in ("sort=x", "offset=-1", "offset=x"):
        assert visitor.get(f"/market?{query}").status_code == 400
    assert owner.call("GET", "/products", params={"own": True})["products"] == []
    assert visitor.post("/market/publish", table=table, title="First").status_code == 204
    assert visitor.post("/market/publish", table=table, title="Second").status_code == 409
    assert client_of(owner).products.get("order").title == "First"

    asker, path = Visitor(stranger), f"/products/{owner.tenant}.order/requests"
    asked = {"version": "1.0", "purpose": "A study", "days": 7, "assets": "order", "columns": "order:id"}
    for fields in ({"purpose": " "}, {"days": "nan"}, {"assets": "other"}, {"columns": "order:other"}):
        assert asker.post(path, **asked | fields).status_code == 400, fields
    assert asker.post(path, **asked | {"version": "0.9"}).status_code == 409
    assert asker.post(path, **asked).status_code == 204
    assert [each.columns for each in client_of(stranger).agreements.list()] == [{"order": ["id"]}]


def test_an_offer_is_accepted_and_ended_on_the_products_page(owner, stranger):
    product, visitor = publish_shop(owner), Visitor(stranger)
    offer = {"product": product, "to": stranger.name, "purpose": "A trial", "duration_hours": 24}
    base, agreement = f"/products/{product}", owner.call("POST", "/offers", offer)["id"]
    assert "offers you access" in visitor.get(base).text
    assert Visitor(owner).post(f"{base}/agreements/{agreement}/accept").status_code == 403
    visitor.post(f"{base}/agreements/{agreement}/accept")
    assert "You have access" in visitor.get(base).text
    visitor.post(f"{base}/agreements/{agreement}/end")
    assert "Your access ended" in visitor.get(base).text


def test_products_lead_the_pages_of_a_search_without_words(owner):
    owner.sql(";".join(f"CREATE VIEW a.v{at} AS SELECT 1 AS id" for at in range(30)))
    assert client_of(owner).discovery.search("", tenant=owner.tenant).total == 30
    client_of(owner).products.publish("last", "a.v0", description="# Title\n\nFirst\nlines.\n\nMore.")
    best = client_of(owner).discovery.search("", tenant=owner.tenant).results[0]
    assert (best.kind, best.summary, best.assets, best.price.model) == ("product", "First lines.", ["dataset"], "free")
    pages = [Visitor(owner).get("/market", tenant=owner.tenant, offset=offset).text for offset in (0, 24)]
    assert [('rel="next"' in each, each.count('href="/tables/')) for each in pages] == [(True, 23), (False, 7)]


def test_a_view_shows_the_masks_that_it_inherits(owner):
    make_orders(owner)
    owner.sql('CREATE VIEW marts.codes AS SELECT id, upper(code) AS loud FROM marts."order"')
    masked = Visitor(owner).get("/market/publish/candidate", table="marts.codes").text.partition("<details>")[0]
    assert "loud" in masked


@pytest.mark.parametrize(
    ("rows", "kind", "series"),
    [
        ([["a", "x", 1], ["b", "y", 2.5]], "bar", {"x": [1, None], "y": [None, 2.5]}),
        ([["a", None, "***"]], "bar", {"null": [None]}),
        ([["a", "x", 1], ["a", "x", 2]], "table", {"x": [2]}),
    ],
)
def test_a_chart_has_a_series_for_each_value(rows, kind, series):
    columns = [ResultColumn(name, "VARCHAR") for name in ("at", "group", "value")]
    raw = msgspec.json.decode(msgspec.json.encode(rows), type=list[list[msgspec.Raw]])
    spec = {"title": "", "mark": "bar", "x": "at", "y": ["value"], "series": "group", "stacked": False}
    drawing = drawing_of(spec | {"columns": columns, "rows": raw})
    assert (drawing.kind, drawing.series) == (kind, series)


@pytest.mark.parametrize(
    ("mark", "rows", "kind", "shape", "count"),
    [
        ("pie", [["a", 1], ["b", 3]], "pie", "slice reactive", 2),
        ("pie", [["a", 1]], "pie", "slice reactive", 1),
        ("pie", [["a", 2], ["b", -1]], "ranked", "rect reactive", 2),
        ("pie", [[at, 1] for at in range(9)], "ranked", "rect reactive", 9),
        ("point", [["a", 1], ["b", 3]], "point", "dot reactive", 2),
        ("point", [[1, 1], [1, 3], [20.5, 2], [30, None]], "scatter", "dot reactive", 3),
        ("point", [[1, None]], "scatter", "dot reactive", 0),
        ("point", [[1e300, 1], [1, 1]], "point", "dot reactive", 2),
    ],
)
def test_pies_and_points_are_drawn_as_such_where_that_is_true_to_the_rows(mark, rows, kind, shape, count):
    spec = {"title": "", "mark": mark, "x": "at", "y": ["value"], "series": None, "stacked": False}
    drawing = drawing_of(spec | {"columns": [ResultColumn(name, "VARCHAR") for name in ("at", "value")], "rows": rows})
    drawn = chart(drawing.kind, "", drawing.labels, drawing.series, widths=[330])
    assert (drawing.kind, drawn.count(shape)) == (kind, count)
    assert "line reactive" not in drawn
