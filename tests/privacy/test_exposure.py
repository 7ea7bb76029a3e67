"""No other tenant reads a field before it has been scanned."""

import pytest

from fondaco import Client
from tests.harness import refused

EMAIL = "ann@example.org"


def found(user):
    return [(each.table.split(".")[2], each.path) for each in Client(user.url, user.token).pii.findings()]


def by_rest(owner, stranger):
    owner.grant("public.t", stranger.name)


def by_sql(owner, stranger):
    owner.sql(f'GRANT SELECT ON t TO "{stranger.name}"')


def by_schema(owner, stranger):
    owner.grant("public.*", stranger.name)


def by_manifest(owner, stranger):
    Client(owner.url, owner.token).manifests.apply({"grants": [{"table": "public.t", "to": stranger.name}]})


def by_membership(owner, stranger):
    groups = Client(owner.url, owner.token).groups
    groups.create("partners")
    owner.grant("public.t", "partners")
    assert found(owner) == []
    groups.add_member("partners", stranger.name)


def by_view(owner, stranger):
    owner.sql("CREATE VIEW v AS FROM t")
    owner.grant("public.v", stranger.name)
    return "v"


@pytest.mark.parametrize("expose", [by_rest, by_sql, by_schema, by_manifest, by_membership, by_view])
def test_the_first_exposure_returns_once_scanned(owner, stranger, expose):
    owner.sql(f"CREATE TABLE t AS SELECT 7 AS amount, '{EMAIL}' AS contact")
    name = expose(owner, stranger) or "t"
    assert found(owner) == [("t", "contact")]
    assert stranger.sql(f"FROM {owner.tenant}.public.{name}") == [[7, "***"]]


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE t ADD COLUMN x TEXT; UPDATE t SET x = $mail",
        "INSERT INTO t (amount, spare) VALUES (1, $mail)",
        "UPDATE t SET status = $mail",
        "DELETE FROM t; INSERT INTO t (amount, status) SELECT 7, $mail FROM range(2000)",
        "CREATE OR REPLACE TABLE t AS SELECT 7 AS amount, $mail AS status",
        "DROP TABLE t; CREATE TABLE t AS SELECT 7 AS amount, $mail AS status",
    ],
)
def test_what_a_shared_table_gains_is_scanned_before_it_is_read(owner, stranger, change):
    owner.sql("CREATE TABLE t AS SELECT 7 AS amount, 'new' AS status, NULL::TEXT AS spare FROM range(2000)")
    owner.grant("public.t", stranger.name)
    owner.sql(change, {"mail": EMAIL})
    rows = stranger.sql(f"SELECT DISTINCT * FROM {owner.tenant}.public.t ORDER BY amount DESC")
    assert EMAIL not in str(rows)
    assert rows[0][0] == 7


@pytest.mark.parametrize(
    "change", ["UPDATE t SET contact = NULL", "CREATE OR REPLACE TABLE t AS SELECT 1 amount, 'x' contact"]
)
def test_an_earlier_version_is_scanned_too(owner, stranger, change):
    owner.sql(f"CREATE TABLE t AS SELECT 7 AS amount, '{EMAIL}' AS Contact")
    owner.sql(change)
    owner.grant("public.t", stranger.name)
    assert stranger.sql(f"FROM {owner.tenant}.public.t AT (VERSION => 0)") == [[7, "***"]]


def test_a_streams_new_field_is_scanned_before_it_is_read_in_any_of_its_tables(owner, stranger, orders):
    owner.grant(orders, stranger.name)
    owner.send(orders, [{"amount": 7}] * 2000)
    assert stranger.column(f"SELECT DISTINCT amount FROM {orders}") == [7]
    for field, table in [("a", "__raw"), ("b", "")]:
        owner.send(orders, [{field: {"contact": EMAIL, "size": "large"}}])
        seen = str(stranger.sql(f"FROM {orders}{table} ORDER BY _id DESC LIMIT 1"))
        assert EMAIL not in seen
        assert "large" in seen


def test_while_a_scan_fails_what_is_new_is_masked_for_other_tenants_alone(start_node, monkeypatch):
    node = start_node()
    owner, stranger, colleague = node.operator, node.operator.new_tenant(), node.operator.new_user("colleague")
    owner.send(stream := owner.stream("s.events"), [{"old": "shown"}])
    owner.sql("CREATE TABLE s.t AS SELECT 'shown' AS old; CREATE VIEW s.v AS SELECT payload FROM s.events__raw")
    for reader in (stranger, colleague):
        owner.grant("s.*", reader.name)
    monkeypatch.setattr(node.platform.scans.workers, "map", lambda *_: 1 / 0)
    owner.send(stream, [{"old": "shown", "new": "unscanned"}])
    owner.sql("ALTER TABLE s.t ADD COLUMN new TEXT DEFAULT 'unscanned'")
    for table in ("events", "events__raw", "t", "v"):
        seen = str(stranger.sql(f"FROM main.s.{table}"))
        assert ("shown" in seen, "unscanned" in seen) == (True, False)
        assert "unscanned" in str(colleague.sql(f"FROM s.{table}"))
    monkeypatch.undo()
    assert "unscanned" in str(stranger.sql("FROM main.s.events"))


def test_a_declared_field_is_scanned_once_it_has_values(owner, stranger):
    stream = owner.stream("s.events", schema={"properties": {"n": {"type": "integer"}, "notes": {"type": "string"}}})
    owner.send(stream, [{"n": 1}] * 2000)
    owner.grant(stream, stranger.name)
    owner.send(stream, [{"notes": EMAIL}])
    assert EMAIL not in str(stranger.sql(f"SELECT DISTINCT notes FROM {stream}"))


def test_what_cannot_be_scanned_stays_in_the_tenant(owner, stranger, orders):
    owner.send(orders, b'{"n": 1}\n{broken ' + EMAIL.encode() + b"\n")
    owner.grant(orders, stranger.name)
    with refused("access_denied"):
        stranger.sql(f"FROM {orders}__quarantine")
    answer = stranger.call("POST", "/sql", {"sql": f"SELECT _key, _headers FROM {orders}__raw"})
    assert all(column["masked"] for column in answer["columns"])
