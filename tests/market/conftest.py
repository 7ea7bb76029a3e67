import pytest

from fondaco import Client

ORDERS = "SELECT range AS id, range * 10 AS total, ['IT', 'FR'][range % 2 + 1] AS country, 1 AS margin FROM range(4)"


@pytest.fixture
def seller(owner):
    return Client(owner.url, owner.token)


@pytest.fixture
def buyer(stranger):
    return Client(stranger.url, stranger.token)


@pytest.fixture
def product(seller):
    """Published, with the table `marts.orders` as its dataset `orders`."""
    seller.sql(f"CREATE TABLE marts.orders AS {ORDERS}")
    return seller.products.publish("orders", "marts.orders", title="Shop orders")
