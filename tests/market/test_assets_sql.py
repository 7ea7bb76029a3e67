from datetime import date, datetime, timedelta

import pytest

from fondaco import Client
from fondaco.client.errors import AccessDenied, Conflict, InvalidRequest, TooLarge
from fondaco.core.errors import FondacoError
from fondaco.market.assets import trials
from fondaco.market.assets.entities import LogicalModel
from fondaco.market.assets.questions import Plan, Question
from tests.market.test_assets_streams import agree, numbers, uses

ORDERS = {"orders": {"table": "marts.orders"}}
CHART = {
    "kind": "chart",
    "mark": "bar",
    "x": "country",
    "y": ["total"],
    "reads": ["orders"],
    "parameters": {"least": {"type": "integer", "default": 0}},
    "sql": "SELECT country, sum(total) AS total FROM orders WHERE total >= $least GROUP BY ALL ORDER BY 2 DESC; --",
}
CREDIT = {
    "kind": "decision",
    "inputs": {"age": {"type": "integer"}, "debt": {"type": "decimal", "default": 0}},
    "outputs": ["approve"],
    "rules": [
        {"name": "minor", "when": "age < 18", "then": {"approve": False}},
        {"name": "sound", "when": "debt <= 0.3 -- of income", "then": {"approve": True}},
    ],
}
SHOP = """
CREATE TABLE customers AS FROM (VALUES (1, 'IT', 100), (2, 'FR', 100), (3, 'DE', 7)) t(id, country, credit);
CREATE TABLE orders AS FROM (VALUES (1, 1, 10, DATE '2027-01-05'), (2, 1, 10, DATE '2027-02-05'),
    (3, 2, 5, DATE '2027-02-06'), (4, NULL, 1, DATE '2027-02-07')) t(id, customer_id, total, day);
CREATE TABLE items AS FROM (VALUES (1, 'a', 1), (1, 'a', 2), (1, 'b', 3), (2, 'a', 4)) t(order_id, sku, units)"""
MODEL = {
    "kind": "logical_model",
    "entities": {
        "customers": {
            "dataset": "customers",
            "dimensions": {"country": "country"},
            "measures": {"credit": {"aggregate": "sum", "of": "credit"}},
        },
        "orders": {
            "dataset": "orders",
            "dimensions": {"day": "day"},
            "measures": {"revenue": {"aggregate": "sum", "of": "total"}, "count": {"aggregate": "count"}},
            "relations": {"customers": {"customer_id": "id"}},
        },
        "items": {
            "dataset": "items",
            "dimensions": {"sku": "sku"},
            "measures": {"units": {"aggregate": "sum", "of": "units"}},
            "relations": {"orders": {"order_id": "id"}},
        },
    },
}


def test_a_chart_brings_its_table_runs_under_masks_and_is_metered_once(product, seller, buyer):
    name = seller.products.publish("p", assets=ORDERS | {"sales": CHART}).name
    with pytest.raises(AccessDenied, match="no agreement"):
        buyer.assets.chart(name, "sales")
    seller.agreements.approve(
        buyer.agreements.request(name, purpose="Tests", duration=timedelta(hours=1), assets=["sales"]).id
    )
    chart = buyer.assets.chart(name, "sales")
    assert (chart.mark, chart.x, chart.y, chart.rows) == ("bar", "country", ["total"], [["FR", 40], ["IT", 20]])
    seller.masks.set("marts.orders", "country")
    chart = buyer.assets.chart(name, "sales", {"least": 20})
    assert (chart.columns[0].masked, [row[1] for row in chart.rows]) == (True, [50])
    with pytest.raises(InvalidRequest, match="valid integer"):
        buyer.assets.chart(name, "sales", {"least": "0; DROP"})
    seller.products.change("p", assets={"sales": CHART | {"y": ["absent"]}})
    with pytest.raises(Conflict, match="no column 'absent'"):
        buyer.assets.chart(name, "sales")
    assert uses(buyer) == 2
    seller.sql("CREATE TABLE more AS SELECT 1 AS a")
    with pytest.raises(Conflict, match="would read 'more'"):
        seller.products.change("p", "more", assets={"sales": CHART | {"reads": ["orders", "more"]}})


def test_a_publishers_sql_reaches_no_table_of_the_consumer(product, seller, buyer, stranger, monkeypatch):
    # As when publishing had no time to check it.
    monkeypatch.setattr(trials, "_SECONDS", 0)
    buyer.sql("CREATE TABLE orders AS SELECT 99 AS id; CREATE TABLE mine AS SELECT 1 AS id")
    tables = [
        "orders",
        "mine",
        "absent",
        f"{stranger.tenant}.public.mine",
        "information_schema.tables",
        "system.queries",
    ]
    assets = {
        f"a{at}": {"kind": "algorithm", "expression": f"(SELECT count(*) FROM {table})", "reads": ["orders"]}
        for at, table in enumerate(tables)
    }
    name, _ = agree(seller, buyer, ORDERS | assets)
    assert buyer.assets.call(name, "a0").output == 4
    for asset in list(assets)[1:]:
        with pytest.raises(InvalidRequest, match="not among the datasets"):
            buyer.assets.call(name, asset)


def test_a_table_that_takes_the_datasets_name_is_not_read(product, owner, seller):
    colleague = Client(owner.url, owner.new_user("ann").token)
    name, _ = agree(seller, colleague, ORDERS | {"sales": CHART})
    seller.sql("ALTER TABLE marts.orders RENAME TO gone")
    colleague.sql("CREATE TABLE marts.orders AS SELECT 'XX' AS country, 1 AS total")
    with pytest.raises(AccessDenied, match="is gone"):
        colleague.assets.chart(name, "sales")


def test_a_superseded_table_serves_earlier_versions_and_cursors(product, owner, orders, seller, buyer):
    owner.send(orders, [{"n": 1}, {"n": 2}])
    owner.send(newer := owner.stream("sales.newer"), [{"n": 3}])
    name, _ = agree(seller, buyer, ORDERS | {"sales": CHART, "live": {"kind": "stream", "table": orders}})
    cursor = buyer.assets.poll(name, "live", "start", limit=1).cursor
    seller.sql("CREATE TABLE marts.next AS SELECT 'DE' AS country, 7 AS amount")
    seller.gate.supersede("marts.orders", "marts.next")
    seller.gate.supersede(orders, newer)
    assert buyer.assets.chart(name, "sales").rows == [["FR", 40], ["IT", 20]]
    seller.products.change(name, assets={"sales": CHART | {"sql": "SELECT country, amount AS total FROM orders"}})
    assert buyer.assets.chart(name, "sales").rows == [["DE", 7]]
    assert [numbers(buyer.assets.poll(name, "live", each).events) for each in (cursor, "start")] == [[2], [3]]


def test_an_algorithm_is_staged_tried_and_promoted(seller, buyer):
    vat = {"kind": "algorithm", "expression": "$net * 1.2", "parameters": {"net": {"type": "decimal"}}}
    many = {"kind": "algorithm", "sql": "SELECT range AS n FROM range($n)", "parameters": {"n": {"type": "integer"}}}
    name, _ = agree(seller, buyer, {"vat": vat, "many": many})
    seller.products.change("p", assets={"vat": vat | {"expression": "$net * 2", "promote": False}})
    assert seller.assets.call(name, "vat", {"net": 0.1}, version=2).output == 0.2
    assert buyer.assets.call(name, "vat", {"net": 0.1}).output == 0.12
    with pytest.raises(AccessDenied, match="Only its owners"):
        buyer.assets.call(name, "vat", {"net": 1}, version=2)
    seller.products.promote(name, "vat", 2)
    assert buyer.assets.call(name, "vat", {"net": 1}).version == 2
    assert buyer.assets.call(name, "many", {"n": 2}).output == [{"n": 0}, {"n": 1}]
    with pytest.raises(TooLarge):
        buyer.assets.call(name, "many", {"n": 10**9})
    with pytest.raises(InvalidRequest, match="kind algorithm, not chart"):
        buyer.assets.chart(name, "vat")
    assert uses(buyer) == 3


def test_the_first_rule_that_holds_decides(seller, buyer):
    name, _ = agree(seller, buyer, {"credit": CREDIT})
    records = [{"age": 17}, {"age": 30, "debt": 0.3}, {"age": 30, "debt": "0.300000001"}]
    decided = buyer.assets.decide(name, "credit", records * 3000).decisions
    expected = [("minor", False), ("sound", True), (None, None)]
    assert [(each.rule, each.outputs["approve"]) for each in decided] == expected * 3000
    assert buyer.assets.decide(name, "credit", []).decisions == []
    for record, problem in [({}, "needs a value"), ({"age": 17.5}, "integer"), ({"age": 1, "agee": 1}, "takes age")]:
        with pytest.raises(InvalidRequest, match=f"Record 1.*{problem}"):
            buyer.assets.decide(name, "credit", record)
    assert "rules" not in buyer.products.get(name).assets[0].details


def test_two_ways_between_entities_are_not_guessed_between():
    fact = {
        "dataset": "t",
        "measures": {"n": {"aggregate": "count"}},
        "relations": {"a": {"a": "id"}, "b": {"b": "id"}},
    }
    between = {"dataset": "t", "relations": {"end": {"end": "id"}}}
    model = LogicalModel(
        entities={"fact": fact, "a": between, "b": between, "end": {"dataset": "t", "dimensions": {"x": "x"}}}
    )
    with pytest.raises(FondacoError, match="in two ways"):
        Plan(model, Question(measures=["n"], by=["x"]))


def test_no_join_counts_a_row_twice(seller, buyer):
    seller.sql(SHOP)
    tables = {each: {"table": each} for each in ("customers", "orders", "items")}
    name, _ = agree(seller, buyer, tables | {"shop": MODEL}, assets=["shop"])

    def ask(*measures, **options):
        return buyer.assets.query(name, "shop", measures, **options).rows

    assert ask("revenue", "units", "credit") == [(26, 10, 207)]
    by_country = [("DE", None, 0, None, 7), ("FR", 5, 1, None, 100), ("IT", 20, 2, 10, 100), (None, 1, 1, None, None)]
    assert ask("revenue", "orders.count", "units", "credit", by=["country"]) == by_country
    assert ask("revenue", "credit", by=["sku"]) == [("a", 20, 100), ("b", 10, 100), (None, 6, 107)]
    assert ask("revenue", filters=[("sku", "=", ["a", "b"])]) == [(20,)]
    assert ask("revenue", filters=[("country", "!=", "IT"), ("day", ">=", date(2027, 2, 6))]) == [(6,)]
    assert ask("revenue", by=["day:month"], order_by=["-revenue"], limit=1) == [
        (datetime.fromisoformat("2027-02-01"), 16)
    ]
    assert ask("revenue", by=["country"], filters=[("revenue", ">", "4"), ("sku", "=", None)]) == [("FR", 5)]
    seller.sql("INSERT INTO customers VALUES (1, 'IT', 0)")
    assert ask("revenue", by=["country"], filters=[("country", "=", "IT")]) == [("IT", 20)]
    with pytest.raises(InvalidRequest, match="Choose from"):
        ask("profit")
    seller.masks.set("public.orders", "customer_id")
    assert ask("revenue", by=["sku"], limit=1) == [("a", 20)]
    with pytest.raises(AccessDenied, match=r"orders\.customer_id is masked"):
        ask("revenue", by=["country"])


@pytest.mark.parametrize(
    ("spec", "problem"),
    [
        (CHART | {"sql": "SELECT 1; SELECT 2"}, "not one expression"),
        (CHART | {"sql": "SELECT 1) UNION (SELECT 2"}, "not one expression"),
        (CHART | {"sql": "SELECT $other"}, "not one of the asset's"),
        (CHART | {"reads": ["it"]}, "no dataset"),
        (CHART | {"y": []}, "needs `y`"),
        (CREDIT | {"outputs": ["limit"]}, "must give exactly"),
        (CREDIT | {"rules": [{"name": "all", "then": {"approve": True}}, *CREDIT["rules"]]}, "never decide"),
        ({"kind": "endpoint", "url": "https://me:pw@127.0.0.1/"}, "no user or password"),
        ({"kind": "endpoint", "url": "https://127.0.0.1/", "input_schema": {"type": 1}}, "schema is not valid"),
        ({"kind": "dbt_package", "files": {"models/../../a.sql": ""}}, "cannot hold"),
        ({"kind": "dbt_package", "files": {"profiles.yml": ""}}, "cannot hold"),
        ({"kind": "dbt_package", "files": {"packages.yml": "git: https://me:pw@127.0.0.1/a"}}, "a key or a password"),
        ({"kind": "dbt_package", "files": {"a": "", "A/b": ""}}, "same file"),
        ({"kind": "dbt_package", "files": {}}, "needs a dbt_project.yml"),
    ],
)
def test_a_faulty_spec_is_refused(seller, spec, problem):
    with pytest.raises(InvalidRequest, match=problem):
        seller.products.create("p", assets={"it": spec | {"reads": []} if spec.get("reads") == ["orders"] else spec})


def test_a_filters_text_is_not_rounded_to_its_field(seller):
    seller.sql(SHOP)
    seller.products.publish("p", assets={each: {"table": each} for each in MODEL["entities"]} | {"shop": MODEL})
    for wanted, countries in [
        (("revenue", ">=", "5.4"), ["IT"]),
        (("revenue", "=", ["5.4", "20.0"]), ["IT"]),
        (("country", "!=", "5.4"), ["FR", "IT", None]),
    ]:
        found = seller.assets.query("p", "shop", ["revenue"], by=["country"], filters=[wanted])
        assert [row[0] for row in found] == countries


@pytest.mark.parametrize(
    "spec",
    [
        CHART | {"sql": "SELECT country, totl FROM orders"},
        CHART | {"reads": []},
        {"kind": "algorithm", "expression": "no_such_function(1)"},
        CREDIT | {"inputs": {"age": {"type": "integer"}}},
        {"kind": "logical_model", "entities": {"o": {"dataset": "orders", "dimensions": {"d": "absent"}}}},
    ],
)
def test_sql_that_cannot_run_is_not_published(product, seller, spec):
    with pytest.raises(InvalidRequest, match="The SQL of 'faulty' cannot run"):
        seller.products.change(product.name, assets={"faulty": spec})
    assert [each.name for each in seller.products.get(product.name).assets] == ["orders"]


def test_a_filters_time_of_day_counts_against_a_date(seller):
    seller.sql("CREATE TABLE days AS SELECT DATE '2030-01-01' + range::INT AS day FROM range(3)")
    entity = {"dataset": "days", "dimensions": {"day": "day"}, "measures": {"n": {"aggregate": "count"}}}
    model = {"kind": "logical_model", "entities": {"days": entity}}
    seller.products.publish("p", "public.days", assets={"m": model})
    assert [row[0] for row in seller.assets.query("p", "m", ["n"], filters=[("day", ">=", "2030-01-02 12:00")])] == [1]
