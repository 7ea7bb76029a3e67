import pickle
import re
import secrets
import tempfile
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import httpx
import pytest

from fondaco import Client
from fondaco.client import AccessDenied, Conflict, InvalidInput, InvalidRequest, NotFound, SqlWarning, Unauthenticated
from fondaco.client.connection import decode
from fondaco.client.nouns.tenants import Tenant
from tests.harness import eventually

ENDLESS = "SELECT max(hash(range)) FROM range(1000000000000)"


def use_people(admin):
    tenant = admin.whoami().tenant
    token = Client(admin.url).users.accept(admin.users.invite("reader").invitation)
    assert token.token not in repr(token)
    reader = Client(admin.url, token.token)
    with pytest.raises(AccessDenied):
        reader.users.invite("another")
    assert admin.users.set_admin(f"{tenant}/reader").admin
    assert not admin.users.set_admin("reader", False).admin

    admin.groups.create("analysts")
    admin.groups.add_member("analysts", "reader")
    assert f"{tenant}/analysts" in reader.whoami().groups
    assert f"{tenant}/analysts" in [group.name for group in admin.groups.list()]
    admin.groups.remove_member(f"{tenant}/analysts", "reader")
    assert [member.name for member in admin.groups.describe("analysts").members] == [f"{tenant}/admin"]

    admin.users.deactivate("reader")
    assert [user.name for user in admin.users.list() if user.deactivated_at] == [f"{tenant}/reader"]
    with pytest.raises(Unauthenticated):
        reader.whoami()


def use_accounts_and_grants(admin):
    account = admin.service_accounts.create("loader", days=1)
    loader = Client(admin.url, account.token)
    admin.streams.create("sales.shared")
    grant = admin.grants.create("sales.shared", account.principal, "write")
    assert loader.send("sales.shared", {"id": 1}).accepted == 1
    assert admin.grants.list(table="sales.shared") == [grant]
    admin.grants.revoke(grant.id)
    with pytest.raises(NotFound):
        loader.send("sales.shared", {"id": 2})

    spare = admin.tokens.create(principal=account.principal, description="spare")
    admin.tokens.revoke(spare.id)
    assert admin.sessions.link().url.startswith(f"{admin.url}/sign-in/link/")
    admin.sessions.end_all()
    assert admin.audit.list(actor=admin.whoami().name, subject=account.principal)[0].action == "token.revoked"
    assert [token.id for token in admin.tokens.list(principal=account.principal) if token.revoked_at] == [spare.id]
    admin.service_accounts.deactivate(account.principal)
    assert admin.service_accounts.list()[0].deactivated_at

    newest, before = admin.audit.list(limit=2)
    assert admin.audit.list(limit=1, before=newest.position) == [before]


def use_streams(admin):
    admin.streams.create("sales.orders", schema={"required": ["id"]})
    admin.send("sales.orders", [{"id": 1}, {"n": 2}, {"n": 3}])
    first, second = admin.quarantine.list("sales.orders")
    assert admin.quarantine.list("sales.orders", after=first.id, code=first.code) == [second]
    assert admin.quarantine.replay("sales.orders", fixes={first.id: {"id": Decimal("2.10")}}).replayed == 1
    assert admin.quarantine.discard("sales.orders", ids=[second.id]).discarded == 1
    admin.streams.flush("sales.orders")
    assert admin.streams.history("sales.orders")

    dropped = admin.streams.delete("sales.orders")
    assert admin.streams.dropped() == [dropped]
    admin.streams.restore("sales.orders", id=dropped.id, to="sales.back")
    assert admin.streams.describe("sales.back").statistics.events == 2
    assert admin.sql("SELECT payload FROM sales.back__raw ORDER BY _id").rows == [('{"id":1}',), ('{"id":2.10}',)]
    assert [stream.name.split(".")[2] for stream in admin.streams.list(page_size=1)] == ["back", "shared"]


def use_typed_tables(admin):
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / "prices.csv").write_text("sku;price\na;1,50\nb;2,25\n")
        assert admin.load("typed.prices", file, create=True).accepted == 2
    streams = admin.streams
    streams.change("typed.prices", overrides=[{"path": "sku", "name": "code"}], latest={"key": ["sku"]})
    streams.flush("typed.prices", typed=True)
    assert [(each.column, each.type) for each in streams.fields("typed.prices").fields][1] == ("price", "DECIMAL(18,2)")
    assert streams.field_history("typed.prices")[0].changes
    assert "price" in str(streams.models("typed.prices", "lookml", nulls="fill"))
    assert streams.retract("typed.prices", where="price > 2", confirm=True).events == 1
    assert admin.sql("SELECT code FROM typed.prices__latest").rows == [("a",)]


def use_masks_and_ownership(admin):
    leaver, heir = (
        Client(admin.url, admin.users.accept(admin.users.invite(n).invitation).token) for n in ("leaver", "heir")
    )
    admin.streams.create("people.staff", masks=[{"path": "pay"}])
    admin.send("people.staff", {"name": "a", "pay": 1234})
    assert admin.masks.set("people.staff", "pay", "generalise", step=1000)[0].step == 1000
    admin.grants.create("people.staff", "heir", columns=["pay"], row_filter="name = 'a'")
    result = admin.sql("SELECT _id, pay FROM people.staff", as_principal="heir")
    assert (result.rows, [column.masked for column in result.columns]) == ([(1, 1000)], [False, True])
    assert [each.sees for each in admin.access.readers("people.staff", "pay")] == ["generalise"] * 2
    admin.masks.lift("people.staff", "pay")
    assert admin.masks.list("people.staff") == []

    admin.access.hand_over("people.staff", "leaver")
    leaver.access.decline("people.staff")
    assert [admin.access.hand_over("people.staff", "leaver")] == leaver.access.offers()
    leaver.access.accept("people.staff")
    admin.users.deactivate("leaver")
    (lost,) = admin.access.ownerless()
    assert admin.access.recover(lost.table, "heir").owner == heir.whoami().name
    admin.service_accounts.hand_over(admin.service_accounts.create("robot").principal, "analysts")
    assert admin.service_accounts.list()[-1].manager.endswith("/analysts")


def use_tables(admin):
    assert admin.tables.write("marts.people", {"id": [1], "email": ["a@example.org"]}).rows == 1
    admin.masks.set("marts.people", "email")
    with pytest.warns(SqlWarning, match="email"):
        assert admin.sql("CREATE TABLE marts.copy AS FROM marts.people").written_rows == 1
    assert [table.name.partition(".")[2] for table in admin.tables.list(page_size=1)] == ["marts.copy", "marts.people"]
    assert [column.mask for column in admin.tables.describe("marts.copy").columns] == [None, "redact"]
    assert admin.tables.release("marts.copy", "email").released
    assert [edge.released for edge in admin.tables.lineage("marts.copy")] == [False, True]
    assert not admin.tables.withdraw_release("marts.copy", "email").released
    admin.sql("TRUNCATE marts.copy")
    assert admin.tables.restore("marts.copy", version=0).rows == 1
    assert [each.operation for each in admin.tables.history("marts.copy")] == ["restore", "truncate", "create"]
    admin.sql("DROP TABLE marts.copy")
    assert admin.tables.restore("marts.copy").version == 2


def use_usage(admin):
    admin.sql("CREATE TABLE watched AS SELECT 1 AS a; FROM watched")
    assert [each.queries for each in admin.usage.readers("public.watched")] == [1]
    assert [each.queries for each in admin.usage.columns("public.watched")] == [1]
    assert [each.failures for each in admin.usage.performance("public.watched")] == [0]
    assert not admin.usage.shares()
    assert admin.usage.storage()


def use_warehouses(admin):
    admin.warehouses.create("small", threads=1, timeout_seconds=60)
    assert admin.warehouses.change("small", concurrency=1).timeout_seconds == 60
    with ThreadPoolExecutor(1) as background:
        running = background.submit(admin.sql, ENDLESS, warehouse="small")
        (query,) = eventually(admin.queries.list)
        admin.queries.cancel(query.id)
        assert query.warehouse == "small"
        assert isinstance(running.exception(), Conflict)
    admin.warehouses.delete("small")
    assert "small" not in [warehouse.name for warehouse in admin.warehouses.list()]


def use_saved_queries(admin):
    saved = admin.queries.save("One, two?", "SELECT 1 AS a, 2 AS b", chart={"x": "a", "y": ["b"]})
    assert admin.queries.save(saved.name, saved.sql, chart=saved.chart).chart.kind == "bar"
    assert admin.queries.show("One, two?").sql == saved.sql
    admin.queries.delete(saved.name)
    assert not admin.queries.saved()


def test_every_operation_of_the_api_works_through_the_sdk(node, relay):
    operator = Client(relay.url, node.operator.token)
    name = f"t{secrets.token_hex(4)}"
    admin = Client(relay.url, operator.tenants.create(name).token)
    assert name in [tenant.name for tenant in operator.tenants.list()]
    assert operator.server.health().status == "ok"
    assert "# TYPE" in operator.server.metrics()
    assert [each.state for each in operator.nodes.list()] == ["serving"]
    assert [each.nodes for each in operator.nodes.load()] == [1, 1, 1]
    for use in (
        use_people,
        use_accounts_and_grants,
        use_streams,
        use_typed_tables,
        use_masks_and_ownership,
        use_tables,
        use_usage,
        use_warehouses,
        use_saved_queries,
    ):
        use(admin)

    called = {f"{request.method} {request.path}" for request in relay.seen}
    paths = httpx.get(f"{node.url}/openapi.json", trust_env=False, timeout=60).json()["paths"]
    # These need servers of their own, and go through the SDK in their own tests.
    apart = {"notifications", "single sign-on", "kafka", "folders", "hooks", "manifests", "tasks"}
    apart |= {"costs", "lineage", "openlineage", "advice", "erasure", "personal data", "products", "agreements"}
    apart |= {"backups", "gate", "contracts", "assets", "stability", "discovery", "shares", "spark"}
    operations = [
        f"{method.upper()} {path}"
        for path, methods in paths.items()
        for method, operation in methods.items()
        if not apart & set(operation["tags"])
    ]
    patterns = {operation: re.compile(re.sub(r"\{\w+\}", "[^/]+", operation)) for operation in operations}
    assert len(operations) > 30
    assert [operation for operation in operations if not any(map(patterns[operation].fullmatch, called))] == []


def test_omitted_settings_stay_and_none_clears(client):
    client.streams.create("sales.orders", retention_days=30, schema={"type": "object"})
    changed = client.streams.change("sales.orders", retention_days=None)
    assert (changed.retention_days, changed.schema) == (None, {"type": "object"})


def test_an_empty_selection_touches_no_quarantined_event(client):
    client.streams.create("sales.orders", schema={"required": ["id"]})
    client.send("sales.orders", {})
    client.streams.change("sales.orders", schema=None)
    assert client.quarantine.replay("sales.orders", fixes={}).replayed == 0
    assert client.quarantine.discard("sales.orders", ids=[]).discarded == 0
    assert client.quarantine.replay("sales.orders").replayed == 1


def test_a_problem_becomes_an_error_that_keeps_its_code_between_processes(client):
    with pytest.raises(InvalidRequest) as raised:
        client.sql("SELEC 1")
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.code, copy.status, str(copy)) == ("invalid_sql", 400, str(raised.value))


@pytest.mark.parametrize("name", ["", "..", "sales.orders/history"])
def test_a_name_cannot_reach_another_route(client, name):
    with pytest.raises(InvalidInput):
        client.streams.describe(name)


def test_another_tenants_user_is_not_taken_for_a_namesake(client, stranger):
    with pytest.raises(InvalidInput, match="not in your tenant"):
        client.users.deactivate(stranger.name)


def test_answers_may_gain_fields():
    assert decode(b'{"name": "a", "created_at": "2026-01-01T00:00:00Z", "new": [1]}', Tenant).name == "a"
