import json
import threading
from datetime import timedelta

import pytest

from fondaco import Client
from fondaco.streams.datasets import raw_of
from fondaco.tables import catalog
from fondaco.tables.names import TableName
from tests.harness import eventually
from tests.sharing.conftest import Sharer, fetch, rows_at, share_orders
from tests.stored import stored

ITALIAN = [{"id": 0, "country": "IT"}, {"id": 2, "country": "IT"}]


def test_listing_has_pages(owner, client, sharer):
    owner.send(stream := owner.stream(), [{"items": [{"sku": 1}]}])
    client.shares.put("more", [stream, "marts.orders"], recipients=["bank"])
    share, names, token = f"{owner.tenant}-more", [], ""
    while token is not None:
        page = sharer.http.get(f"/shares/{share}/all-tables", params={"maxResults": 3, "pageToken": token}).json()
        names, token = [*names, [each["name"] for each in page["items"]]], page.get("nextPageToken")
    assert names == [["orders", "orders", "orders__items"], ["orders__raw"]]
    assert [each["name"] for each in sharer.http.get("/shares").json()["items"]] == [f"{owner.tenant}-italy", share]
    assert sharer.http.get(f"/shares/{share.upper()}").json()["share"]["name"] == share
    assert [each["name"] for each in sharer.http.get(f"/shares/{share}/schemas").json()["items"]] == ["marts", "sales"]
    assert len(sharer.http.get(f"/shares/{share}/schemas/sales/tables").json()["items"]) == 3
    assert sharer.http.get("/shares?maxResults=0").json()["items"] == []
    assert list(sharer.rows(f"{owner.tenant}-italy.marts.orders")[0]) == ["id", "country"]


def test_refusals_have_the_protocols_form(owner, sharer, address, stranger):
    delta = {"delta-sharing-capabilities": "responseformat=delta"}
    for response, status, code in [
        (Sharer(owner.url, "fdc_unknown").http.get("/shares"), 401, "UNAUTHENTICATED"),
        (Sharer(owner.url, stranger.token).ask(address), 404, "TABLE_NOT_FOUND"),
        (sharer.ask(f"{owner.tenant}.marts.orders"), 404, "TABLE_NOT_FOUND"),
        (sharer.http.get("/shares/none/schemas"), 404, "SHARE_NOT_FOUND"),
        (sharer.http.get("/shares?pageToken=zz"), 400, "INVALID_REQUEST"),
        (sharer.ask(address, limitHint=-1), 400, "INVALID_REQUEST"),
        (sharer.ask(address, "changes"), 400, "NOT_SHARED"),
        (sharer.ask(address, version=7), 400, "NOT_SHARED"),
        (sharer.ask(address, startingVersion=0), 400, "NOT_SHARED"),
        (sharer.ask(address, headers=delta), 400, "NOT_SHARED"),
        (sharer.ask(address, "other"), 404, "NOT_FOUND"),
        (fetch(sharer.link(address) + "0"), 403, "LINK_ENDED"),
    ]:
        assert (response.status_code, response.json()["errorCode"]) == (status, code)
        assert response.json()["message"]


def test_hints_ranges_and_the_end_of_the_stream(sharer, address):
    assert len(sharer.rows(address, limitHint=1)) == 1
    assert sharer.rows(address, limitHint=1, predicateHints=["id = 2"]) == ITALIAN
    asked = {"delta-sharing-capabilities": "responseFormat=delta,parquet;includeEndStreamAction=true"}
    assert "includeendstreamaction=true" in sharer.ask(address, headers=asked).headers["delta-sharing-capabilities"]
    *_, listed, end = sharer.lines(address, headers=asked, includeRefreshToken=True, version=0)
    renewed = sharer.lines(address, refreshToken=end["endStreamAction"]["refreshToken"])[2]["file"]
    assert (renewed["id"], json.loads(renewed["stats"])) == (listed["file"]["id"], {"numRecords": 2})
    whole = fetch(renewed["url"]).content
    assert len(whole) == renewed["size"]
    for asked, part in (("4-9", whole[4:10]), ("-8", whole[-8:]), ("10-", whole[10:]), ("0-99999", whole)):
        assert fetch(renewed["url"], Range=f"bytes={asked}").content == part
    assert fetch(renewed["url"], Range="bytes=99999-").status_code == 416


def test_a_copy_is_reused_until_its_rows_change(owner, client, sharer, address):
    def copy_of(table):
        return sharer.lines(table)[2]["file"]["id"]

    owner.send(stream := owner.stream(masks=[{"path": "a.b", "method": "hash"}]), [{"a": {"b": 1}}])
    owner.sql("CREATE VIEW marts.clock AS SELECT now() AS t; CREATE VIEW marts.plain AS FROM marts.orders")
    client.shares.add("italy", [stream, "marts.clock", "marts.plain"])
    events, raw, clock, plain = (
        f"{owner.tenant}-italy.{each}" for each in ("sales.orders", "sales.orders__raw", "marts.clock", "marts.plain")
    )
    for each in (address, events, raw, plain):
        eventually(lambda: copy_of(each) == copy_of(each), 5)  # noqa: B023
    assert sharer.rows(clock) != sharer.rows(clock)
    version = sharer.version(address)
    owner.sql("DELETE FROM marts.orders WHERE id = 0")
    owner.send(stream, [{"a": {"b": 2}}])
    assert (sharer.version(address), sharer.rows(address)) == (version + 1, ITALIAN[1:])
    assert [len(sharer.rows(each)) for each in (events, raw, plain)] == [2, 2, 3]


def test_a_listed_snapshot_is_still_read_after_compaction(node, owner, client, sharer):
    client.shares.add("italy", [stream := owner.stream()])
    assert [next(iter(line)) for line in sharer.lines(f"{owner.tenant}-italy.sales.orders")] == ["protocol", "metaData"]
    for number in range(3):
        owner.send(stream, [{"n": number}])
        owner.flush(stream)
    links = [sharer.link(f"{owner.tenant}-italy.sales.orders{suffix}") for suffix in ("", "__raw")]
    owner.send(stream, [{"n": 3}])
    owner.flush(stream)
    with node.platform.store.read() as db:
        dataset = raw_of(catalog.find(db, TableName.parse(stream, "")).id)
    eventually(lambda: node.platform.upkeep.compact(dataset, True, threading.Event()))
    assert len(node.platform.delta.snapshot(dataset).files) == 1
    assert [len(rows_at(each)) for each in links] == [3, 3]


@pytest.mark.parametrize("event", ["mask", "revocation", "filter", "rotation", "dropped column"])
def test_a_link_stops_at(event, node, owner, client, sharer, address):
    assert rows_at(link := sharer.link(address)) == ITALIAN
    {
        "mask": lambda: client.masks.set("marts.orders", "country"),
        "revocation": lambda: client.shares.remove("italy", recipients=["bank"]),
        "filter": lambda: client.shares.add("italy", [{"table": "marts.orders", "row_filter": "id = 0"}]),
        "rotation": lambda: client.shares.rotate("bank"),
        "dropped column": lambda: owner.sql("ALTER TABLE marts.orders DROP COLUMN margin"),
    }[event]()
    assert fetch(link).json()["errorCode"] == "LINK_ENDED"


def test_a_new_mask_on_a_source_stops_links_to_what_is_derived(owner, client, sharer):
    owner.sql("CREATE TABLE marts.t AS FROM marts.orders; CREATE VIEW marts.v AS FROM marts.t")
    client.shares.add("italy", ["marts.t", "marts.v"])
    addresses = [f"{owner.tenant}-italy.marts.{name}" for name in "tv"]
    links = [sharer.link(each) for each in addresses]
    client.masks.set("marts.orders", "country")
    assert [fetch(each).status_code for each in links] == [403, 403]
    assert {row["country"] for each in addresses for row in sharer.rows(each)} == {"***"}
    client.masks.set("marts.orders", "country", unmasked_for=[f"{owner.tenant}__bank/everyone"])
    assert {row["country"] for row in sharer.rows(addresses[0])} == {"IT", "FR"}


def test_erasure_removes_copies_whatever_their_links(node, owner, client, sharer):
    owner.send(stream := owner.stream(), [{"user": "zq-4711-ann"}, {"user": "zq-4712-bob"}])
    client.shares.add("italy", [stream])
    file = sharer.lines(address := f"{owner.tenant}-italy.sales.orders")[2]["file"]
    assert stored(node, kept := f"shared/{file['id']}.parquet")
    client.erasures.erase({"user": "zq-4711-ann"})
    assert (fetch(file["url"]).status_code, stored(node, kept)) == (403, set())
    assert [row["user"] for row in sharer.rows(address)] == ["zq-4712-bob"]


def test_the_recipients_owner_pays_for_queries_and_downloads(node, owner, bank, sharer, address):
    sent = len(fetch(sharer.link(address)).content) + len(bank.http.post("/v1/sql", json={"sql": "SELECT 1"}).content)
    node.platform.recorder.catch_up()
    charged = Client(owner.url, owner.token).costs.show("warehouse").lines
    assert [each.bytes_sent for each in charged if each.name == bank.tenant] == [sent]
    used = owner.sql("SELECT principal, client FROM system.table_uses WHERE access = 'read'")
    assert used == [[bank.name, "delta-sharing"]]


def test_a_read_under_an_agreement_is_one_use(owner, client, stranger):
    owner.sql("CREATE TABLE marts.orders AS SELECT 1 AS id, 2 AS margin")
    product, buyer = (
        client.products.publish("orders", "marts.orders", title="Orders"),
        Client(owner.url, stranger.token),
    )
    client.agreements.approve(buyer.agreements.request(product.name, "Audit", timedelta(hours=1), columns=["id"]).id)
    (received,) = buyer.shares.received()
    sharer = Sharer(owner.url, buyer.shares.profile(days=1).token)
    assert sharer.ask(received.address, "metadata").is_success
    file = sharer.lines(received.address)[2]["file"]
    assert rows_at(file["url"]) == rows_at(file["url"]) == [{"id": 1}]
    (line,) = buyer.agreements.statement("consumer").lines
    assert (line.uses, line.bytes_sent) == (1, 2 * file["size"])


def test_links_expire_and_copies_are_bounded_and_cleaned_up(start_node):
    node = start_node(sharing={"tenant_copies_mb": 600 / 2**20}, public_url="https://data.example")
    owner = node.operator.new_tenant()
    bank, address = share_orders(owner)
    sharer = Sharer(node.url, bank.token)
    link = sharer.link(address).replace("https://data.example", node.url, 1)
    assert link.startswith(node.url)
    assert rows_at(link) == ITALIAN
    owner.sql("DELETE FROM marts.orders WHERE id = 0")
    earlier, link = link, sharer.link(address).replace("https://data.example", node.url, 1)
    assert (fetch(earlier).status_code, rows_at(link)) == (403, ITALIAN[1:])
    other = Sharer(node.url, owner.token).ask(f"{owner.tenant}.marts.orders")
    assert other.json()["errorCode"] == "NO_ROOM_FOR_COPY"
    owner.sql("UPDATE marts.orders SET id = 4 WHERE id = 2")
    node.clock.advance(minutes=31)
    assert fetch(link).status_code == 403
    assert {f"shared/{sharer.lines(address)[2]['file']['id']}.parquet"} == stored(node, "shared/*")
    node.clock.advance(days=2)
    node.platform.sharing.copies.tidy()
    assert not stored(node, "shared/*")


def test_a_reader_who_polls_leaves_room_for_others(start_node):
    node = start_node(sharing={"tenant_copies_mb": 1700 / 2**20})
    owner = node.operator.new_tenant()
    bank, address = share_orders(owner)
    sharer, links = Sharer(node.url, bank.token), []
    for number in range(6):
        owner.sql(f"INSERT INTO marts.orders VALUES ({number}, 'IT', 1)")
        links.append(sharer.link(address))
    assert len(Sharer(node.url, owner.token).rows(f"{owner.tenant}.marts.orders")) == 10
    assert [fetch(each).status_code for each in (links[0], links[-1])] == [403, 200]
