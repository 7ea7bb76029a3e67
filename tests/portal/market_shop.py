"""A product with every kind of asset."""

from fondaco import Client

ORDERS = """SELECT range AS id, range % 17 * 10 AS total, ['IT', 'FR', 'DE', 'IT'][range % 4 + 1] AS country,
    'secret' || range AS code, DATE '2026-01-01' + range::INT AS day, 1 AS margin FROM range(200)"""
_BY_COUNTRY = "SELECT country, sum(total) AS total FROM orders WHERE total >= $least GROUP BY ALL ORDER BY 2 DESC"
ASSETS = {
    "orders": {"table": "marts.order", "columns": ["id", "total", "country", "code", "day"]},
    "visits": {"kind": "stream", "table": "web.visits"},
    "sales": {
        "kind": "chart",
        "reads": ["orders"],
        "sql": _BY_COUNTRY,
        "title": "Sales by country",
        "mark": "bar",
        "x": "country",
        "y": ["total"],
        "parameters": {"least": {"type": "integer", "default": 0}},
    },
    "gross": {"kind": "algorithm", "expression": "round($net * 1.22, 2)", "parameters": {"net": {"type": "decimal"}}},
    "credit": {
        "kind": "decision",
        "inputs": {"age": {"type": "integer"}},
        "outputs": ["approve"],
        "rules": [{"name": "anyone", "then": {"approve": True}}],
    },
    "shop": {
        "kind": "logical_model",
        "entities": {
            "orders": {
                "dataset": "orders",
                "dimensions": {"country": "country"},
                "measures": {"revenue": {"aggregate": "sum", "of": "total"}},
            }
        },
    },
    "logic": {"kind": "dbt_package", "files": {"dbt_project.yml": "name: logic", "models/daily.sql": "select 1"}},
    "score": {"kind": "endpoint", "url": "https://models.example.org/score", "input_schema": {"required": ["age"]}},
}


def client_of(user):
    return Client(user.url, user.token)


def make_orders(owner):
    owner.sql(f'CREATE TABLE marts."order" AS {ORDERS}')
    owner.call("PATCH", "/tables/marts.order/masks", {"set": [{"path": "code", "unmasked_for": [owner.name]}]})


def publish_shop(owner, **listing):
    make_orders(owner)
    owner.send(owner.stream("web.visits"), [{"page": "/", "items": [{"sku": "a"}]}])
    listing = {"title": "Shop orders", "description": "One row for each **paid** order.", "tags": ["sales"]} | listing
    return owner.call("PUT", "/products/shop", {"state": "published", "assets": ASSETS, **listing})["name"]


def agree(owner, consumer, product):
    asked = consumer.call("POST", "/agreements", {"product": product, "purpose": "A study", "duration_hours": 24})
    client_of(owner).agreements.approve(asked["id"])
