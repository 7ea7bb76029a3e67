"""The demo's stream, and the commands that it suggests."""

from typing import NamedTuple

from fondaco.client import Batch, Client
from fondaco.demo.orders import order_events

STREAM = "shop.orders"
ORDERS = 10_000
_SCHEMA = {
    "type": "object",
    "required": ["order_id"],
    "properties": {"order_id": {"type": "integer"}, "total": {"type": "number", "minimum": 0}},
}
_BAD_EVENTS = (
    b'{"order_id":10001,"status":"placed","total":-12.50}',
    b'{"order_id":"10002","status":"paid","total":30.00}',
    b'{"order_id":10003,"status":"pla',
)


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
        '{fondaco} sql "SELECT order_id, total, coupon FROM shop.orders ORDER BY _id DESC LIMIT 1"',
    ),
    Suggestion("See every field and its type", "{fondaco} streams fields shop.orders"),
    Suggestion("See what was refused, and why", "{fondaco} quarantine list shop.orders"),
    Suggestion("Look at the stream", "{fondaco} streams describe shop.orders"),
]


def load_once(client: Client) -> None:
    """All in one request, so that an interrupted start leaves either all of it or none."""
    statistics = client.streams.create(STREAM).statistics
    if statistics and not statistics.events:
        client.streams.change(STREAM, description="Generated sample orders.", schema=_SCHEMA)
        client.resend([Batch(STREAM, b"\n".join([*order_events(ORDERS), *_BAD_EVENTS]))])
