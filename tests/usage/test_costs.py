"""Chargeback, the forecast and budgets."""

import random
import threading
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction

import msgspec
import pytest

from fondaco import Client
from fondaco.client.errors import InvalidRequest
from fondaco.usage.datasets import QUANTITIES
from tests.harness import MovableClock, refused

GB = 10**9
NOW = datetime(2031, 3, 20, 12, tzinfo=UTC)
RATES = {"cpu_hour": "3.6", "read_gb": "0.005", "egress_gb": "0.09", "ingest_gb": "0.02", "storage_gb_month": "0.023"}
UNITS = (3600 * 10**6, GB, GB, GB, 730 * GB)


@pytest.fixture
def node(start_node):
    return start_node(MovableClock(seconds=(NOW - datetime.now(UTC)).total_seconds()))


def client(user):
    return Client(user.url, user.token)


def meter(node, user, days_ago=0, name="meters", **fields):
    """A record as the platform makes them, for quantities that no test could use up."""
    caller = node.platform.services.tokens.authenticate(user.token)
    who = {"tenant_id": caller.tenant_id, "tenant": caller.tenant, "principal_id": caller.id, "principal": caller.name}
    at = {"started_at": node.clock.now() - timedelta(days=days_ago)}
    node.platform.usage_log.add(name, [dict.fromkeys(QUANTITIES, 0) | who | at | fields])


def test_every_split_adds_up_to_the_same_exact_total(node, owner):
    print(seed := 7)
    rng, exact, users = random.Random(seed), Fraction(), [owner, owner.new_user("a"), owner.new_user("b")]
    client(node.operator).costs.set_rates(**RATES)
    for _ in range(300):
        amounts = {name: rng.randrange(10 ** rng.randrange(1, 14)) for name in QUANTITIES}
        names = {"warehouse": rng.choice(["x", "y", None]), "table_name": rng.choice([*"abcdefgh", None])}
        meter(node, rng.choice(users), rng.randrange(15), **amounts, **names)
        exact += sum(
            n * Fraction(rate) / unit for n, rate, unit in zip(amounts.values(), RATES.values(), UNITS, strict=True)
        )
    for by in ("tenant", "user", "warehouse", "table", "day"):
        charges = client(owner).costs.show(by, limit=5)
        assert charges.total == sum(line.cost for line in charges.lines) == sum(msgspec.structs.astuple(charges.items))
        assert charges.total == round(exact, 6)
    assert [line.name for line in charges.lines] == [*(f"2031-03-{day:02}" for day in range(6, 11)), "(others)"]


def test_new_rates_do_not_reprice_the_past(node, owner):
    operator = client(node.operator).costs
    for days_ago in (15, 5, 0):
        meter(node, owner, days_ago, bytes_sent=GB, bytes_read=GB)
    assert client(owner).costs.show().total == 0
    operator.set_rates(egress_gb=1, read_gb=100, currency="EUR", since=date(2031, 3, 10))
    operator.set_rates(egress_gb="2.5")
    assert [line.cost for line in client(owner).costs.show("day").lines] == [101, 101, Decimal("102.5")]
    assert client(owner).costs.show(since="2031-03-15", until="2031-03-15").total == 101
    assert [(each.egress_gb, each.currency) for each in client(owner).costs.rates()] == [(1, "EUR"), (2.5, "EUR")]
    with pytest.raises(InvalidRequest, match="cannot mix currencies"):
        operator.set_rates(currency="USD")
    with refused("access_denied"):
        owner.call("PUT", "/usage/rates", {"cpu_hour": 0})
    for bad in ({"cpu_hour": -1}, {"cpu_hour": "NaN"}, {"cpu_hour": "0.0000001"}, {"since": "9999-12-31"}, {"cpu": 1}):
        with refused("invalid_request"):
            node.operator.call("PUT", "/usage/rates", bad)


def test_who_sees_whose_costs(node, owner, stranger):
    analyst = owner.new_user("analyst")
    client(node.operator).costs.set_rates(egress_gb=1)
    for user, size in [(owner, 1), (analyst, 2), (stranger, 4)]:
        meter(node, user, bytes_sent=size * GB, table_name=f"{user.tenant}.s.secret")

    def lines(asker, by, **selection):
        return {line.name: line.cost for line in client(asker).costs.show(by, **selection).lines}

    assert lines(analyst, "user") == {analyst.name: 2}
    assert lines(analyst, "user", user=owner.name) == {}
    assert lines(owner, "user") == {analyst.name: 2, owner.name: 1}
    assert lines(owner, "tenant", user="ANALYST", table="s.secret") == {owner.tenant: 2}
    assert lines(node.operator, None) == {stranger.tenant: 4, owner.tenant: 3}
    assert lines(node.operator, "day", tenant=owner.tenant) == {"2031-03-20": 3}
    assert lines(node.operator, "table") == lines(node.operator, "tenant", table=f"{owner.tenant}.s.secret") == {}
    for user, by in [(stranger, "tenant"), (node.operator, "table")]:
        with refused("access_denied"):
            user.call("GET", "/usage/charges", params={"by": by, "tenant": owner.tenant})


def test_the_forecast_keeps_the_pace_of_work_and_the_growth_of_storage(node, owner):
    client(node.operator).costs.set_rates(egress_gb=1, storage_gb_month=730 / 24 // 1)
    assert client(owner).costs.forecast().this_year == 0
    for days_ago in range(60):
        meter(node, owner, days_ago + 0.01, bytes_sent=2 * GB)
        meter(node, owner, days_ago + 0.01, "storage", table_id="t", stored_bytes=(100 - days_ago) * GB)
    meter(node, owner, 0, "storage", table_id="gone", stored_bytes=1000 * GB, is_dropped=True)
    forecast = client(owner).costs.forecast()
    assert (forecast.year_to_date, forecast.basis_days) == (120, pytest.approx(29, abs=1))
    assert float(forecast.items.egress) == pytest.approx(2 * 365, rel=0.04)
    assert float(forecast.items.storage) == pytest.approx((100 + 365 / 2) * 365 * 24 * 30 / 730, rel=0.04)
    assert forecast.next_365_days == forecast.items.egress + forecast.items.storage
    assert forecast.year_to_date < forecast.this_year < forecast.next_365_days
    assert client(owner).costs.forecast(warehouse="other").next_365_days == 0


def test_a_budget_warns_once_and_tells_once_in_each_period(node, owner, stranger):
    client(node.operator).costs.set_rates(egress_gb=1)
    budgets = client(owner).budgets
    budgets.set("All", 10)
    owner.call("PUT", "/warehouses/reports", {})
    budgets.set("reports", "10", warehouse="reports")

    def after_spending(amount):
        meter(node, owner, bytes_sent=amount * GB, warehouse="default")
        meter(node, stranger, bytes_sent=100 * GB, warehouse="reports")
        node.platform.usage.budgets.run(threading.Event())
        return [each.kind.partition(".")[2] for each in reversed(client(owner).notifications.list())]

    assert after_spending(7) == []
    assert after_spending(1) == after_spending(1) == ["warning"]
    assert after_spending(1) == after_spending(5) == ["warning", "exceeded"]
    assert [(each.name, each.spent) for each in budgets.list()] == [("all", 15), ("reports", 0)]
    meter(node, owner, bytes_sent=8 * GB, warehouse="reports")
    node.clock.advance(days=15)
    assert after_spending(11) == after_spending(0) == ["warning", "exceeded", "exceeded", "warning"]
    for typo in ({"warehouse": "typo"}, {"user": "typo"}, {"table": "s.typo"}, {"warehouse": "a\0b"}):
        with refused("not_found|invalid_request"):
            owner.call("PUT", "/usage/budgets/typo", {"amount": 1, **typo})
    assert client(stranger).budgets.list() == []
    with refused("not_found"):
        stranger.call("DELETE", "/usage/budgets/all")
    with refused("access_denied"):
        stranger.call("PUT", "/usage/budgets/spy", {"amount": 1, "tenant": owner.tenant})
    budgets.delete("all")
    assert len(budgets.list()) == 1
