"""The commands that the demo suggests."""

from typing import NamedTuple


class Suggestion(NamedTuple):
    purpose: str
    # A shell command, in which `{fondaco}` stands for the program.
    command: str


SUGGESTIONS = [
    Suggestion(
        "Revenue by country",
        '{fondaco} sql "SELECT customer_address_country AS country, count(*) AS orders, sum(total) AS revenue '
        'FROM shop.orders GROUP BY ALL ORDER BY revenue DESC"',
    ),
    Suggestion(
        "Arrays are child tables",
        '{fondaco} sql "SELECT sku, sum(quantity) AS sold FROM shop.orders__items GROUP BY 1 ORDER BY 2 DESC LIMIT 5"',
    ),
    Suggestion(
        "Send an event with a new field",
        """echo '{"order_id": 20001, "total": 9.90, "coupon": "SPRING"}' | {fondaco} send shop.orders""",
    ),
    Suggestion(
        "It has its column at once",
        '{fondaco} sql "SELECT order_id, total, coupon FROM shop.orders WHERE coupon IS NOT NULL"',
    ),
    Suggestion("See what was refused, and why", "{fondaco} quarantine list shop.orders"),
    Suggestion("Search the market", "{fondaco} search orders"),
    Suggestion("Get a new link to the portal", "{fondaco} portal"),
]
