from fondaco import Client
from tests.governed import canary
from tests.harness import eventually
from tests.market.test_contracts import agree, changed, columns

ROWS = """FROM (VALUES (1, 'IT', 5, 'a@x.org'), (2, 'FR', 50, ''), (2, 'XX', NULL, 'N/A'), (4, NULL, 500, NULL))
    AS rows (id, country, total, mail)"""


def results(contracts):
    return {each.name: each for each in contracts[0].checks}


def told(client, prefix="contract."):
    return [each.kind for each in reversed(client.notifications.list()) if each.kind.startswith(prefix)]


def test_each_metric_and_operator(seller):
    seller.sql(f"CREATE TABLE marts.orders AS {ROWS}")
    seller.products.publish("orders", "marts.orders")
    on_columns = [
        ("country", {"metric": "nullValues", "mustBe": 0}, "failed", 1),
        ("country", {"metric": "nullValues", "unit": "percent", "mustBeLessOrEqualTo": 25}, "passed", 25),
        (
            "mail",
            {"metric": "missingValues", "arguments": {"missingValues": [None, "", "N/A"]}, "mustBeLessThan": 3},
            "failed",
            3,
        ),
        (
            "country",
            {"metric": "invalidValues", "arguments": {"validValues": ["IT", "FR", "it's"]}, "mustNotBe": 0},
            "passed",
            1,
        ),
        ("total", {"metric": "invalidValues", "arguments": {"validValues": [5, "many"]}, "mustBe": 2}, "passed", 2),
        (
            "mail",
            {"metric": "invalidValues", "arguments": {"pattern": "@"}, "mustBe": 0, "severity": "warning"},
            "warning",
            2,
        ),
        ("mail", {"metric": "invalidValues", "arguments": {"pattern": "("}, "mustBe": 0}, "error", None),
        ("id", {"metric": "duplicateValues", "mustBeGreaterThan": 1}, "failed", 1),
        ("total", {"type": "sql", "query": "SELECT max({property}) FROM {object};", "mustBe": 500}, "passed", None),
        (None, {"metric": "rowCount", "mustBeBetween": [3, 5]}, "passed", 4),
        (None, {"metric": "rowCount", "mustNotBeBetween": [4, 5]}, "passed", 4),
        (None, {"metric": "duplicateValues", "arguments": {"properties": ["id", "country"]}, "mustBe": 0}, "passed", 0),
        (None, {"type": "sql", "query": "SELECT count(*) > 9 FROM orders", "mustBe": True}, "failed", None),
        (None, {"type": "sql", "query": "SELECT id FROM orders", "mustBeGreaterOrEqualTo": 0}, "error", None),
        (None, {"type": "sql", "query": "DELETE FROM marts.orders", "mustBe": 0}, "error", None),
        (None, {"type": "text", "description": "It is true."}, "not_run", None),
    ]

    def add(document):
        for at, (column, rule, *_) in enumerate(on_columns):
            (columns(document).get(column) or document["schema"][0]).setdefault("quality", []).append(
                rule | {"id": f"c{at}"}
            )
        columns(document)["total"] |= {"required": True, "logicalTypeOptions": {"maximum": 50}}
        columns(document)["id"]["primaryKey"] = True

    changed(seller, add)
    found = results(seller.contracts.check("orders"))
    assert [(found[f"c{at}"].state, found[f"c{at}"].value) for at in range(len(on_columns))] == [
        each[2:] for each in on_columns
    ]
    implied = ["orders.total: required", "orders.total: maximum", "orders: primary key", "orders.id: required"]
    assert [found[name].value for name in implied] == [1, 1, 1, 0]
    assert seller.products.get("orders").breaches == 7


def test_breaches_are_found_on_schedule_and_told_once(start_node):
    node = start_node()
    seller, buyer = (Client(each.url, each.token) for each in (node.operator.new_tenant(), node.operator.new_tenant()))
    seller.sql("CREATE TABLE marts.base AS SELECT 1 AS id, now() AS at; CREATE VIEW marts.orders AS FROM marts.base")
    product = seller.products.publish("orders", "marts.orders", service_levels={"freshness_hours": 2})
    agree(seller, buyer, product)

    def declare(document):
        columns(document)["id"]["unique"] = True
        document["slaProperties"] = [{"property": "latency", "value": 1, "unit": "d", "element": "orders.at"}]

    def later(**span):
        node.clock.advance(**span)
        node.platform.services.market.contracts.check_due()
        return results(buyer.contracts.list(product.name))

    changed(seller, declare)
    eventually(lambda: seller.contracts.get("orders").checked_at)
    assert later(minutes=16)["orders.id: unique"].at == later(minutes=16)["orders.id: unique"].at
    seller.sql("INSERT INTO marts.base FROM marts.base")
    found = later(minutes=16)["orders.id: unique"]
    assert (found.state, found.value) == ("failed", None)
    assert later(minutes=16)["freshness"].state == "passed"
    assert buyer.products.get(product.name).breaches == 1
    assert told(buyer) == told(seller) == ["contract.breached"]
    seller.sql("CREATE OR REPLACE TABLE marts.base AS SELECT DISTINCT * FROM marts.base")
    later(minutes=16)
    assert told(buyer) == told(seller) == ["contract.breached", "contract.restored"]
    assert buyer.products.get(product.name).breaches == 0
    node.clock.advance(hours=2)
    seller.sql("COMMENT ON TABLE marts.base IS 'No new rows.'")
    found = later(minutes=1)
    assert (found["freshness"].state, found["orders.at: freshness"].state) == ("failed", "passed")
    assert later(days=1)["orders.at: freshness"].state == "failed"


def test_checks_cover_the_rows_on_offer(seller):
    seller.sql(f"CREATE TABLE marts.orders AS {ROWS}")
    for row_filter, count in [("country <> 'XX' -- hidden", 2), ("country = _tenant", 4)]:
        seller.products.publish("orders", assets={"orders": {"table": "marts.orders", "row_filter": row_filter}})
        changed(seller, lambda it: it["schema"][0].update(quality=[{"id": "n", "metric": "rowCount", "mustBe": 2}]))
        assert results(seller.contracts.check("orders"))["n"].value == count


def test_results_hold_no_row_value_and_masked_columns_are_not_judged(owner, stranger, seller, buyer):
    stream, _ = canary.plant(owner, stranger, "null")
    asset = {"table": stream, "columns": ["id", "tag", "pin", "items.sku"], "row_filter": "region = 'south'"}
    product = seller.products.publish("orders", assets={"orders": asset})
    queries = ["max(tag)::INT", "max(tag)", "max(pin)", "count(note)"]

    def add(document):
        rules = [
            {"id": f"q{at}", "type": "sql", "query": f"SELECT {each} FROM {{object}}", "mustBe": 0}
            for at, each in enumerate(queries)
        ]
        document["schema"][0]["quality"] = rules
        columns(document)["pin"]["required"] = columns(document, 1)["sku"]["unique"] = True

    changed(seller, add)
    found = results(seller.contracts.check("orders"))
    assert [found[f"q{at}"].state for at in range(4)] == ["error", "error", "not_run", "error"]
    assert (found["orders.pin: required"].state, found["orders__items.sku: unique"].value) == ("not_run", 1)
    for client in (seller, buyer):
        said = repr(
            [client.contracts.list(product.name), client.stability.get(product.name), client.notifications.list()]
        )
        assert "CANARY" not in said
        assert canary.MASKED_NUMBER not in said
    assert "count(note)" not in said
    assert "region" not in said
