"""The demo's events: a month of history, and then a steady trickle."""

import random
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import msgspec

from fondaco.client import Batch, Client, FondacoError
from fondaco.demo.orders import ORDERS_AN_HOUR, order_events, order_id_at

ORDERS, SHIPMENTS = "shop.orders", "fleet.shipments"
_HISTORY = timedelta(days=30)
_BAD_ORDERS = (
    b'{"order_id":1,"status":"placed","total":-12.50}',
    b'{"order_id":"2","status":"paid","total":30.00}',
    b'{"order_id":3,"status":"pla',
)
_DEMAND = {b"IT": 1.0, b"DE": 0.9, b"FR": 0.7, b"BE": 0.45, b"PT": 0.35, b"NO": 0.25, b"EG": 0.15}
_WEEK = (0.7, 0.62, 0.66, 0.72, 0.88, 1.0, 0.5)
_HOURS_BY = {"air": 20, "road": 46, "rail": 64, "sea": 130}
_PORTS = ("ITVCE", "ITGOA", "BEZEE", "DEHAM", "NOBGO", "PTLIS", "FRMRS", "EGALY")


class _Order(msgspec.Struct):
    order_id: int
    placed_at: datetime


def past_orders(now: datetime) -> list[bytes]:
    """Thinned by country, weekday and season, so that charts have something to show."""
    chance, count, kept = random.Random(0), _HISTORY // timedelta(hours=1) * ORDERS_AN_HOUR, []
    for at, text in enumerate(order_events(count, first_id=order_id_at(now - _HISTORY))):
        country = text.partition(b'"country":"')[2][:2]
        weekday = msgspec.json.decode(text, type=_Order).placed_at.weekday()
        if chance.random() < _DEMAND[country] * _WEEK[weekday] * (0.6 + 0.4 * at / count):
            kept.append(text)
    return kept


def history(now: datetime) -> dict[str, Batch]:
    orders = past_orders(now)
    return {
        ORDERS: Batch(ORDERS, b"\n".join([*orders, *_BAD_ORDERS])),
        SHIPMENTS: Batch(SHIPMENTS, b"\n".join(_shipments(orders))),
    }


def flow(shop: Client, carrier: Client, stopping: threading.Event) -> None:
    """A few orders each second, until it is stopped."""
    ((last_id,),) = shop.sql(f"SELECT max(order_id) FROM {ORDERS}").rows
    while not stopping.wait(1):
        placed_at = f'"placed_at":"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}Z"'.encode()
        made = order_events(random.randint(1, 4), first_id=last_id + 1)
        orders = [re.sub(rb'"placed_at":"[^"]+"', placed_at, each) for each in made]
        last_id += len(orders)
        # A visitor may close or delete a stream, and the server may be stopping.
        with suppress(FondacoError):
            shop.resend([Batch(ORDERS, b"\n".join(orders))])
            carrier.resend([Batch(SHIPMENTS, b"\n".join(_shipments(orders)))])


def _shipments(orders: list[bytes]) -> Iterator[bytes]:
    chance = random.Random(orders[0])
    for text in orders:
        (carrier,) = chance.choices(list(_HOURS_BY), (1, 6, 3, 2))
        yield msgspec.json.encode(
            {
                "order_id": msgspec.json.decode(text, type=_Order).order_id,
                "carrier": carrier,
                "destination": {"port": chance.choice(_PORTS)},
                "weight_kg": round(chance.lognormvariate(1, 0.6), 1),
                "promised_hours": _HOURS_BY[carrier] * 3 // 2,
                "transit_hours": round(_HOURS_BY[carrier] * chance.lognormvariate(0, 0.3)),
            }
        )
