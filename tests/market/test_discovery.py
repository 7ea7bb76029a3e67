"""Reviews, recommendations, adoption, previews and profiles."""

from datetime import timedelta

import pytest

from fondaco import Client
from fondaco.client import AccessDenied, InvalidRequest, NotFound
from tests.cli.conftest import ask, own_environment, run, signed_in  # noqa: F401
from tests.governed import canary

HOUR = timedelta(hours=1)


def agree(seller, buyer, product, **terms):
    return seller.agreements.approve(buyer.agreements.request(product.name, "Reports", HOUR, **terms).id)


def test_only_real_consumers_review(node, owner, stranger, seller, buyer, product):
    def assert_refused(client):
        with pytest.raises(AccessDenied):
            client.discovery.rate(product.name, 5)

    assert_refused(seller)
    assert_refused(buyer)
    agreement = agree(seller, buyer, product)
    assert_refused(buyer)
    puppet = Client(owner.url, owner.new_account("puppet").token)
    agree(seller, puppet, product)
    for client in (buyer, puppet):
        client.sql(f"FROM {product.assets[0].table}")
    assert_refused(puppet)
    buyer.discovery.rate(product.name, 2, "<b>Late</b>")
    seller.agreements.revoke(agreement.id)
    assert buyer.discovery.rate(product.name, 4).text == "<b>Late</b>"
    with pytest.raises(InvalidRequest):
        buyer.discovery.rate(product.name, 6)
    assert (seller.products.get("orders").rating, seller.products.get("orders").ratings) == (4, 1)
    seen = [each.discovery.reviews(product.name) for each in (seller, buyer, puppet)]
    assert [each.reviews[0].author for each in seen] == [stranger.name, stranger.name, None]
    assert (seen[1].own.stars, seen[0].own, seen[0].stars) == (4, None, {1: 0, 2: 0, 3: 0, 4: 1, 5: 0})
    assert [each.kind for each in seller.notifications.list()].count("product.reviewed") == 1
    buyer.discovery.unrate(product.name)
    assert seller.products.get("orders").rating is None
    with pytest.raises(NotFound):
        buyer.discovery.unrate(product.name)


def test_adoption(node, stranger, seller, buyer, product):
    assert seller.discovery.adoption("orders").uses == 0
    seller.agreements.decline(buyer.agreements.request(product.name, "Resale", HOUR).id)
    agree(seller, buyer, product)
    seller.agreements.offer("orders", stranger.new_user("other").name, "A trial", HOUR)
    buyer.sql(f"FROM {product.assets[0].table}")
    buyer.discovery.profile(product.name, "orders")
    figures = seller.discovery.adoption("orders", days=7)
    assert (figures.consumers, figures.tenants, figures.uses, len(figures.by_day)) == (1, 1, 2, 7)
    assert sum(day.uses for day in figures.by_day) == 2
    assert figures.requests == {"waiting": 0, "agreed": 1, "declined": 1, "lapsed": 0}
    assert figures.offers["waiting"] == 1
    assert [(each.consumer, each.has_access, each.uses) for each in figures.by_consumer] == [(stranger.name, True, 2)]
    with pytest.raises(AccessDenied):
        buyer.discovery.adoption(product.name)


def reasons(client, product=None):
    return {each.product: " ".join(each.reasons) for each in client.discovery.recommend(product, limit=100)}


def test_co_use_takes_a_crowd(node, seller, buyer, product):
    seller.sql("CREATE TABLE geo.rain AS SELECT 1 AS millimetres")
    rain = seller.products.publish("rain", "geo.rain")
    for _ in range(3):
        assert rain.name not in reasons(buyer, product.name)
        user = node.operator.new_tenant()
        for each in (product, rain):
            agree(seller, consumer := Client(user.url, user.token), each)
        user.sql(f"FROM {product.assets[0].table}, {rain.assets[0].table}")
        node.platform.services.market.discovery.adoptions.count()
    assert "Several tenants" in reasons(buyer, product.name)[rain.name]
    # Each of these could tell who the crowd is.
    assert [rain.name in reasons(each, product.name) for each in (seller, consumer)] == [False, False]
    agree(seller, buyer, product)
    assert "Several tenants" in reasons(buyer)[rain.name]
    assert product.name not in reasons(buyer)


def test_lineage_and_content(node, seller, buyer, product):
    seller.sql("CREATE VIEW marts.step AS FROM marts.orders; CREATE TABLE marts.n AS SELECT count(*) n FROM marts.step")
    made = seller.products.publish("counted", "marts.n", tags=["numbat"])
    seller.sql("CREATE TABLE marts.z (z INT)")
    alike = seller.products.publish("alike", "marts.z", tags=["Numbat"])
    hidden = seller.products.publish("hidden", "marts.n", tags=["numbat"], visibility="tenant")
    assert f"made from {product.name}" in reasons(buyer, product.name)[made.name]
    found = reasons(buyer, made.name)
    assert "made from it" in found[product.name]
    assert "the tag numbat" in found[alike.name]
    assert hidden.name not in found
    with pytest.raises(NotFound):
        reasons(buyer, hidden.name)
    agree(seller, buyer, product)
    buyer.sql(f"CREATE TABLE mine.t AS SELECT max(id) AS m FROM {product.assets[0].table}")
    theirs, third = buyer.products.publish("theirs", "mine.t"), node.operator.new_tenant()
    assert theirs.name in reasons(buyer, product.name)
    assert theirs.name not in reasons(Client(third.url, third.token), product.name)


def test_a_dataset_shows_what_was_agreed(seller, buyer, product):
    asset = {"table": "marts.orders", "columns": ["id", "total"], "row_filter": "country = 'IT'"}
    seller.products.change("orders", assets={"orders": asset})
    assert [each.name for each in seller.discovery.preview("orders", "orders").columns] == ["id", "total"]
    for look in (buyer.discovery.preview, buyer.discovery.profile):
        with pytest.raises(AccessDenied, match="agreements request"):
            look(product.name, "orders")
        for unknown in ((product.name, "nothing"), (product.assets[0].table,)):
            with pytest.raises(NotFound):
                look(*unknown)
    agree(seller, buyer, product, columns=["total"])
    assert buyer.discovery.preview(product.name, "orders").rows == [["0"], ["20"]]
    profile = buyer.discovery.profile(product.name, "orders")
    assert (profile.rows, [(each.name, each.max) for each in profile.columns]) == (2, [("total", "20")])
    with pytest.raises(InvalidRequest):
        buyer.discovery.preview(product.name, "orders", columns="margin")


def test_a_profiles_figures(seller):
    seller.sql("""CREATE TABLE t AS SELECT 9007199254740993 + range AS big, nullif(range % 3, 0) AS "a ""b"" {c}",
        ['x', 'x', 'y', ''][range % 4 + 1] AS text, DATE '2020-01-01' + range::INT AS day, NULL::INT AS nothing,
        [1e308, -1e308, 'nan', 'inf'][range % 4 + 1]::DOUBLE AS wild, [range] AS list, {'a': 1} AS struct,
        range > 0 AS flag, '\\xff'::BLOB AS bytes, 1.50 AS same, now() AS moment FROM range(100)""")
    big, thirds, text, day, nothing, wild, listed, *_, same, moment = seller.discovery.profile("t").columns
    assert (big.min, big.max, big.distinct) == ("9007199254740993", "9007199254741092", 100)
    assert (thirds.nulls, thirds.distinct, thirds.histogram[0].count, thirds.histogram[-1].high) == (34, 2, 33, 2)
    assert [(each.value, each.count) for each in text.top] == [("x", 50), ("", 25), ("y", 25)]
    assert (day.max, [each.count for each in day.histogram]) == ("2020-04-09", [5] * 20)
    assert (nothing.nulls, nothing.min, nothing.top, nothing.histogram) == (100, None, [], [])
    assert (sum(each.count for each in wild.histogram), listed.distinct, listed.min) == (50, 100, None)
    assert (same.min, len(same.histogram), len(moment.histogram)) == ("1.50", 1, 1)
    assert seller.discovery.preview("t", columns=["BIG", "nothing"], limit=1).rows == [["9007199254740993", None]]
    seller.sql("DELETE FROM t")
    assert [(each.nulls, each.distinct) for each in seller.discovery.profile("t", columns=["day"]).columns] == [(0, 0)]


def test_a_large_wide_table_is_sampled(seller):
    seller.sql(f"CREATE VIEW v AS SELECT {', '.join(f'range + {n} AS c{n}' for n in range(102))} FROM range(300000)")
    profile = seller.discovery.profile("v")
    assert (profile.rows, profile.profiled_rows, profile.drawn_from_rows) == (300_000, 5000, 200_000)
    assert (len(profile.columns), profile.more_columns) == (100, ["c100", "c101"])
    assert int(profile.columns[0].max) > 190_000


@pytest.mark.slow
def test_no_marker_gets_out(owner, stranger):
    stream, readers = canary.plant(owner, stranger, "hash")
    name = Client(owner.url, owner.token).products.publish("p", stream).name
    places = [f"tables/{stream}{suffix}" for suffix in ("__raw", "__items")] + [f"products/{name}/assets/orders"]
    for kind, reader in readers.items():
        routes = [f"/v1/{place}/{look}" for place in places for look in ("preview", "profile")]
        answers = [reader.user.http.get(route) for route in routes]
        assert {each.is_success for each in answers} == {"CANARY" not in reader.forbidden}, kind
        answers.append(reader.user.http.get("/v1/search", params={"tenant": owner.tenant}))
        assert [marker for marker in reader.forbidden for each in answers if marker in each.text] == [], kind


def test_commands(run, ask, owner, stranger, seller, buyer, product, monkeypatch):  # noqa: F811
    shown = run("search", "shop", "odrers", "--tenant", owner.tenant, "--kind", "product", "--sort", "name")
    assert (product.name in shown.out, shown.err) == (True, "1 found, allowing for typos.\n")
    assert "dataset" in run("search", "--facets").out
    assert ask("search", "margin", "--tenant", owner.tenant)["total"] == 2
    agree(seller, buyer, product)
    with monkeypatch.context() as changed:
        changed.setenv("FONDACO_TOKEN", stranger.token)
        assert run("market", "preview", product.name, "orders", "--column", "id", "--limit", 1).out == "id\n0\n"
        assert "FR (2)" in run("market", "profile", product.assets[0].table).out
        assert ask("market", "rate", product.name, 5, "--text", "Good")["stars"] == 5
        assert "Good" in run("market", "reviews", product.name).out
        assert ask("market", "unrate", product.name) == {"unrated": product.name}
        assert product.name not in [each["product"] for each in ask("market", "recommend")]
    assert stranger.name in run("market", "adoption", "orders").out
