"""Builds the demo's marketplace through the public API. Each step is safe to repeat after an interrupted start."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from fondaco.client import Client
from fondaco.demo import traffic
from fondaco.demo.traffic import ORDERS, SHIPMENTS

_DOCUMENTS = Path(__file__).parent / "tenants"
_YEAR = timedelta(days=365)
_ORDER_SCHEMA = {
    "type": "object",
    "required": ["order_id"],
    "properties": {"order_id": {"type": "integer"}, "total": {"type": "number", "minimum": 0}},
}
_PUNCTUALITY = """
CREATE OR REPLACE TABLE marts.punctuality AS
SELECT country, carrier, count(*) AS parcels, round(avg(on_time::INTEGER), 3) AS on_time, sum(total) AS revenue
FROM marts.sales JOIN logistics.marts.deliveries USING (order_id)
GROUP BY ALL
"""
_REVENUE_ABROAD = """
CREATE OR REPLACE VIEW books.revenue_abroad AS
SELECT day, currency, round(sum(total * per_euro), 2) AS revenue
FROM main.marts.sales JOIN reference.exchange_rates ON day = placed_at::DATE
GROUP BY ALL
"""


class Tenants(NamedTuple):
    main: Client
    logistics: Client
    finance: Client


def connect(url: str, data: Path) -> Tenants:
    """The first user of each tenant. The others' tokens are kept beside the operator's."""
    operator = Client(url, (data / "token").read_text(), retry_seconds=0)
    others = []
    for name in Tenants._fields[1:]:
        kept = data / f"token-{name}"
        if not kept.exists():
            token = operator.tenants.create(name).token
            kept.touch(0o600)
            kept.write_text(token)
        others.append(Client(url, kept.read_text(), retry_seconds=0))
    return Tenants(operator, *others)


def build_once(tenants: Tenants, data: Path) -> None:
    """Afterwards, what a visitor changes stays changed."""
    if not (built := data / "demo-built").exists():
        for step in (_send_history, _model_and_publish, _trade, _use, _fill_the_desk):
            step(tenants)
        built.touch()


def _send_history(tenants: Tenants) -> None:
    tenants.main.streams.create(ORDERS, description="Generated orders of a web shop.", schema=_ORDER_SCHEMA)
    tenants.logistics.streams.create(SHIPMENTS, description="Generated parcels, as they are delivered.")
    history = traffic.history(datetime.now(UTC))
    for client, stream in ((tenants.main, ORDERS), (tenants.logistics, SHIPMENTS)):
        if client.sql(f"SELECT count(*) FROM {stream}__raw").rows == [(0,)]:
            client.resend([history[stream]])


def _model_and_publish(tenants: Tenants) -> None:
    tenants.main.costs.set_rates(currency="EUR", cpu_hour=36, read_gb=0.5, egress_gb=0.9, ingest_gb=25)
    for name, client in tenants._asdict().items():
        client.sql((_DOCUMENTS / f"{name}.sql").read_text())
        client.manifests.apply(_DOCUMENTS / f"{name}.yaml")


def _trade(tenants: Tenants) -> None:
    main, logistics, finance = tenants
    for buyer, product, purpose in (
        (main, "logistics.deliveries", "Delivery dates at the checkout"),
        (logistics, "finance.exchange_rates", "Invoices to carriers abroad"),
        (logistics, "main.sales", "Planning the capacity of each hub"),
        (finance, "main.sales", "Closing the books each month"),
        (finance, "main.revenue", "The quarterly report"),
        (logistics, "main.live_orders", "To start picking as soon as an order is placed"),
    ):
        if not buyer.agreements.list(side="consumer", product=product):
            buyer.agreements.request(product, purpose, _YEAR)
    for each in main.agreements.list(side="provider", product="main.sales", state="requested"):
        main.agreements.approve(each.id)


def _use(tenants: Tenants) -> None:
    main, logistics, finance = tenants
    main.sql(_PUNCTUALITY)
    finance.sql(_REVENUE_ABROAD)
    finance.sql("SELECT currency, sum(revenue) FROM books.revenue_abroad GROUP BY ALL")
    finance.assets.chart("main.revenue", "by_channel")
    logistics.sql("SELECT max(per_euro) FROM finance.reference.exchange_rates WHERE currency = 'NOK'")
    for channel in ("web", "app", "store"):
        logistics.sql("SELECT country, count(*) FROM main.marts.sales WHERE channel = ? GROUP BY ALL", [channel])
    for days in range(1, 25):
        main.sql("SELECT day, sum(revenue) FROM marts.daily_sales WHERE day > current_date - ? GROUP BY ALL", [days])
    finance.discovery.rate("main.sales", 5, "It matched our books to the cent.")
    logistics.discovery.rate("main.sales", 4, "Clean and well described. We would like the postcode too.")
    main.discovery.rate("logistics.deliveries", 5, "It joined to our orders at the first try.")
    logistics.discovery.rate("finance.exchange_rates", 4)


def _fill_the_desk(tenants: Tenants) -> None:
    for client in tenants:
        for product in client.products.list(own=True):
            client.stability.evaluate(product.name)
    tenants.main.tasks.run("refresh_bestsellers", wait=True)
    tenants.main.budgets.set("shop", 25)
    tenants.main.pii.rescan(ORDERS)
    tenants.main.advice.check()
