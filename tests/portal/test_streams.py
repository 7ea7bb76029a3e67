import io
import subprocess
import zipfile
from html import unescape

import pytest
from playwright.sync_api import expect

from fondaco.portal.pages.streams.code import TARGETS
from fondaco.transformer.generated import ModelRequest
from tests.harness import eventually
from tests.portal.browsing import Visitor

HOSTILE = "<script>alert(1)</script>"
ORDER = {"id": 1, "customer": {"email": "buyer@example.com", "country": "IT"}, "items": [{"sku": "A-1", "quantity": 2}]}
SCHEMA = {"required": ["id"], "properties": {"id": {"type": "integer", "description": "The order's number."}}}
READS = ["", "/pulse", "/events", "/kafka", "/load", "/schema", "/schema/fields", "/schema/history", "/quarantine"]
READS += ["/quarantine/events", "/code", "/code/files", "/code/download", "/settings"]
CHANGES = ["/events", "/curl", "/upload", "/quarantine/replay", "/quarantine/discard", "/settings/description"]
CHANGES += ["/settings/keeping", "/settings/validation", "/settings/closed", "/hooks/sensor/delete", "/delete"]


def shell(line, **variables):
    variables |= {"PATH": "/usr/bin:/bin"}
    return subprocess.run(line, shell=True, env=variables, capture_output=True, text=True, check=True).stdout


def line_in(page):
    return unescape(page.text.partition('aria-label="the curl line">')[2].partition("</pre>")[0])


def upload(visitor, stream, content, **options):
    headers = {"X-CSRF-Token": visitor.csrf_token}
    return visitor.http.post(f"/streams/{stream}/upload", content=content, params=options, headers=headers)


def test_a_newcomer_creates_a_stream_and_watches_a_pasted_line_arrive(new_tab, owner):
    tab = new_tab(owner)
    page = tab.open("/streams")
    tab.check("streams-list-empty")
    tab.click("New stream")
    tab.fill(name="shop.orders", description="One event for each order in the web shop.")
    tab.click("Create")
    tab.sees("No events yet")
    tab.check("streams-events-empty")
    tab.fill(event='{"id": 1,\n "note": "it\'s $HOME `id` !!"}')
    tab.click("Make a curl line")
    tab.click("Copy the curl line")
    assert '"accepted":1' in shell(page.evaluate("navigator.clipboard.readText()"))
    tab.sees("it's $HOME `id` !!")
    owner.send("shop.orders", [ORDER | {"id": at} for at in range(2, 9)])
    expect(page.locator(".newest li")).to_have_count(8)
    expect(page.locator(".figures dd").first).to_have_text("8")
    page.locator(".newest summary").first.click()
    tab.check("streams-events-full")
    # A type can change only once it has been settled, which a query does at once.
    assert owner.column("SELECT max(id) FROM shop.orders") == [8]
    tab.fill(event='{"id": "nine"}')
    tab.click("Send")
    tab.sees("Stored 1 event.")
    tab.click("Schema", "link")
    tab.sees("from BIGINT to JSON")
    tab.check("streams-schema")
    tab.click("Code", "link")
    tab.click("LookML", "link")
    tab.sees("explore: orders")
    tab.check("streams-code")
    tab.click("Settings", "link")
    tab.check("streams-settings")
    tab.click("Delete the stream")
    tab.click("Recently deleted", "link")
    tab.check("tables-deleted")
    tab.click("Restore")
    tab.click("Restore")
    tab.sees("Restored.")
    assert owner.column("SELECT count(*) FROM shop.orders") == [9]


def test_an_ambiguous_file_is_settled_and_its_refused_rows_are_corrected(new_tab, owner):
    stream = owner.stream("sales.orders", schema=SCHEMA, description="Orders, as the tills export them.")
    tab = new_tab(owner)
    page = tab.open(f"/streams/{stream}/quarantine")
    file = {"name": "march.csv", "mimeType": "text/csv", "buffer": b"id,day\n1,01/02/2024\n,03/04/2024\n"}
    page.on("filechooser", lambda chooser: chooser.set_files(file))
    tab.check("streams-quarantine-empty")
    tab.click("Load a file", "link")
    tab.check("streams-load-empty")
    with tab.refusal():
        page.locator("[type=file]").focus()
        page.keyboard.press("Space")
        tab.sees("no other value settles it")
    tab.check("streams-load-ambiguous")
    tab.fill(date_format="%d/%m/%Y")
    tab.click("Load it again")
    tab.sees("Stored 1 event from march.csv.")
    tab.check("streams-load-receipt")
    dropped = """() => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(['{"id": 2}\\n{"id": 3,\\n'], "more.ndjson"));
        dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    expect(page.locator("[name=date_format]")).to_have_value("")
    page.evaluate(dropped)
    tab.sees("Stored 1 event from more.ndjson.")
    tab.open("/streams")
    tab.check("streams-list-full")
    tab.click("2 quarantined", "link")
    tab.check("streams-quarantine-full")
    tab.click("Correct event 2")
    tab.fill(text='{"id": 3}')
    tab.click("Replay corrected")
    tab.sees("Replayed 1 event.")
    tab.click("Discard all")
    tab.sees("Nothing is in the quarantine")
    assert owner.sql(f"SELECT id, day FROM {stream} ORDER BY id") == [[1, "2024-02-01"], [2, None], [3, None]]


def test_polling_runs_no_query_until_an_event_comes(node, owner, orders):
    owner.send(orders, [{"n": at} for at in range(50)])
    visitor, traces, hooks = Visitor(owner), [], node.platform.services.queries.tracer.after_query
    first = visitor.get(f"/streams/{orders}/events")
    assert first.text.count("<li>") == 20
    hooks.append(traces.append)
    try:
        mark = first.headers["fondaco-mark"]
        owner.flush(orders)
        assert visitor.get(f"/streams/{orders}/events", seen=mark).status_code == 204
        assert "<dd>50</dd>" in visitor.get(f"/streams/{orders}/pulse").text
        assert [each for each in traces if each.caller.name == owner.name] == []
        owner.send(orders, [{"n": "newest"}])
        assert "newest&#34;" in visitor.get(f"/streams/{orders}/events", seen=mark).text
        assert len([each for each in traces if each.caller.name == owner.name]) == 1
    finally:
        hooks.remove(traces.append)


def test_a_stranger_sees_and_changes_nothing(owner, stranger, orders):
    owner.send(orders, [ORDER])
    visitor = Visitor(stranger)
    assert orders not in visitor.get("/streams").text
    assert {path: visitor.get(f"/streams/{orders}{path}").status_code for path in READS} == dict.fromkeys(READS, 404)
    answers = {path: visitor.post(f"/streams/{orders}{path}", event="{}", closed="true") for path in CHANGES}
    assert {path: each.status_code for path, each in answers.items()} == dict.fromkeys(CHANGES, 404)


def test_a_reader_sees_masked_events_and_changes_nothing(owner):
    stream = owner.stream("sales.orders", masks=[{"path": "customer.email", "method": "redact"}])
    owner.send(stream, [ORDER])
    owner.send(stream, b'{"id": 2}\n{"email": "buyer@example.com"\n')
    owner.grant(stream, (analyst := owner.new_user("analyst")).name)
    visitor = Visitor(analyst)
    pages = {path: visitor.get(f"/streams/{stream}{path}") for path in READS}
    assert "A-1" in pages["/events"].text
    assert [path for path, each in pages.items() if "buyer@" in each.text] == []
    assert {path for path, each in pages.items() if each.is_error} == {"/kafka", "/quarantine/events", "/settings"}
    changes = [path for path in CHANGES if path != "/curl"]
    assert {visitor.post(f"/streams/{stream}{path}", event="{}", closed="true").status_code for path in changes} == {
        403
    }


def test_a_reader_with_a_row_filter_learns_nothing_of_other_rows(owner, orders):
    owner.send(orders, [{"country": "IT"}, *[{"country": "FR"}] * 30])
    owner.grant(orders, (analyst := owner.new_user("analyst")).name, row_filter="country = 'IT'")
    visitor = Visitor(analyst)
    assert visitor.get(f"/streams/{orders}/pulse").status_code == 403
    events = visitor.get(f"/streams/{orders}/events", seen="31-0")
    assert (events.text.count("<li>"), events.headers["fondaco-mark"]) == (1, "")
    assert "Not live" in visitor.get(f"/streams/{orders}").text
    assert ">31<" not in visitor.get("/streams").text


def test_a_key_is_shown_once_and_can_be_revoked(owner):
    stream, visitor = owner.stream("sales.orders", schema=SCHEMA), Visitor(owner)
    example = unescape(visitor.get(f"/streams/{stream}").text.partition("</textarea>")[0].rpartition(">")[2])
    line = line_in(visitor.post(f"/streams/{stream}/curl", event=example))
    assert '"accepted":1' in shell(line)
    assert line.split()[1].rpartition("/")[2] not in visitor.get(f"/streams/{stream}/settings").text
    (hook,) = owner.call("GET", "/hooks")["hooks"]
    visitor.post(f"/streams/{stream}/hooks/{hook['name']}/delete")
    assert '"status":401' in shell(line)


def test_a_writer_gets_a_line_for_their_own_token(owner, orders):
    owner.grant(orders, (sender := owner.new_user("sender")).name, "write")
    line = line_in(Visitor(sender).post(f"/streams/{orders}/curl", event='{"id": 1}'))
    assert '"accepted":1' in shell(line, FONDACO_TOKEN=sender.token)
    assert owner.call("GET", "/hooks")["hooks"] == []


def test_hostile_text_stays_text(owner):
    stream, visitor = owner.stream("sales.orders", description=HOSTILE, schema={"title": HOSTILE}), Visitor(owner)
    owner.send(stream, [{HOSTILE: HOSTILE}])
    owner.send(stream, f'{{"id": 1}}\n</textarea>{HOSTILE}\n'.encode())
    pages = [visitor.get(f"/streams/{stream}{path}") for path in READS if path != "/code/download"]
    pages += [visitor.get("/streams", q=HOSTILE), upload(visitor, stream, f"{HOSTILE},n\nx,1\n", name=HOSTILE)]
    assert [each.url.path for each in pages if each.is_error or HOSTILE in each.text] == []


@pytest.mark.parametrize(
    ("path", "fields", "advice"),
    [
        ("", {"name": "orders"}, "Write schema.table"),
        ("", {"name": "Sales.Orders"}, "exists already"),
        ("/sales.orders/events", {"event": "hello"}, "JSON"),
        ("/sales.orders/curl", {"event": "@/a/file"}, "one JSON object"),
        ("/sales.orders/settings/validation", {"text": "{"}, "one JSON object"),
        ("/sales.orders/settings/validation", {"text": "[]"}, "dictionary"),
        ("/sales.orders/settings/keeping", {"retention_days": "-1"}, "greater than 0"),
        ("/sales.orders/quarantine/discard", {"id": "x"}, "integer"),
        ("/sales.orders/upload?encoding=nonsense", {"a": "b"}, "no such encoding"),
    ],
)
def test_bad_input_is_refused_with_advice(owner, orders, path, fields, advice):
    answer = Visitor(owner).post(f"/streams{path}", **fields)
    assert answer.is_client_error
    assert advice in answer.json()["detail"]


def test_each_setting_changes_alone(owner):
    stream, visitor = owner.stream("sales.orders", description="Orders.", retention_days=9), Visitor(owner)
    visitor.post(f"/streams/{stream}/settings/validation", text='{"required": ["id"]}')
    visitor.post(f"/streams/{stream}/settings/closed", closed="True")
    now = owner.call("GET", f"/streams/{stream}")
    assert (now["description"], now["retention_days"], now["closed"]) == ("Orders.", 9, True)
    visitor.post(f"/streams/{stream}/settings/keeping", retention_days="", history_days="2.5")
    now = owner.call("GET", f"/streams/{stream}")
    assert (now["retention_days"], now["history_days"], now["schema"]) == (None, 2.5, {"required": ["id"]})


def test_replay_and_discard_take_only_what_was_chosen(owner):
    stream, visitor = owner.stream("sales.orders", schema=SCHEMA), Visitor(owner)
    owner.send(stream, b'{"a": 1}\n' * 30 + b"{broken\n")
    assert "before=7" in visitor.get(f"/streams/{stream}/quarantine/events").text
    assert visitor.get(f"/streams/{stream}/quarantine/events", code="invalid_json").text.count("<li") == 1
    assert "still refused" in visitor.post(f"/streams/{stream}/quarantine/replay", id=1, text="{}").json()["detail"]
    visitor.post(f"/streams/{stream}/quarantine/discard", id=1)
    visitor.post(f"/streams/{stream}/quarantine/discard", code="invalid_json")
    owner.stream(stream, schema=None)
    visitor.post(f"/streams/{stream}/quarantine/replay", code="")
    assert owner.column(f"SELECT count(*) FROM {stream}") == [29]
    assert owner.column(f"SELECT count(*) FROM {stream}__quarantine") == [0]


def test_an_owner_under_a_mask_can_empty_the_quarantine_unseen(owner):
    stream, visitor = owner.stream("sales.orders", masks=[{"path": "email", "method": "redact"}]), Visitor(owner)
    owner.send(stream, b'{"id": 1}\n{"email": "buyer@example.com"\n')
    page = visitor.get(f"/streams/{stream}/quarantine").text
    assert "Discard all" in page
    assert "fd-fragment" not in page
    visitor.post(f"/streams/{stream}/quarantine/discard", code="")
    assert "Nothing is in the quarantine" in visitor.get(f"/streams/{stream}/quarantine").text


def test_every_target_is_offered_and_downloads_as_generated(owner, orders):
    assert list(TARGETS) == ModelRequest.model_json_schema()["properties"]["target"]["enum"]
    visitor = Visitor(owner)
    assert {visitor.get(f"/streams/{orders}/code/files", target=target).status_code for target in TARGETS} == {200}
    owner.send(orders, [ORDER])
    for target in TARGETS:
        files = owner.call("GET", f"/streams/{orders}/models", params={"target": target})["files"]
        archive = zipfile.ZipFile(io.BytesIO(visitor.get(f"/streams/{orders}/code/download", target=target).content))
        assert {name: archive.read(name).decode() for name in archive.namelist()} == files
        name, text = files.popitem()
        assert visitor.get(f"/streams/{orders}/code/download", target=target, file=name).text == text


def test_lag_falls_to_nothing_and_a_subscription_says_why_it_waits(owner):
    stream, visitor = owner.stream("sales.orders", kafka={"topic": "orders", "cluster": "absent"}), Visitor(owner)
    owner.send(stream, [ORDER])
    owner.flush(stream)
    eventually(lambda: "Untyped</dt><dd>0<" in visitor.get(f"/streams/{stream}/pulse").text)
    assert "Unflushed</dt><dd>0<" in visitor.get(f"/streams/{stream}/pulse").text
    assert "Waiting" in visitor.get(f"/streams/{stream}/kafka").text
