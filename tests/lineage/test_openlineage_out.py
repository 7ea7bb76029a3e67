"""Events for what ran here: pulled, pushed, and cut to what the exporter may know."""

import json

import pytest

from fondaco import Client
from fondaco.cli import main
from fondaco.client.errors import FondacoError
from tests.harness import eventually, refused
from tests.lineage import openlineage_spec
from tests.notifications.endpoints import Receiver


def sdk(user):
    return Client(user.url, user.token)


def exported(user, **options):
    return [event for page in sdk(user).openlineage.export(**options) for event in page.events]


def outline(event):
    def names(key):
        return [each["name"].rpartition(".")[2] for each in event.get(key, ())]

    return event.get("eventType"), names("inputs"), names("outputs")


def lineage(event):
    fields = event["outputs"][0]["facets"]["columnLineage"]["fields"]
    return {name: [each["field"] for each in field["inputFields"]] for name, field in fields.items()}


def test_streams_views_writes_and_tasks_go_out_as_valid_events(owner, orders):
    owner.send(orders, [{"id": 1, "status": "needle", "items": [{"sku": "a"}]}])
    owner.sql("CREATE VIEW open AS SELECT id, status FROM sales.orders WHERE status = 'needle'")
    owner.sql("CREATE TABLE draft AS SELECT id + 1 AS Next FROM open; ALTER TABLE draft RENAME TO totals")
    client = sdk(owner)
    client.tasks.create("fill", "INSERT INTO totals SELECT id FROM open WHERE status = 'needle'")
    client.tasks.create("broken", "SELECT status::INT FROM open", retries=0)
    client.tasks.run("fill", wait=True)
    with pytest.raises(FondacoError, match="needle"):
        client.tasks.run("broken", wait=True)

    events = exported(owner)
    assert "needle" not in json.dumps(events)
    stream, items, view, _, filled, _, broken, _, created, _, inserted = events
    assert [each["dataset"]["name"] for each in (stream, items)] == [orders, f"{orders}__items"]
    assert {"name": "status", "type": "VARCHAR"} in stream["dataset"]["facets"]["schema"]["fields"]
    assert (outline(view), lineage(view)) == ((None, ["orders"], ["open"]), {"id": ["id"], "status": ["status"]})
    assert outline(created) == outline(inserted) == ("COMPLETE", ["open"], ["totals"])
    assert lineage(created) == {"Next": ["id"]}
    assert inserted["outputs"][0]["outputFacets"]["outputStatistics"]["rowCount"] == 1
    assert inserted["run"]["facets"]["parent"]["run"] == filled["run"]
    assert (filled["eventType"], broken["eventType"]) == ("COMPLETE", "FAIL")
    assert exported(owner, static=False, limit=1) == events[3:]
    assert len(exported(owner, limit=1)) == len(events)
    assert exported(owner, static=False, days=0) == []
    assert client.openlineage.send(events).events == len(events)
    for event in events:
        openlineage_spec.check(event)


def test_an_export_holds_no_name_that_its_reader_may_not_know(owner, stranger):
    ann, bob = stranger.new_user("ann"), stranger.new_user("bob")
    owner.sql("CREATE TABLE beneath AS SELECT 1 AS a, 2 AS ungranted; CREATE VIEW shown AS FROM beneath")
    owner.sql("CREATE TABLE inbox (a INT)")
    owner.grant("public.shown", ann.name, columns=["a"], onward=True)
    owner.grant("public.inbox", ann.name, "write")
    ann.sql("CREATE TABLE plans AS SELECT 1 AS private")
    there = f"{owner.tenant}.public"
    ann.sql(f"INSERT INTO {there}.inbox SELECT a + private FROM {there}.shown, plans")

    for user, inputs, hidden in (
        (ann, {"plans", "shown"}, ["beneath", "ungranted"]),
        (stranger, {"plans", "shown"}, ["beneath", "ungranted", "private"]),
        (owner, {"shown"}, ["plans", "private"]),
    ):
        events = exported(user)
        assert set(outline(events[-1])[1]) == inputs
        assert [name for name in hidden if name in json.dumps(events)] == []
    assert exported(bob) == []


def test_a_cursor_misses_no_write_that_is_recorded_late(node, owner):
    owner.sql("CREATE TABLE first AS SELECT 1 AS a")
    *_, page = sdk(owner).openlineage.export()
    node.clock.advance(minutes=-1)
    try:
        owner.sql("CREATE TABLE late AS SELECT 1 AS a")
    finally:
        node.clock.advance(minutes=1)
    assert [outline(each)[2] for each in exported(owner, after=page.next)] == [["late"], ["late"]]
    with refused("invalid_request"):
        owner.call("GET", "/openlineage/events", params={"after": "é"})


@pytest.fixture
def receiver():
    running = Receiver()
    yield running
    running.close()


@pytest.mark.slow
def test_pushed_events_outlast_an_outage_and_a_restart(start_node, receiver, capsys, monkeypatch, tmp_path):
    settings = {
        "outbound": {"allow": "127.0.0.1"},
        "usage": {"flush_seconds": 0.1},
        "notifications": {"retry_seconds": 0.01},
    }

    def command(*arguments):
        monkeypatch.setenv("FONDACO_URL", node.url)
        monkeypatch.setenv("FONDACO_TOKEN", node.operator.token)
        capsys.readouterr()
        with pytest.raises(SystemExit, match="0"):
            main(["openlineage", *map(str, arguments), "--json"])
        return json.loads(next(line for line in capsys.readouterr().out.splitlines() if line[0] in "[{"))

    node = start_node(**settings)
    receiver.answer(503)
    (tmp_path / "key").write_text("\ufeffsesame-key\r\n")
    command("connect", "marquez", receiver.url, "--api-key-file", tmp_path / "key", "--namespace", "postgres://db:1")
    node.operator.sql("CREATE TABLE first AS SELECT 1 AS a")
    assert "status 503" in eventually(lambda: sdk(node.operator).notifications.list())[0].text
    node.stop()
    assert not [file for file in node.data.glob("control*") if b"sesame-key" in file.read_bytes()]

    receiver.answer(201)
    receiver.requests.clear()
    node = start_node(**settings)
    node.clock.advance(hours=1)
    node.operator.sql("CREATE TABLE second AS FROM first")
    eventually(lambda: sdk(node.operator).openlineage.endpoints()[0].sent == 4)
    export = ("export", "--namespace", "postgres://db:1", "--cursor-file", tmp_path / "cursor")
    events = command(*export)
    assert [json.loads(each.body) for each in receiver.requests] == events
    assert command(*export) == []
    assert {(each.path, each.headers["Authorization"]) for each in receiver.requests} == {
        ("/api/v1/lineage", "Bearer sesame-key")
    }

    receiver.answer(422)
    node.operator.sql("INSERT INTO second VALUES (2)")
    eventually(lambda: command("endpoints")[0]["rejected"] == 2)
    command("disconnect", "marquez")
    assert command("endpoints") == []

    (tmp_path / "events").write_text("\ufeff" + "\r\n".join(map(json.dumps, events)))
    assert command("set-aliases", "postgres://db:1") == command("namespaces")
    assert command("send", tmp_path / "events") == {"events": 4, "edges": 4}
    assert command("forget", "main.public.second") == {"edges": 2}


def test_an_endpoint_is_held_to_the_outbound_policy(owner, receiver):
    with pytest.raises(FondacoError, match="is refused"):
        sdk(owner).openlineage.connect("marquez", receiver.url)
    assert receiver.connections == 0
