import json
import socket
from functools import cache

import httpx
import openpyxl
import psutil
import pytest

from fondaco.core.errors import StorageFailed
from fondaco.sources import loader
from tests.harness import eventually, ndjson, refused
from tests.stored import stored

TABLE = b"Orders\n\nid;price\n1;1,50\n2;20\n"
PAYLOADS = ['{"id":1,"price":1.50}', '{"id":2,"price":20}']
# Its events fill more than one stored file.
LONG_ROWS = 40_000
LONG_TABLE = b"n,text\n" + b"".join(b"%d,%b\n" % (n, b"x" * 500) for n in range(LONG_ROWS))


def load(user, stream, content, key=None, **options):
    headers = {"Idempotency-Key": key} if key else {}
    return user.call("POST", f"/streams/{stream}/files", content=content, params=options, headers=headers)


def payloads(user, stream):
    return user.column(f"SELECT payload FROM {stream}__raw ORDER BY _id")


def spooled(node):
    return list((node.data / "uploads").iterdir())


def stored_files(node):
    return stored(node, "*/raw/0*.parquet")


def start_upload(user, stream, declared_bytes, sent=b""):
    url = httpx.URL(user.url)
    connection = socket.create_connection((url.host, url.port), timeout=30)
    head = f"POST /v1/streams/{stream}/files HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {user.token}\r\n"
    connection.sendall(f"{head}Content-Length: {declared_bytes}\r\n\r\n".encode() + sent)
    return connection


@pytest.fixture
def before_commit(node, monkeypatch):
    """Has a call made once the load's files are written, and before its own last check."""

    def arrange(call):
        store_whole, once = node.platform.inbox.store_whole, cache(call)
        monkeypatch.setattr(
            node.platform.inbox,
            "store_whole",
            lambda rows, keyed, first: store_whole(rows, keyed, lambda: (once(), first())),
        )

    return arrange


def test_a_file_becomes_events_with_a_receipt_and_an_audit_record(node, owner):
    receipt = load(owner, "sales.new", TABLE, name="march.csv", create=True)
    assert (receipt["accepted"], receipt["quarantined"], receipt["created"]) == (2, 0, True)
    layout = receipt["layout"]
    assert (layout["format"], layout["delimiter"], layout["header_row"], layout["skipped_rows"]) == ("csv", ";", 3, 2)
    rows = owner.sql("SELECT payload, _source, _sender FROM sales.new__raw ORDER BY _id")
    assert rows == [[payload, "file:march.csv", owner.name] for payload in PAYLOADS]
    assert owner.call("GET", "/streams/sales.new")["statistics"]["pending_bytes"] == 0
    (record,) = [each for each in owner.call("GET", "/audit")["records"] if each["action"] == "file.loaded"]
    assert (record["details"]["file"], record["details"]["accepted"]) == ("march.csv", 2)
    assert spooled(node) == []


def test_only_a_writer_may_load(owner, stranger, orders):
    with refused("table_not_found"):
        load(owner, "sales.missing", TABLE)
    with refused("table_not_found"):
        load(stranger, orders, TABLE, create=True)
    owner.grant(orders, stranger.name)
    with refused("access_denied"):
        load(stranger, orders, TABLE)
    owner.grant(orders, stranger.name, "write")
    assert load(stranger, orders, TABLE, create=True)["created"] is False


def test_refusals_come_before_the_body_is_read(owner, stranger, orders):
    with start_upload(stranger, orders, 1000) as connection:
        assert b" 404 " in connection.recv(100)
    with start_upload(owner, orders, 2**40) as connection:
        assert b" 413 " in connection.recv(100)
    stranger.token = "unknown"
    with start_upload(stranger, orders, 1000) as connection:
        assert b" 401 " in connection.recv(100)


@pytest.mark.parametrize(
    "options", [{"encoding": "zip"}, {"delimiter": ";;"}, {"date_format": "DD/MM/YYYY"}, {"seperator": ";"}]
)
def test_a_wrong_option_is_named(owner, orders, options):
    with refused(f"invalid_request: {next(iter(options))}"):
        load(owner, orders, TABLE, **options)


def test_a_form_is_not_taken_for_a_file(owner, orders):
    with refused("--data-binary"):
        owner.call("POST", f"/streams/{orders}/files", files={"file": TABLE})


def test_refused_rows_go_to_the_quarantine_with_their_lines(owner):
    stream = owner.stream("sales.checked", schema={"properties": {"n": {"maximum": 5}}})
    receipt = load(owner, stream, b'{"n": \n{"n":1}\n\n{"n":9}\n[2]\n{"n":"\xff"}\n{"n":2}', name="a.ndjson")
    assert (receipt["accepted"], [problem["line"] for problem in receipt["problems"]]) == (2, [1, 4, 5, 6])
    assert load(owner, stream, b'Title\nn,text\n3,"two\nlines"\n8,x\n')["quarantined"] == 1
    assert owner.sql(f"SELECT line, code FROM {stream}__quarantine ORDER BY _id") == [
        [1, "invalid_json"],
        [4, "schema_violation"],
        [5, "not_an_object"],
        [6, "invalid_utf8"],
        [5, "schema_violation"],
    ]
    assert [json.loads(payload)["n"] for payload in payloads(owner, stream)] == [1, 2, 3]


def test_a_key_makes_a_load_safe_to_repeat(start_node):
    node = start_node()
    owner, orders = node.operator, node.operator.stream()
    first = load(owner, orders, TABLE, key="march")
    files = stored_files(node)
    assert load(owner, orders, TABLE, key="march") == first
    with refused("idempotency_key_reused"):
        load(owner, orders, TABLE, key="march", text="id")
    assert payloads(owner, orders) == PAYLOADS
    assert stored_files(node) == files


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"k,day\nx,01/02/2024\n", "ambiguous_file"),
        (json.dumps([{"text": "x" * 1000}] * 6000).encode()[:-9], "unreadable_file"),
        (b"{nothing}\n{usable}\n", "unreadable_file"),
    ],
    ids=["ambiguous", "cut short", "no events"],
)
def test_a_failed_load_leaves_nothing(node, owner, content, code):
    with refused(code):
        load(owner, "sales.new", content, create=True)
    assert (owner.call("GET", "/streams")["streams"], spooled(node)) == ([], [])


def test_a_failed_commit_takes_the_new_stream_back(start_node, monkeypatch):
    def fail(*_arguments):
        raise StorageFailed("The disk is full.")

    node = start_node()
    monkeypatch.setattr(node.platform.inbox, "_save", fail)
    with refused("storage_failed"):
        load(node.operator, "sales.new", TABLE, create=True)
    assert (node.operator.call("GET", "/streams")["streams"], stored_files(node)) == ([], set())


@pytest.mark.parametrize("posts", [0, 1])
def test_a_long_file_and_a_sender_share_a_stream(owner, orders, before_commit, posts):
    before_commit(lambda: posts and owner.send(orders, [{"n": -1}]))
    assert load(owner, orders, LONG_TABLE)["accepted"] == LONG_ROWS
    owner.send(orders, [{"n": LONG_ROWS}])
    rows = owner.sql(f"SELECT _id, (payload->>'n')::INT FROM {orders}__raw ORDER BY _id")
    assert rows == [[position, n] for position, n in enumerate(range(-posts, LONG_ROWS + 1), 1)]


def test_a_right_that_ends_during_the_load_stops_it(node, owner, stranger, orders, before_commit):
    grant = owner.grant(orders, stranger.name, "write")
    staged = set()

    def revoke():
        staged.update(stored_files(node) - earlier)
        owner.call("DELETE", f"/grants/{grant['id']}")

    earlier = stored_files(node)
    before_commit(revoke)
    with refused("table_not_found"):
        load(stranger, orders, TABLE)
    assert payloads(owner, orders) == []
    assert staged - stored_files(node)


def test_a_schema_that_changes_during_the_load_stops_it(owner, orders, before_commit):
    before_commit(lambda: owner.stream(orders, schema={"required": ["other"]}))
    with refused("conflict"):
        load(owner, orders, TABLE)
    assert payloads(owner, orders) == []


def test_a_sender_that_leaves_calls_the_load_off(node, owner, orders, monkeypatch):
    with start_upload(owner, orders, len(LONG_TABLE) + 1, LONG_TABLE):
        eventually(lambda: spooled(node))
    eventually(lambda: not spooled(node))

    read_apart = loader.read_apart
    monkeypatch.setattr(loader, "read_apart", lambda *given: given[-1].wait(30) and read_apart(*given))
    with start_upload(owner, orders, len(TABLE), TABLE):
        eventually(lambda: spooled(node))
    eventually(lambda: not spooled(node))
    assert payloads(owner, orders) == []


def test_the_limits_hold(start_node, tmp_path):
    node = start_node(files={"max_file_mb": 1, "reader_memory_mb": 512}, streams={"max_event_mb": 0.01})
    user, stream = node.operator, node.operator.stream()
    with refused("file_too_large: A file may hold 1 MB"):
        load(user, stream, iter([LONG_TABLE]))
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["CZ900000"] = "corner"
    book.save(tmp_path / "vast.xlsx")
    with refused("file_too_large: .* memory"):
        load(user, stream, (tmp_path / "vast.xlsx").read_bytes())
    receipt = load(user, stream, b"k,v\na,b\nc," + b"x" * 20_000)
    assert (receipt["accepted"], receipt["problems"][0]["line"], receipt["problems"][0]["code"]) == (1, 3, "too_large")


@pytest.mark.slow
def test_a_wide_file_fits_the_readers_memory(owner, orders):
    row = {f"c{n}": n for n in range(3000)}
    table = ",".join(row) + "\n" + (",".join(map(str, row.values())) + "\n") * 200
    assert load(owner, orders, table.encode())["accepted"] == 200
    assert json.loads(payloads(owner, orders)[-1]) == row


def test_reading_has_a_deadline(start_node):
    user = start_node(files={"timeout_seconds": 0.001}).operator
    with refused("file_timeout"):
        load(user, user.stream(), TABLE)


@pytest.mark.slow
def test_the_reader_dies_with_the_server_and_a_restart_clears_the_spool(start_process):
    def readers():
        return [
            each for each in psutil.Process(server.process.pid).children() if "fondaco.sources.worker" in each.cmdline()
        ]

    server = start_process()
    stream, content = server.operator.stream(), ndjson([{"n": 1}]) + b"{\n" * 2_000_000
    with start_upload(server.operator, stream, len(content), content):
        (reader,) = eventually(readers)
        server.stop()
    eventually(lambda: not reader.is_running() or reader.status() == psutil.STATUS_ZOMBIE)
    assert spooled(server)
    assert not list(server.data.rglob("outcome.json"))
    server = start_process()
    assert (spooled(server), payloads(server.operator, stream)) == ([], [])
