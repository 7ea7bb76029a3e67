"""Findings, the masks that they bring, and the owner's decisions."""

import threading

import pytest

from fondaco import Client
from tests.harness import MovableClock, eventually, refused

EMAILS = ["ann@example.org", "bob@example.net"]
PEOPLE = (
    f"SELECT 2001 AS year_code, 'SC-321' AS case_code, 1 AS email_verified, unnest({EMAILS}) AS contact, 'ok' AS notes"
)


def client(user):
    return Client(user.url, user.token)


def states(findings):
    return {each.path: each.state for each in findings}


def told(user):
    return [each.text for each in client(user).notifications.list() if each.kind == "findings.opened"]


@pytest.fixture
def pii(owner):
    return client(owner).pii


@pytest.fixture
def analyst(owner):
    """A colleague who may read all of the schema."""
    analyst = owner.new_user("analyst")
    owner.sql(f"CREATE TABLE people AS {PEOPLE}")
    owner.grant("public.*", analyst.name)
    return analyst


def test_an_open_finding_is_masked_for_all_but_the_owner_who_is_told_once(owner, analyst, pii):
    (finding,) = pii.rescan("public.people")
    assert (finding.path, finding.kind, finding.state) == ("contact", "email", "open")
    assert finding.rule and finding.version and 0.5 < finding.confidence <= 1
    assert analyst.column("SELECT contact FROM people") == ["***", "***"]
    assert owner.column("SELECT contact FROM people") == EMAILS
    pii.rescan("public.people")
    assert len(told(owner)) == 1
    assert "example" not in str([finding, told(owner), owner.sql("FROM system.audit")])
    assert client(owner).masks.list("public.people") == []
    for verb in ("scan", "confirm", "reject"):
        with refused("access_denied"):
            analyst.call("POST", f"/pii/tables/public.people/{verb}", {})
    assert client(analyst).pii.findings() == client(analyst).pii.inventory() == []


def test_a_rejection_holds_and_a_later_scan_still_finds_what_is_new(owner, analyst, pii):
    pii.rescan("public.people")
    assert pii.reject("public.people", "CONTACT")[0].decided_by == owner.name
    owner.sql("UPDATE people SET notes = contact || ''")
    assert states(pii.rescan("public.people")) == {"contact": "rejected", "notes": "open"}
    assert analyst.sql("SELECT contact, notes FROM people LIMIT 1") == [[EMAILS[0], "***"]]
    assert owner.column("SELECT details->>'path' FROM system.audit WHERE action = 'finding.rejected'") == ["contact"]


@pytest.mark.parametrize(
    ("change", "table", "column"),
    [
        (f"CREATE TABLE b AS {PEOPLE}; DROP TABLE people; ALTER TABLE b RENAME TO people", "people", "contact"),
        ("ALTER TABLE people RENAME TO persons", "persons", "contact"),
        ("ALTER TABLE people RENAME COLUMN contact TO reach", "people", "reach"),
        ("CREATE TABLE copied AS SELECT contact AS c FROM people", "copied", "c"),
    ],
    ids=["rebuild", "rename", "column", "copy"],
)
@pytest.mark.parametrize("is_rejected", [True, False])
def test_findings_and_decisions_last(owner, analyst, pii, change, table, column, is_rejected):
    pii.rescan("public.people")
    if is_rejected:
        pii.reject("public.people")
    owner.sql(change)
    seen = EMAILS if is_rejected else ["***", "***"]
    assert analyst.column(f"SELECT {column} FROM {table}") == seen
    undecided = "inherited" if table == "copied" else "open"
    assert states(pii.rescan(f"public.{table}")) == {column: "rejected" if is_rejected else undecided}
    assert analyst.column(f"SELECT {column} FROM {table}") == seen
    assert len(told(owner)) == 1


def test_findings_outlast_a_rebuild_whose_sample_lacks_them(owner, analyst, pii):
    pii.rescan("public.people")
    pii.confirm("public.people", "case_code", kind="case_number")
    before = pii.findings()
    owner.sql("DROP TABLE people; CREATE TABLE people (contact TEXT, case_code TEXT)")
    assert pii.rescan("public.people") == before
    owner.sql(f"INSERT INTO people (contact) SELECT unnest({EMAILS})")
    assert analyst.column("SELECT contact FROM people") == ["***", "***"]


def test_a_rejection_holds_at_once_for_a_table_that_was_scanned_before_it_took_the_name(owner, analyst, pii):
    pii.rescan("public.people")
    pii.reject("public.people")
    owner.sql(f"CREATE TABLE building AS {PEOPLE}")
    pii.rescan("public.building")
    owner.sql("BEGIN; ALTER TABLE people RENAME TO backup; ALTER TABLE building RENAME TO people; COMMIT")
    assert analyst.column("SELECT contact FROM people") == EMAILS


def test_a_kind_that_the_owner_chose_outlasts_a_rebuild(owner, analyst, pii):
    pii.rescan("public.people")
    confirmed = pii.confirm("public.people", "contact", kind="login")
    owner.sql(f"DROP TABLE people; CREATE TABLE people AS {PEOPLE}")
    assert pii.rescan("public.people") == confirmed


def test_a_confirmed_finding_is_a_mask_that_follows_lineage(owner, analyst, pii):
    support = owner.new_user("support")
    owner.grant("public.*", support.name)
    owner.sql("CREATE TABLE copied AS FROM people; CREATE VIEW loud AS SELECT upper(contact) AS c FROM copied")
    pii.rescan("public.people")
    assert states(pii.confirm("public.people", method="generalise", unmasked_for=["support"])) == {
        "contact": "confirmed"
    }
    assert [(each.path, each.method) for each in client(owner).masks.list("public.people")] == [
        ("contact", "generalise")
    ]
    assert analyst.column("SELECT contact FROM copied") == ["***@example.org", "***@example.net"]
    assert analyst.column("FROM loud") == ["***", "***"]
    assert support.column("SELECT contact FROM copied") == owner.column("SELECT contact FROM people") == EMAILS
    assert [
        (each.table.split(".")[2], each.path, each.state, each.clear_for, each.masked_for) for each in pii.inventory()
    ] == [
        (table, path, state, [owner.name, support.name], [analyst.name])
        for table, path, state in [
            ("copied", "contact", "inherited"),
            ("loud", "c", "inherited"),
            ("people", "contact", "confirmed"),
        ]
    ]
    assert pii.inventory(kind="iban") == []


def test_the_owners_own_mask_prevails_and_lifting_it_uncovers_no_finding(owner, orders, pii):
    analyst = owner.new_user("analyst")
    owner.grant(orders, analyst.name)
    owner.send(orders, [{"customer": {"email": each}} for each in EMAILS])
    pii.rescan(orders)
    owner.stream(orders, masks=[{"path": "customer_email", "unmasked_for": [analyst.name]}])
    assert analyst.column(f"SELECT customer_email FROM {orders}") == EMAILS
    owner.stream(orders, masks=[])
    assert "example" not in str([analyst.sql(f"FROM {orders}"), analyst.sql(f"FROM {orders}__raw")])
    pii.reject(orders, "customer_email")
    assert analyst.column(f"SELECT customer_email FROM {orders}") == EMAILS


def test_an_owner_can_add_what_was_missed(analyst, pii, owner):
    for body, error in [
        ({"paths": ["case_code"]}, "has no finding"),
        ({"paths": ["typo"], "kind": "x"}, "has no field"),
    ]:
        with refused(error):
            owner.call("POST", "/pii/tables/public.people/confirm", body)
    assert pii.confirm("public.people", "case_code", kind="case_number")[0].rule == "owner"
    assert analyst.column("SELECT DISTINCT case_code FROM people") == ["***"]
    assert states(pii.findings(state="confirmed")) == {"case_code": "confirmed"}


def test_a_new_owner_sees_what_a_finding_masks_and_the_old_one_does_not(owner, analyst, pii):
    pii.rescan("public.people")
    client(owner).access.hand_over("public.people", analyst.name)
    client(analyst).access.accept("public.people")
    analyst.grant("public.people", owner.name)
    assert analyst.column("SELECT contact FROM people") == EMAILS
    assert owner.column("SELECT contact FROM people") == ["***", "***"]


def test_the_sample_reaches_old_new_and_rare_values_and_nested_paths(owner, pii):
    mail = "'user' || range || '@example.org'"
    owner.sql(f"""CREATE TABLE t AS SELECT range AS id,
        CASE WHEN range < 150000 THEN {mail} ELSE 'gone' END AS old,
        CASE WHEN range > 550000 THEN {mail} ELSE 'soon' END AS new,
        CASE WHEN range BETWEEN 300100 AND 300110 THEN {mail} END AS rare, {{'to': [{mail}], 'n': 1}} AS nested,
        json_object('from', {mail})::JSON AS doc, 'infinity'::DATE AS odd FROM range(700000)""")
    assert set(states(pii.rescan("public.t"))) == {"old", "new", "rare", "nested.to", "doc.from"}


def test_scans_come_with_a_new_field_and_on_schedule(start_node):
    owner = start_node(clock := MovableClock(), privacy={"poll_seconds": 0.1}, streams={"flush_seconds": 0.1}).operator
    stream, pii = owner.stream("s.orders"), client(owner).pii
    owner.send(stream, [{"email": EMAILS[0], "notes": "ok"}])
    assert states(eventually(pii.findings)) == {"email": "open"}
    owner.send(stream, [{"items": [{"gift_for": each}]} for each in EMAILS])
    owner.sql(f"FROM {stream}")
    eventually(lambda: "items.gift_for" in states(pii.findings()))
    owner.send(stream, [{"notes": each} for each in EMAILS * 5])
    clock.advance(days=1)
    eventually(lambda: "notes" in states(pii.findings()))


def test_the_routine_opens_a_table_only_after_its_rows_or_the_rules_have_changed(start_node, monkeypatch):
    node = start_node(clock := MovableClock())
    owner, scans, opened = node.operator, node.platform.scans, []
    subject = scans._subject
    monkeypatch.setattr(scans, "_subject", lambda table: opened.append(table.name) or subject(table))

    def routine():
        opened.clear()
        clock.advance(days=2)
        scans.run(threading.Event())
        return opened

    owner.sql("CREATE TABLE t AS SELECT 'ok' AS notes, 'B-' || (123456 + range) AS x FROM range(9)")
    assert routine() == ["main.public.t"]
    assert routine() == []
    owner.sql(f"INSERT INTO t SELECT unnest({EMAILS * 9}), NULL")
    assert routine() == ["main.public.t"]
    client(owner).pii.add_rules('name = "a"\nversion = "1"\n[[rules]]\nid = "b"\nkind = "b"\npattern = "B-[0-9]{6}"\n')
    assert routine() == ["main.public.t"]
    assert set(states(client(owner).pii.findings())) == {"notes", "x"}


def test_a_tenant_adds_versioned_rules_of_its_own(owner, stranger, pii):
    rules = 'name = "acme"\nversion = "3"\n[[rules]]\nid = "badge"\nkind = "badge"\npattern = "B-[0-9]{6}"\n'
    for user in (owner, stranger):
        user.sql("CREATE TABLE t AS SELECT 'B-' || (123456 + range) AS x FROM range(9)")
    assert pii.rescan("public.t") == []
    pii.add_rules(rules)
    assert [(each.kind, each.rule, each.version) for each in pii.rescan("public.t")] == [("badge", "acme/badge", "3")]
    assert client(stranger).pii.rescan("public.t") == client(stranger).pii.rules() == []
    for user, text, code in [
        (owner, rules.replace("B-", "C-"), "conflict"),
        (owner, rules.replace("B-", "(?=B)"), "invalid_request"),
        (owner.new_user("analyst"), rules, "access_denied"),
    ]:
        with refused(code):
            user.call("POST", "/pii/rules", {"text": text})
    pii.delete_rules("acme")
    assert (pii.rules(), len(pii.findings())) == ([], 1)
