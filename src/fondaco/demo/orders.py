"""Synthetic order events of about 370 bytes. The same seed gives the same bytes."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import islice

_START = datetime(2026, 1, 1, tzinfo=UTC)
ORDERS_AN_HOUR = 100
_CUSTOMERS = 20_000
_BASKETS = 20_000
_PRODUCTS = 500
_PLACES = (
    ("Venice", "IT"),
    ("Genoa", "IT"),
    ("Bruges", "BE"),
    ("Hamburg", "DE"),
    ("Bergen", "NO"),
    ("Lisbon", "PT"),
    ("Marseille", "FR"),
    ("Alexandria", "EG"),
)
_STATUSES = (b"placed", b"paid", b"paid", b"shipped", b"shipped", b"delivered", b"delivered", b"cancelled")
_CHANNELS = (b"web", b"web", b"app", b"store")
_ORDER = b'{"order_id":%d,"placed_at":"%b:%02d:%02d.%03dZ","status":"%b","channel":"%b","gift":%b,"customer":%b,%b}'


def order_events(count: int, seed: int = 0, first_id: int = 1) -> Iterator[bytes]:
    """The JSON text of each order. Ids and times rise."""
    customers, baskets = _parts(seed)
    draw = random.Random(f"{seed}/{first_id}").getrandbits
    hour, hour_text = None, b""
    for order_id in range(first_id, first_id + count):
        if order_id // ORDERS_AN_HOUR != hour:
            hour = order_id // ORDERS_AN_HOUR
            hour_text = (_START + timedelta(hours=hour)).strftime("%Y-%m-%dT%H").encode()
        second = order_id % ORDERS_AN_HOUR * 3600 // ORDERS_AN_HOUR + draw(5)
        yield _ORDER % (
            order_id,
            hour_text,
            second // 60,
            second % 60,
            draw(20) % 1000,
            _STATUSES[draw(3)],
            _CHANNELS[draw(2)],
            b"false" if draw(3) else b"true",
            customers[draw(24) % _CUSTOMERS],
            baskets[draw(24) % _BASKETS],
        )


def order_id_at(moment: datetime) -> int:
    """Of the first order in that hour."""
    return (moment - _START) // timedelta(hours=1) * ORDERS_AN_HOUR


def order_batches(count: int, batch_events: int = 10_000, seed: int = 0, first_id: int = 1) -> Iterator[bytes]:
    """The same orders as NDJSON bodies."""
    events = order_events(count, seed, first_id)
    while batch := list(islice(events, batch_events)):
        yield b"\n".join(batch) + b"\n"


@lru_cache(maxsize=2)
def _parts(seed: int) -> tuple[list[bytes], list[bytes]]:
    """Customers and baskets are made once and combined, which is what makes an order cheap."""
    chance = random.Random(seed)
    cents = [chance.randrange(199, 20_000) for _ in range(_PRODUCTS)]
    return [_customer(at + 1, chance) for at in range(_CUSTOMERS)], [_basket(cents, chance) for _ in range(_BASKETS)]


def _customer(number: int, chance: random.Random) -> bytes:
    city, country = chance.choice(_PLACES)
    address = f'{{"city":"{city}","postcode":"{chance.randrange(100_000):05}","country":"{country}"}}'
    member = chance.choice(("true", "false"))
    return f'{{"id":{number},"email":"customer{number}@example.com","member":{member},"address":{address}}}'.encode()


def _basket(cents: list[int], chance: random.Random) -> bytes:
    picks = [(chance.randrange(_PRODUCTS), chance.randint(1, 4)) for _ in range(chance.randint(1, 3))]
    items = ",".join(
        f'{{"sku":"SKU-{product:04}","quantity":{quantity},"price":{cents[product] / 100:.2f}}}'
        for product, quantity in picks
    )
    total = sum(cents[product] * quantity for product, quantity in picks)
    return f'"items":[{items}],"total":{total / 100:.2f}'.encode()
