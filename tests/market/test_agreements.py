"""Approval is the grant; expiry and revocation end it; use is metered."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import psycopg
import pytest

from fondaco import Client
from fondaco.client import AccessDenied, Conflict, InvalidRequest, NotFound
from tests.harness import MovableClock, Node

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


@pytest.fixture(scope="module")
def node(tmp_path_factory):

    running = Node(tmp_path_factory.mktemp("node"), MovableClock(), identity={"token_days": 365})
    yield running
    running.stop()


@pytest.fixture
def table(product):
    return product.assets[0].table


def kinds(client):
    return [each.kind.partition(".")[2] for each in reversed(client.notifications.list())]


def test_two_columns_for_an_hour(node, seller, buyer, product, table):
    asked = buyer.agreements.request(product.name, "A price study", HOUR, columns=["id", "TOTAL"])
    assert buyer.agreements.request(product.name, "A price study", HOUR, columns=["id", "TOTAL"]).id == asked.id
    assert [each.id for each in seller.agreements.list(side="provider", state="requested")] == [asked.id]
    with pytest.raises(NotFound):
        buyer.sql(f"FROM {table}")
    with pytest.raises(AccessDenied):
        buyer.agreements.approve(asked.id)
    node.clock.advance(hours=5)
    assert seller.agreements.approve(asked.id).state == "active"
    node.clock.advance(minutes=59)
    assert [each.name for each in buyer.sql(f"FROM {table}").columns] == ["id", "total"]
    with pytest.raises(InvalidRequest):
        buyer.sql(f"SELECT margin FROM {table}")
    node.clock.advance(minutes=2)
    with pytest.raises(NotFound):
        buyer.sql(f"FROM {table}")
    assert [each.id for each in buyer.agreements.list(state="expired")] == [asked.id]
    node.platform.services.market.ledger.expire()
    assert (kinds(seller), kinds(buyer)) == (["requested", "expired"], ["started", "expired"])
    assert seller.grants.list() == []


def test_an_expired_offer_cannot_be_accepted(node, stranger, seller, buyer, product, table):
    asked = buyer.agreements.request(product.name, "Everything", 365 * DAY)
    terms = {"row_filter": "country = 'IT'", "price": {"model": "one_off", "amount": 5}, "valid_for": HOUR}
    offer = seller.agreements.offer("orders", stranger.name, "Italy", DAY, replaces=asked.id, **terms)
    assert buyer.agreements.get(asked.id).state == "declined"
    with pytest.raises(AccessDenied):
        seller.agreements.accept(offer.id)
    node.clock.advance(hours=2)
    with pytest.raises(Conflict, match="It is expired"):
        buyer.agreements.accept(offer.id)
    with pytest.raises(InvalidRequest):
        seller.agreements.offer("orders", stranger.name, "Typo", DAY, row_filter="contry = 'IT'")
    buyer.agreements.accept(seller.agreements.offer("orders", stranger.name, "Italy", DAY, **terms).id)
    assert buyer.sql(f"SELECT DISTINCT country FROM {table}").rows == [("IT",)]


@pytest.mark.parametrize("by", ["provider", "consumer", "grant", "sql"])
def test_revoking_ends_it_for_an_open_connection_too(owner, stranger, seller, buyer, product, table, by):
    agreement = seller.agreements.approve(buyer.agreements.request(product.name, "Reports", DAY).id)
    with psycopg.connect(stranger.dsn, autocommit=True) as connection:
        with psycopg.connect(owner.dsn, application_name="dbt") as dbt:
            dbt.execute(f'REVOKE SELECT ON {table} FROM "{stranger.name}"')
        assert connection.execute(f"FROM {table}").fetchall()
        {
            "provider": lambda: seller.agreements.revoke(agreement.id, "Misuse"),
            "consumer": lambda: buyer.agreements.revoke(agreement.id),
            "grant": lambda: seller.grants.revoke(seller.grants.list()[0].id),
            "sql": lambda: seller.sql(f'REVOKE SELECT ON {table} FROM "{stranger.name}"'),
        }[by]()
        with pytest.raises(psycopg.errors.UndefinedTable):
            connection.execute(f"FROM {table}")
    assert buyer.agreements.revoke(agreement.id).state == "revoked"
    with pytest.raises(Conflict):
        seller.agreements.approve(agreement.id)


def test_an_agreement_and_a_plain_grant_end_apart(owner, stranger, seller, buyer, product, table):
    owner.grant(table, stranger.name)
    agreement = seller.agreements.approve(buyer.agreements.request(product.name, "Reports", DAY).id)
    assert buyer.sql(f"FROM {table}").rows
    assert buyer.agreements.statement("consumer").lines[0].uses == 0
    seller.agreements.revoke(agreement.id)
    assert buyer.sql(f"FROM {table}").rows


def test_a_rule_approves_only_what_meets_all_of_it(node, stranger, seller, buyer, product, table):
    seller.products.change(
        "orders", approval={"tenants": [stranger.tenant], "max_hours": 24, "columns": ["id", "total"]}
    )
    third = Client(node.url, node.operator.new_tenant().token)
    for client, duration, columns in [
        (third, DAY, ["id"]),
        (buyer, 2 * DAY, ["id"]),
        (buyer, DAY, None),
        (buyer, DAY, ["margin"]),
    ]:
        assert client.agreements.request(product.name, "Reports", duration, columns=columns).state == "requested"
    approved = buyer.agreements.request(product.name, "Reports", DAY, columns=["id"])
    assert (approved.state, approved.decided_by) == ("active", "rule")
    assert len(buyer.sql(f"FROM {table}").rows) == 4
    with pytest.raises(NotFound):
        third.agreements.get(approved.id)


def test_the_assets_own_limits_bind_every_agreement(stranger, seller, buyer, product, table):
    early = buyer.agreements.request(product.name, "Before the limits", DAY, columns=["margin"])
    limited = {"table": table, "columns": ["id", "country"], "row_filter": "id < 2 -- small ones"}
    seller.products.change("orders", assets={"orders": limited})
    with pytest.raises(InvalidRequest, match="lists no column"):
        seller.agreements.approve(early.id)
    for column in ("margin", "absent"):
        with pytest.raises(InvalidRequest, match="lists no column"):
            buyer.agreements.request(product.name, "Reports", DAY, columns=[column])
    buyer.agreements.accept(
        seller.agreements.offer("orders", stranger.name, "France", DAY, row_filter="country = 'FR' OR false").id
    )
    assert buyer.sql(f"FROM {table}").rows == [(1, "FR")]


def test_one_asks_for_oneself_ones_groups_and_ones_service_accounts(stranger, seller, buyer, product, table):
    robot, colleague = stranger.new_account("robot"), stranger.new_user("colleague")
    with pytest.raises(AccessDenied):
        buyer.agreements.request(product.name, "For a friend", DAY, consumer=colleague.name)
    seller.agreements.approve(buyer.agreements.request(product.name, "Nightly", DAY, consumer="robot").id)
    assert robot.sql(f"FROM {table}")
    assert Client(colleague.url, colleague.token).agreements.list() == []


@pytest.mark.parametrize(
    ("model", "amounts"), [("one_off", [10, 0, 0]), ("subscription", [10, 10, 0]), ("per_use", [20, 10, 0])]
)
def test_both_sides_get_the_same_statement(start_node, model, amounts):
    node = start_node(MovableClock(seconds=(datetime(2031, 1, 31, tzinfo=UTC) - datetime.now(UTC)).total_seconds()))
    seller, buyer = (Client(node.url, each.token) for each in (node.operator, node.operator.new_tenant()))
    seller.sql("CREATE TABLE t AS SELECT 1 AS a")
    seller.products.publish("p", "public.t", price={"model": model, "amount": 10, "currency": "EUR"})
    asked = buyer.agreements.request("main.p", "Reports", 50 * DAY)
    seller.products.change("p", price={"model": model, "amount": 999})
    seller.agreements.approve(asked.id)
    buyer.sql("CREATE VIEW mine AS FROM main.public.t; DESCRIBE main.public.t")
    buyer.sql("FROM main.public.t a, main.public.t b")
    buyer.sql("FROM mine")
    seller.sql("FROM t")
    node.clock.advance(days=28)
    buyer.sql("FROM main.public.t")
    node.clock.advance(days=35)
    for month, uses, amount in zip(["2031-01", "2031-02", "2031-03"], [2, 1, 0], amounts, strict=True):
        sold, bought = (
            seller.agreements.statement("provider", month=month),
            buyer.agreements.statement("consumer", month=month),
        )
        assert sold.lines == bought.lines
        assert [(each.uses, each.amount) for each in sold.lines] == [(uses, amount)]
        assert sold.totals == ({"EUR": Decimal(amount)} if amount else {})
    assert (
        seller.agreements.statement("provider").lines
        == seller.agreements.statement("consumer", month="2031-01").lines
        == []
    )


def test_an_offer_replaces_no_request_for_another_product(stranger, seller, buyer, product, table):
    asked = buyer.agreements.request(product.name, "Reports", DAY)
    seller.products.publish("other", table)
    with pytest.raises(Conflict, match="is not for"):
        seller.agreements.offer("other", stranger.name, "Reports", DAY, replaces=asked.id)
