import json
import secrets
import threading

import psycopg
import pytest

from fondaco import Client
from fondaco.access.masks import pass_to_owner
from fondaco.streams.submissions import Append, Submission
from fondaco.tables import catalog
from fondaco.tables.schema import tables
from tests.harness import eventually, ndjson, refused
from tests.privacy.remains import remains
from tests.stored import stock_table


@pytest.fixture
def ann():
    """A marker that no other test has."""
    return f"ann{secrets.token_hex(5)}"


@pytest.fixture
def client(owner):
    with Client(owner.url, owner.token) as connected:
        yield connected


def dataset_of(node, name, part):
    with node.platform.store.read() as db:
        return f"{catalog.where(db, tables.c.name == name)[0].id}/{part}"


def folder_of(node, name, part):
    return node.platform.delta.storage.location(dataset_of(node, name, part))


def stock(folder, column, version=None):
    table = stock_table(folder, version)
    rows = table.to_pyarrow_table(engine="datafusion")
    assert table.count() == len(rows)
    return sorted(rows[column].to_pylist())


def test_a_person_is_in_no_file_of_any_version_and_the_other_is_whole(node, owner, client, ann):
    owner.sql("CREATE TABLE crm.people (id INTEGER, email VARCHAR, note VARCHAR)")
    owner.sql(f"INSERT INTO crm.people VALUES (1, '{ann}@example.org', 'one'), (2, 'jo.{ann[:5]}@example.org', 'one')")
    for note in range(2, 5):
        owner.sql(f"UPDATE crm.people SET note = 'v{note}'")
    assert remains(node.data, ann)

    receipt = client.erasures.erase({"people.id": 1})

    assert [(each.rows, each.older_rows) for each in receipt.tables] == [(1, 3)]
    assert remains(node.data, ann) == []
    for version, note in enumerate(["one", "v2", "v3", "v4", "v4"], 1):
        assert owner.sql(f"SELECT id, note FROM crm.people AT (VERSION => {version})") == [[2, note]]
    folder = folder_of(node, f"{owner.tenant}.crm.people", "rows")
    assert [stock(folder, "id", version) for version in range(1, 6)] == [[2]] * 5


def test_no_marker_remains_anywhere(node, owner, stranger, client, ann):
    email, name = f"{ann}@example.org", f"name{secrets.token_hex(5)}"
    masks = [{"path": "customer", "unmasked_for": [owner.name, stranger.name]}]
    orders = owner.stream(schema={"properties": {"n": {"type": "integer"}}}, masks=masks)
    for n in range(22):
        hers = {"n": n, "customer": {"email": email.upper(), "name": name}}
        owner.send(orders, [hers, {"n": n, "customer": {"email": "bob@example.org", "name": "Bob"}}])
        owner.flush(orders)
    owner.send(orders, [{"n": 50, "votes": {email: 1, "eve": 2}, "text": f"Ask\n{email}.", "price": 1}])
    owner.send(orders, f'{{"broken": "{email}", "{name}\n'.encode() + ndjson([{"n": email}]) + b'{"bad\n')
    owner.send(orders, b'{"n": 51, "x": "\\u0061' + email[1:].encode() + b'"}', Idempotency_Key=email)
    client.streams.flush(orders, typed=True)
    owner.grant(orders, stranger.name)
    stranger.sql(f"CREATE TABLE a.copy AS SELECT n, customer_email AS who, customer_name FROM {orders}")
    stranger.sql("CREATE TABLE a.second AS SELECT n, [{'to': who}] AS sent FROM a.copy")
    owner.sql(f"CREATE TABLE a.gone AS SELECT payload FROM {orders}__raw; DROP TABLE a.gone")
    stranger.sql(f"SELECT count(*) FROM {orders} WHERE customer_email = ? OR customer_name = '{name}'", [email])
    owner.sql(f"SELECT payload->>'$.votes.\"{email}\"' FROM {orders}__raw")
    client.tasks.create("cast", sql=f"CREATE TABLE a.n AS SELECT lower(customer_email)::INT FROM {orders}", retries=0)
    owner.call("POST", "/tasks/cast/runs", {})
    eventually(lambda: ann in json.dumps(owner.call("GET", "/tasks/cast/runs")))
    node.platform.recorder.run()
    owner.send(orders, [{"n": 52, "customer": {"email": email, "name": name * 200}}])

    before = " ".join(remains(node.data, ann))
    for place in ("inbox.", "control.", "/raw/", "/typed/", "/quarantine/", "/rows/", "system/queries"):
        assert place in before
    preview = client.erasures.preview(email)
    assert [(each.table, each.rows, each.mentions) for each in preview.tables] == [
        (orders, 26, 1),
        (f"{owner.tenant}.a.gone", 23, 1),
        ("a table that you may not see", None, None),
    ]

    receipt = client.erasures.erase(email)

    assert remains(node.data, ann, name) == []
    assert ann not in repr(receipt)
    assert [each.principal for each in receipt.recipients] == [stranger.name]
    assert owner.sql(f"SELECT count(*), count(customer_name), max(text) FROM {orders}") == [[23, 22, "Ask\n***."]]
    assert owner.column(f"SELECT votes_eve FROM {orders} WHERE n = 50") == [2]
    assert owner.column(f"SELECT payload FROM {orders}__quarantine") == ['{"bad']
    assert owner.column(f"SELECT n FROM {orders} AT (VERSION => 2) ORDER BY n") == [0, 1, 2]
    assert stranger.sql("SELECT count(who), (SELECT count(sent[1].to) FROM a.second) FROM a.copy") == [[22, 22]]
    assert "table.erased" in [each["kind"] for each in stranger.call("GET", "/notifications")["notifications"]]
    folder = folder_of(node, orders, "raw")
    assert [len(stock(folder, "_id", version)) for version in (0, 20)] == [1, 21]


def test_the_rows_that_stay_keep_every_type(owner, client, ann):
    owner.sql(
        "CREATE TABLE a.t AS SELECT who, 1.25::DECIMAL(30, 2) AS d, 1.5::DECIMAL(4, 1) AS e, uuid() AS u, now() AS z,"
        " TIMESTAMP '2020-01-01 01:02:03.456789' AS t, TIME '01:02' AS c, INTERVAL 3 DAY AS i, 'x'::BLOB AS b,"
        " '{\"a\": 1.10}'::JSON AS j, MAP {'k': [1]} AS m, {'s': DATE '2020-01-01'} AS s, 2::HUGEINT AS h"
        f" FROM unnest(['{ann}@example.org', 'bob']) AS people(who)"
    )
    before = owner.sql("FROM a.t WHERE who = 'bob'")
    client.erasures.erase(f"{ann}@example.org")
    assert owner.sql("FROM a.t") == owner.sql("FROM a.t AT (VERSION => 0)") == before


def test_short_values_match_in_their_own_field_alone(owner, client, orders):
    events = [{"customer_id": 42}, {"customer": {"ID": "42"}}, {"order": {"customerId": 42.0}}]
    others = [{"customer_id": 7, "order_id": 42}, {"id": 42, "customer_id": 420}, {"text": "customer 42"}]
    owner.send(orders, events + others)
    owner.sql(f"CREATE TABLE a.sums AS SELECT order_id AS o FROM {orders} WHERE order_id = 42")
    receipt = client.erasures.erase([{"customer_id": 42}, {"customer_id": 43}])
    assert [json.loads(each) for each in owner.column(f"SELECT payload FROM {orders}__raw ORDER BY _id")] == others
    assert receipt.not_found == [2]
    assert [each.place for each in receipt.not_traced] == [f"{owner.tenant}.a.sums"]
    for identifier in ({"value": 42}, {"field": "id", "value": 42}, {"field": "email", "value": " "}):
        with refused("invalid_request"):
            owner.call("POST", "/erasures", {"people": [{"identifiers": [identifier]}]})


def test_blanking_keeps_the_record_also_when_it_is_sent_again(node, owner, client, orders, ann):
    events = [
        {"id": n, "email": f"{ann if n == 1 else n}x@example.org", "phone": f"+44 20 7946 09{n:02}"} for n in range(30)
    ]
    owner.send(orders, events)
    owner.sql("CREATE TABLE a.bills (id INT, mail VARCHAR NOT NULL, p VARCHAR)")
    owner.sql(f"INSERT INTO a.bills SELECT id, email, phone FROM {orders}")
    client.erasures.erase(f"{ann}x@example.org", tables=[orders], blank=[orders])
    owner.send(orders, events[1:2])
    assert owner.sql(f"SELECT email, phone FROM {orders} WHERE id = 1") == [[None, None]] * 2
    assert owner.sql("SELECT mail, p, (SELECT count(p) FROM a.bills) FROM a.bills WHERE id = 1") == [["***", None, 29]]
    assert remains(node.data, ann) == []


def test_people_stay_out_until_that_is_lifted(node, owner, client, orders, ann, tmp_path):
    events = [{"email": f"{ann}@example.org"}, {"email": "bob@example.org"}, {"user": 7}]
    receipt = client.erasures.erase([f"{ann}@example.org", {"user": 7}])
    later = owner.stream("sales.later")
    (tmp_path / "events.ndjson").write_bytes(ndjson(events) + f'{{"email": "{ann}@example.org\n'.encode())
    for stream in (orders, later):
        client.load(stream, tmp_path / "events.ndjson")
        owner.send(stream, events[:1])
        owner.send(stream, events)
        assert owner.column(f"SELECT email FROM {stream}") == ["bob@example.org"] * 2
    assert remains(node.data, ann) == []
    assert client.erasures.list()[0].suppressed_events == {orders: 6, later: 6}

    assert client.erasures.lift(receipt.id, f"{ann}@EXAMPLE.org").suppressed_people == 1
    owner.send(later, events)
    assert owner.sql(f"SELECT count(*), count(email) FROM {later}") == [[4, 4]]


def test_others_lose_only_what_came_from_the_caller(owner, stranger, client, orders, ann):
    email = f"{ann}@example.org"
    owner.stream(orders, masks=[{"path": "email", "method": "hash", "unmasked_for": [owner.name]}])
    owner.send(orders, [{"email": email, "ref": 1}, {"email": "bob@example.org", "ref": 2}])
    owner.grant(orders, stranger.name)
    stranger.sql("CREATE TABLE a.own AS SELECT ? AS email, 1 AS ref", [email])
    stranger.sql(f"CREATE TABLE a.hashed AS SELECT email FROM {orders}")
    stranger.sql(f"CREATE TABLE a.mixed AS SELECT email FROM {orders} UNION ALL SELECT email FROM a.own")
    stranger.sql(f"CREATE TABLE a.added AS SELECT ref FROM {orders}; INSERT INTO a.added VALUES (9)")
    receipt = client.erasures.erase({"email": email, "ref": 9})
    counts = [stranger.column(f"SELECT count(*) FROM a.{name}")[0] for name in ("own", "hashed", "mixed", "added")]
    assert counts == [1, 1, 3, 3]
    assert stranger.tenant not in repr((receipt.tables, receipt.not_traced))
    assert "erasure.not_traced" in json.dumps(stranger.call("GET", "/notifications"))
    with refused("not_found"):
        stranger.call("GET", f"/erasures/{receipt.id}")
    asked = {"people": [{"identifiers": [{"value": "bob@example.org"}]}]}
    with refused("access_denied"):
        stranger.call("POST", "/erasures/preview", asked | {"tables": [orders]})
    assert stranger.call("POST", "/erasures/preview", asked)["not_found"] == [1]


def test_a_copy_with_the_identifier_masked_is_not_traced(owner, stranger, client, orders, ann):
    owner.stream(orders, masks=[{"path": "email", "unmasked_for": [owner.name]}])
    owner.send(orders, [{"email": f"{ann}@example.org", "total": 1}])
    owner.grant(orders, stranger.name)
    stranger.sql(f"CREATE TABLE a.copy AS SELECT email, total FROM {orders}")
    preview = client.erasures.preview(f"{ann}@example.org")
    assert [each.table for each in preview.tables] == [orders]
    assert [each.place for each in preview.not_traced] == ["a table that you may not see"]


def test_an_export_has_their_own_rows_as_the_caller_may_read_them(owner, client, orders, ann):
    email = f"{ann}@example.org"
    owner.stream(orders, masks=[{"path": "pin", "unmasked_for": []}])
    owner.send(orders, [{"email": email, "pin": "1234"}, {"email": "bob@example.org", "friend": email}])
    owner.sql(f"CREATE TABLE a.t AS SELECT email, friend FROM {orders}")
    owner.sql(f"CREATE VIEW a.v AS FROM a.t WHERE email = '{email}'")
    events, table = client.erasures.export({"email": email}).tables
    assert [json.loads(json.loads(each)["payload"]) for each in events.rows] == [{"email": email, "pin": "***"}]
    assert list(map(json.loads, table.rows)) == [{"email": email, "friend": None}]
    assert [each.place for each in client.erasures.preview(email).not_traced] == [
        f"the definition of {owner.tenant}.a.v"
    ]


def test_ingest_goes_on_with_nothing_lost_or_doubled(node, owner, client, orders, ann):
    stop, sent = threading.Event(), []

    def send():
        while not stop.is_set():
            owner.send(orders, [{"n": len(sent)}, {"email": f"{ann}@example.org"}])
            sent.append(len(sent))
            if len(sent) % 5 == 0:
                owner.flush(orders)
                node.platform.upkeep.compact(dataset, True, stop)

    dataset = dataset_of(node, orders, "raw")
    sender = threading.Thread(target=send)
    sender.start()
    try:
        eventually(lambda: len(sent) > 20)
        client.erasures.erase(f"{ann}@example.org")
    finally:
        stop.set()
        sender.join()
    assert owner.column(f"SELECT n FROM {orders} ORDER BY _id") == sent
    assert remains(node.data, ann) == []


@pytest.mark.slow
def test_it_waits_for_an_open_transaction_and_clears_what_that_writes(node, owner, client, orders, ann):
    owner.send(orders, [{"email": f"{ann}@example.org"}, {"email": "bob@example.org"}])
    with psycopg.connect(owner.dsn) as connection:
        connection.execute(f"CREATE TABLE a.late AS SELECT email FROM {orders}")
        erasure = client.erasures.erase(f"{ann}@example.org", wait=False)
        eventually(lambda: client.erasures.get(erasure.id).waiting_for == "an open transaction")
    client.erasures.wait(erasure.id)
    assert owner.column("FROM a.late") == ["bob@example.org"]
    assert remains(node.data, ann) == []


@pytest.mark.slow
def test_it_waits_for_a_query_that_reads_only_files(owner, client, ann):
    owner.sql(f"CREATE TABLE a.people AS SELECT '{ann}@example.org' AS email")
    endless = {"sql": "SELECT max(hash(email, n)) FROM a.people, range(1000000000000) t(n)"}
    threading.Thread(target=owner.http.post, args=["/v1/sql"], kwargs={"json": endless}, daemon=True).start()
    (query,) = eventually(client.queries.list)
    try:
        erasure = client.erasures.erase(f"{ann}@example.org", wait=False)
        eventually(lambda: client.erasures.get(erasure.id).waiting_for == "queries that began before it", 60)
    finally:
        client.queries.cancel(query.id)
    assert client.erasures.wait(erasure.id).waiting_for is None


def test_a_search_tells_nothing_of_what_a_sealed_mask_hides(node, owner, client, orders):
    officer = owner.new_user("officer")
    owner.send(orders, [{"email": "sealed@example.org"}])
    owner.stream(orders, masks=[{"path": "email", "unmasked_for": [officer.name]}])
    with node.platform.store.transaction() as tx:
        pass_to_owner(tx, catalog.where(tx.db, tables.c.name == orders)[0], seal=True)
    preview = client.erasures.preview("sealed@example.org")
    assert (preview.not_found, [each.place for each in preview.not_traced]) == ([1], [orders])


def test_a_field_may_be_named_by_its_kind(owner, client, orders):
    cards = ["4111111111111111", "5555555555554444", "4012888888881881", "378282246310005"]
    owner.send(orders, [{"paid_with_card_number": each} for each in cards])
    (kind,) = {each.kind for each in client.pii.rescan(orders)}
    assert [each.rows for each in client.erasures.preview({kind: cards[0]}).tables] == [1]


def test_values_that_are_nearly_theirs_stay(owner, client, orders):
    theirs = [{"ip": "::1"}, {"log": "10.2.3.4"}, {"code": "CUST-0042"}, {"name": "Ann Smith"}]
    others = [{"n": 1}, {"sizes": "10,2,3,4"}, {"code": "CUST-0042-B"}, {"name": "Jo-Ann Smith"}]
    owner.send(orders, [*theirs, *others, {"peer": "10.2.3.4:80", "file": "CUST-0042-scan"}])
    client.erasures.erase([{"ip": "::1"}, "10.2.3.4", {"code": "CUST-0042"}, {"name": "Ann Smith"}])
    left = [json.loads(each) for each in owner.column(f"SELECT payload FROM {orders}__raw ORDER BY _id")]
    assert left == [*others, {"peer": "***:80", "file": "***-scan"}]


def test_a_streams_next_owner_lifts_an_erasure_for_that_stream_alone(owner, client, orders, ann):
    heir, kept, event = owner.new_user("heir"), owner.stream("sales.kept"), {"email": f"{ann}@example.org"}
    owner.send(kept, [event])
    receipt = client.erasures.erase(event["email"])
    with Client(heir.url, heir.token) as theirs:
        assert theirs.erasures.list() == []
        owner.call("POST", f"/tables/{orders}/hand-over", {"to": "heir"})
        heir.call("POST", f"/tables/{orders}/accept")
        assert [(each.id, list(each.tables)) for each in theirs.erasures.list()] == [(receipt.id, [])]
        assert theirs.erasures.lift(receipt.id, event["email"]).suppressed_people == 0
    heir.send(orders, [event])
    owner.send(kept, [event])
    assert (heir.column(f"SELECT count(*) FROM {orders}"), owner.column(f"SELECT count(*) FROM {kept}")) == ([1], [0])


def test_events_are_screened_before_the_lock_and_again_if_the_screen_has_changed(node, owner, client, orders, ann):
    email, inbox = f"{ann}@example.org", node.platform.inbox
    receipt = client.erasures.erase(email)
    owner.send(orders, [{"email": email}])
    dataset = dataset_of(node, orders, "raw")
    append = Append(dataset, [json.dumps({"email": email}).encode()], 50, owner.name)
    inbox.screening.prepare([append])
    assert append.ahead[2] == 1
    client.erasures.erase("bob@example.org")
    client.erasures.lift(receipt.id)
    inbox.store(Submission([append]))
    assert owner.column(f"SELECT email FROM {orders}") == [email]


def test_a_planted_value_takes_no_row_that_another_typed(owner, stranger, client, orders):
    owner.stream(orders, masks=[{"path": "email", "unmasked_for": [owner.name, stranger.name]}])
    owner.send(orders, [{"email": "bob@example.org"}])
    owner.grant(orders, stranger.name)
    stranger.sql(f"CREATE TABLE a.t AS SELECT email FROM {orders}; INSERT INTO a.t VALUES ('typed@example.org')")
    stranger.sql("CREATE TABLE a.copy AS FROM a.t")
    owner.send(orders, [{"email": "typed@example.org"}])
    stranger.sql(f"CREATE TABLE a.pure (email VARCHAR); INSERT INTO a.pure SELECT email FROM {orders}")
    client.erasures.erase("typed@example.org")
    assert [len(stranger.column(f"FROM a.{name}")) for name in ("t", "copy", "pure")] == [2, 2, 1]
    assert "erasure.not_traced" in json.dumps(stranger.call("GET", "/notifications"))


def test_a_short_id_keeps_its_letter_case(owner, client, orders):
    owner.send(orders, [{"user_id": "aB3"}, {"user_id": "Ab3"}])
    client.erasures.erase({"user_id": "aB3"})
    assert owner.column(f"SELECT user_id FROM {orders}") == ["Ab3"]


def test_nothing_brings_a_person_back(node, owner, client, ann):
    email, other = f"{ann}@example.org", "bob@example.org"
    options = {"latest": {"key": ["id"]}, "dedup": {"by": "content"}, "cluster_by": ["n"]}
    stream = owner.stream("s.people", schema={"required": ["n"]}, **options)
    events = [{"id": at % 2, "email": [email, other][at % 2], "n": 9 - at} for at in range(6)]
    owner.send(stream, [*events, *events, {"id": 0, "email": email}])
    owner.call("POST", f"/streams/{stream}/flush?typed=true")
    owner.sql(f"CREATE TABLE s.kept CLUSTER BY (n) AS SELECT email, n FROM {stream}")
    owner.sql("DELETE FROM s.kept")
    owner.send(gone := owner.stream("s.gone"), events)
    client.streams.delete(gone)

    client.erasures.erase({"email": email})

    client.tables.restore("s.kept", version=0)
    client.streams.restore(gone)
    owner.stream(stream, schema=None)
    client.quarantine.replay(stream)
    for table, rows in [(stream, 3), (f"{stream}__latest", 1), ("s.kept", 3), (gone, 3)]:
        assert owner.column(f"SELECT email FROM {table}") == [other] * rows
    assert remains(node.data, ann) == []


def test_a_key_that_names_a_person_leaves_the_record_of_scans(node, owner, stranger, client, orders, ann):
    owner.send(orders, [{"id": 1, f"{ann}@example.org": 1}, {"id": 2}])
    owner.grant(orders, stranger.name)
    client.erasures.erase(f"{ann}@example.org")
    assert remains(node.data, ann) == []
    assert 2 in stranger.column(f"SELECT id FROM {orders}")
