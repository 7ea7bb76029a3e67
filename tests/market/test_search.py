"""Search finds what the caller may know of, however it is spelt, and nothing else."""

import random
import shutil
from datetime import timedelta

import pytest

from fondaco import Client
from fondaco.client import InvalidRequest
from tests.harness import Node, refused


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    running = Node(tmp_path_factory.mktemp("node"))
    yield running
    running.stop()


@pytest.fixture(scope="module")
def library(node):
    user = node.operator.new_tenant("library")
    user.sql("""
        CREATE TABLE sales.order_items (orderId INT, "HTTPStatus" INT, address2 TEXT, unitprice INT);
        CREATE TABLE sales.categories (label TEXT);
        CREATE VIEW geo.places AS SELECT 1 AS "Straße";
        COMMENT ON VIEW geo.places IS 'Cafés of Łódź, 東京都の売上, Продажи, बिक्री, ยอดขายรายวัน';
        COMMENT ON COLUMN sales.categories.label IS 'As the warehouse prints it'""")
    return Client(user.url, user.token)


def found(client, words, tenant, **more):
    results = client.discovery.search(words, tenant=tenant, **more)
    assert results.total == len(results.results)
    return [hit.id.partition(".")[2] for hit in results.results]


SPELLINGS = {
    "sales.order_items": [
        *("order_items", "orderItems", "ORDER ITEM", "orderitems", "library.sales.order_items", "orders", "ord"),
        *(
            "order_id",
            "http status",
            "address",
            "unit_price",
            "unit price",
            "itme",
            "odrer",
            "adress",
            "items of the order",
            '"order" (id',
        ),
    ],
    "sales.categories": ["category", "catgoreis", "warehouse", "warehuose label"],
    "geo.places": ["cafe", "CAFÉS", "cafe\u0301", "lodz", "strasse", "東京", "売上", "京", "продаж", "बिक्री", "ขาย"],
}


def test_spellings(library):
    wrong = {
        words: each
        for name, many in SPELLINGS.items()
        for words in many
        if (each := found(library, words, "library")) != [name]
    }
    assert wrong == {}
    assert [found(library, words, "library") for words in ("order zebra", "address3", "?!", "京東")] == [[]] * 4
    exact, loose = (library.discovery.search(words, tenant="library") for words in ("status", "stauts"))
    assert (exact.is_approximate, loose.is_approximate) == (False, True)
    assert exact.results[0].columns == loose.results[0].columns == ["HTTPStatus"]


def test_any_text_is_a_question(library):
    chance = random.Random(1)
    pieces = [*'aB1_-é:"()[]*^~\\/ ก東ﷺ😀\0\u0301', " AND ", " NOT ", "title:", "x" * 70]
    noise = ["".join(chance.choices(pieces, k=chance.randint(1, 12))) for _ in range(60)]
    for words in (*noise, "東京" * 400, "abcdefgh_" * 100):
        assert found(library, f"zebra {words}", "library") == []


def test_a_product_is_found_once_it_is_published(owner, stranger, seller, buyer):
    colleague = Client(owner.url, owner.new_user("colleague").token)
    seller.sql("CREATE TABLE marts.t AS SELECT 1 AS turnover, 2 AS margin")
    assets = {"t": {"table": "marts.t", "columns": ["turnover"], "row_filter": "margin > 0"}}
    seller.products.create("p", title="Quokka figures", assets=assets, approval={"tenants": ["wombat"]})

    def seen():
        return [found(each, "quokka", owner.tenant) for each in (seller, colleague, buyer)]

    assert seen() == [["p"], [], []]
    seller.products.publish("p", visibility="tenant")
    assert seen() == [["p"], ["p"], []]
    assert buyer.discovery.search("quokka").facets == {}
    offer = seller.agreements.offer("p", stranger.name, "A trial", timedelta(hours=1))
    assert seen() == [["p"]] * 3
    buyer.agreements.decline(offer.id)
    assert seen() == [["p"], ["p"], []]
    seller.products.publish("p", visibility="platform")
    (hit,) = stranger.call("GET", "/search?q=quokka")["results"]
    assert (hit["id"], hit["title"]) == (f"{owner.tenant}.p", "Quokka figures")
    assert [found(buyer, words, owner.tenant) for words in ("turnover", "margin", "wombat")] == [["p"], [], []]
    seller.sql("DROP TABLE marts.t")
    assert found(buyer, "turnover", owner.tenant) == []
    seller.products.delete("p")
    assert seen() == [[], [], []]


def test_tables_and_columns_follow_grants(node, owner, stranger, seller, buyer):
    seller.sql("CREATE TABLE hr.staff (nickname TEXT, salary INT, bonus INT)")

    def seen():
        return [words for words in ("staff", "nickname", "salary", "bonus") if found(buyer, words, owner.tenant)]

    assert seen() == []
    assert found(Client(owner.url, owner.new_user("boss", admin=True).token), "", owner.tenant) == []
    owner.grant("hr.staff", stranger.name, "write")
    assert seen() == ["staff"]
    owner.grant("hr.staff", stranger.name, columns=["nickname"])
    assert seen() == ["staff", "nickname"]
    assert [found(buyer, words, owner.tenant) for words in ("staff salary", "sal", "salray")] == [[]] * 3
    assert buyer.discovery.search("nicknmae staff", tenant=owner.tenant).results[0].columns == ["nickname"]
    whole = owner.grant("hr.*", stranger.name)
    assert seen() == ["staff", "nickname", "salary", "bonus"]
    seller.grants.revoke(whole["id"])
    owner.grant("hr.staff", stranger.name, columns=["bonus"], expires_at=str(node.clock.now() + timedelta(hours=1)))
    assert "bonus" in seen()
    node.clock.advance(hours=2)
    assert "bonus" not in seen()
    assert "salary" not in seen()


def test_leaving_a_group(owner, seller):
    member = owner.new_user("member")
    seller.sql("CREATE TABLE hr.staff (a INT)")
    seller.groups.create("team")
    seller.groups.add_member("team", member.name)
    owner.grant("hr.staff", "team")
    assert member.call("GET", "/search?q=staff")["total"] == 1
    seller.groups.remove_member("team", member.name)
    assert member.call("GET", "/search?q=staff")["total"] == 0


def test_it_follows_definitions_and_streams(owner, stranger, seller, buyer, orders):
    seller.sql("CREATE TABLE a.first (x INT)")
    assert found(seller, "", owner.tenant, sort="name") == ["a.first", "sales.orders"]
    seller.sql("ALTER TABLE a.first RENAME TO second; ALTER TABLE a.second ADD COLUMN weight INT")
    assert [found(seller, words, owner.tenant) for words in ("first", "weight")] == [[], ["a.second"]]
    seller.sql("ALTER TABLE a.second RENAME TO third; DROP TABLE a.third")
    assert found(seller, "", owner.tenant) == ["sales.orders"]
    owner.grant(orders, stranger.name, columns=["items.sku"])
    assert found(seller, "sku", owner.tenant) == []
    owner.send(orders, [{"items": [{"sku": "a", "discount": 1}]}])
    owner.call("POST", f"/streams/{orders}/flush?typed=true")
    assert buyer.discovery.search("sku", tenant=owner.tenant).results[0].columns == ["items.sku"]
    assert [found(each, "discount", owner.tenant) for each in (seller, buyer)] == [["sales.orders"], []]


def test_ranking_facets_and_pages(node, owner, stranger, seller, buyer, product):
    seller.products.publish("a", "marts.orders", title="Rainfall", description="And wind", tags=["Weather"])
    seller.products.publish("b", "marts.orders", title="Wind north", tags=["weather"], licence="MIT")
    seller.products.publish("c", "marts.orders", title="Wind south east", tags=["energy"], approval={"tenants": ["*"]})
    assert found(buyer, "wind", owner.tenant) == ["b", "c", "a"]
    buyer.agreements.request(f"{owner.tenant}.c", "Forecasts", timedelta(hours=1))
    buyer.sql(f"FROM {owner.tenant}.marts.orders")
    node.platform.services.market.discovery.adoptions.count()
    assert found(buyer, "wind", owner.tenant) == ["c", "b", "a"]
    assert found(buyer, "wind", owner.tenant, sort="uses")[0] == "c"
    buyer.discovery.rate(f"{owner.tenant}.c", 1)
    assert found(buyer, "wind", owner.tenant) == ["b", "c", "a"]
    assert [found(buyer, "wind", owner.tenant, sort=each)[0] for each in ("rating", "name", "newest")] == list("cac")
    page = buyer.discovery.search("wind", tenant=owner.tenant, tag="WEATHER", sort="name", offset=1, limit=1)
    assert (page.total, [hit.title for hit in page.results]) == (2, ["Wind north"])
    assert page.facets["tag"] == {"weather": 2, "energy": 1}
    assert (page.facets["licence"], page.facets["asset"]) == ({"MIT": 1}, {"dataset": 2})
    assert found(buyer, "orders", owner.tenant, kind=["table", "view"]) == ["marts.orders"]
    with pytest.raises(InvalidRequest):
        buyer.discovery.search("wind", limit=1000)
    with refused("invalid_request"):
        stranger.call("GET", "/search?q=wind&colour=red")


def test_the_index_is_derived(start_node):
    node = start_node()
    folder = node.data / "search"
    node.operator.stream("shop.clicks")
    assert not folder.exists()
    assert node.operator.call("GET", "/search?q=clicks")["total"] == 1
    shutil.rmtree(folder)
    assert node.operator.call("GET", "/search?q=clicks")["total"] == 1
    node.operator.stream("shop.more_clicks")
    node.stop()
    node = start_node()
    assert node.operator.call("GET", "/search?q=clicks")["total"] == 2
    node.stop()
    (folder / "meta.json").write_text("{")
    assert start_node().operator.call("GET", "/search?q=clicks")["total"] == 2


def test_an_erased_key_leaves_the_files(node, owner, seller, orders):
    owner.send(orders, [{"user": "annasmithson", "annasmithson": 1}, {"user": "other"}])
    owner.call("POST", f"/streams/{orders}/flush?typed=true")
    assert found(seller, "annasmithson", owner.tenant) == ["sales.orders"]
    seller.erasures.erase({"user": "annasmithson"})
    assert found(seller, "annasmithson", owner.tenant) == []
    assert [each for each in (node.data / "search").iterdir() if b"smithson" in each.read_bytes()] == []
