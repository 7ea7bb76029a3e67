"""Grants on a schema, on columns, with a row filter, and with an end."""

import json
from datetime import timedelta

import pytest

from tests.harness import refused

EVENTS = [
    {
        "id": 1,
        "region": "north",
        "total": 5,
        "customer": {"city": "Oslo", "name": "a"},
        "items": [{"sku": "x", "n": 1}],
    },
    {
        "id": 2,
        "region": "south",
        "total": 50,
        "customer": {"city": "Rome", "name": "b"},
        "items": [{"sku": "y", "n": 2}],
    },
    {"id": 3, "region": None, "total": 500},
]


@pytest.fixture
def stream(owner):
    name = owner.stream(latest={"key": ["id"]})
    owner.send(name, EVENTS)
    return name


def ids(user, table):
    return user.column(f"SELECT _id FROM {table} ORDER BY _id")


def test_a_filter_selects_the_same_events_in_every_table(owner, stranger, stream):
    owner.grant(stream, stranger.name, row_filter="region <> 'south' -- not null either")
    owner.send(stream, [{"id": 2, "region": "north", "items": [{}]}, {"id": 1, "region": "south"}])
    for suffix in ("", "__raw", "__items"):
        assert ids(stranger, stream + suffix) == [1, 4]
    assert ids(stranger, f"{stream}__latest") == [4]
    assert stranger.sql(f"SELECT count(*) FROM {stream}") == [[2]]
    with refused("quarantine"):
        stranger.sql(f"FROM {stream}__quarantine")


def test_one_filter_serves_many_tenants_and_groups(node, owner, stranger):
    stream, other = owner.stream(), node.operator.new_tenant()
    group = other.call("POST", "/groups", {"name": "buyers"})["name"]
    for reader in (stranger, other):
        owner.grant(stream, reader.name, row_filter="tenant = _tenant OR list_contains(_groups, team)")
    owner.send(stream, [{"tenant": stranger.tenant, "team": "x"}, {"tenant": other.tenant}, {"team": group}])
    assert (ids(stranger, stream), ids(other, f"{stream}__raw")) == ([1], [2, 3])


@pytest.mark.parametrize(
    "row_filter",
    [
        "false) OR (true",
        "true; SELECT 1",
        "true AS x",
        "id IN (SELECT 1)",
        "current_setting('threads') > 0",
        "random() > 0.5",
        "count(*) > 0",
        "id = ?",
        "total",
        "regoin = 'north'",
        "/* true",
    ],
)
def test_a_filter_is_one_guarded_expression_that_binds(owner, stranger, stream, row_filter):
    with refused("sql_not_allowed|invalid_sql"):
        owner.grant(stream, stranger.name, row_filter=row_filter)
    assert owner.call("GET", "/grants")["grants"] == []


def test_a_filter_follows_a_rename_survives_widening_and_denies_once_it_means_something_else(owner, stranger, stream):
    owner.grant(stream, stranger.name, row_filter="region NOT LIKE 'south%' AND total < 100")
    owner.stream(overrides=[{"path": "region", "name": "area"}, {"path": "customer.city", "name": "region"}])
    owner.send(stream, [{"region": 7, "total": 0.5}])
    assert ids(stranger, stream) == [1, 4]
    owner.send(stream, [{"region": "north", "total": "n/a"}])
    for suffix in ("", "__raw"):
        with refused("no longer fits"):
            ids(stranger, stream + suffix)


def test_a_filter_that_fails_on_a_row_or_cannot_bind_selects_nothing(owner, stranger, orders):
    for row_filter in ("code::INT = 1", "len(n) > 0"):
        owner.grant(orders, stranger.name, row_filter=row_filter)
    owner.send(orders, [{"code": "1", "n": 1}, {"code": "hidden", "n": 1}])
    assert ids(stranger, orders) == [1]


def test_a_column_grant_hides_the_rest_everywhere(owner, stranger, stream):
    owner.grant(stream, stranger.name, columns=["id", "customer_city", "items[].sku"])
    assert [row[2:] for row in stranger.sql(f"FROM {stream} WHERE id = 1")] == [[1, "Oslo"]]
    assert stranger.sql(f"FROM {stream}__items WHERE _id = 1") == [[1, 0, "x"]]
    payload = json.loads(stranger.column(f"SELECT payload FROM {stream}__raw WHERE _id = 1")[0])
    assert payload == {"id": 1, "customer": {"city": "Oslo"}, "items": [{"sku": "x"}]}
    for sql in (f"SELECT id FROM {stream} WHERE total > 9", f"SELECT _sender FROM {stream}__raw"):
        with refused("invalid_sql"):
            stranger.sql(sql)
    described = [stranger.call("GET", f"/streams/{stream}/{route}") for route in ("fields", "models?target=lookml")]
    described.append(stranger.sql("FROM information_schema.columns"))
    assert all("customer_city" in str(each) and "region" not in str(each) for each in described)
    owner.send(stream, [{"tags": [1]}])
    with refused("table_not_found"):
        stranger.sql(f"FROM {stream}__tags")


def test_a_query_uses_only_the_grants_that_cover_all_it_reads(owner, stranger, stream):
    owner.grant(stream, stranger.name, columns=["id", "total"], row_filter="region = 'north'")
    owner.grant(stream, stranger.name, columns=["id", "items"], row_filter="region = 'south'")
    assert stranger.column(f"SELECT id FROM {stream} ORDER BY id") == [1, 2]
    assert stranger.sql(f"SELECT id, total FROM {stream}") == [[1, 5]]
    assert stranger.sql(f"SELECT id FROM {stream} WHERE total > 9") == []
    assert ids(stranger, f"{stream}__items") == [2]
    for sql in (f"FROM {stream}__raw", f"SELECT total, sku FROM {stream} JOIN {stream}__items USING (_id)"):
        with refused("None of your grants"):
            stranger.sql(sql)
    owner.grant(stream, stranger.name, row_filter="id = 3")
    assert [row[0] for row in stranger.sql(f"FROM {stream}")] == [3]


def test_a_schema_grant_covers_the_owners_future_tables_only(owner, stranger, stream):
    grant = owner.grant("sales.*", stranger.name)
    later, elsewhere = owner.stream("sales.later"), owner.stream("sales2.orders")
    colleagues = owner.new_user("colleague").stream("sales.private")
    assert [each["name"] for each in stranger.call("GET", "/streams")["streams"]] == [later, stream]
    assert ids(stranger, later) == []
    for table in (elsewhere, colleagues):
        with refused("table_not_found"):
            ids(stranger, table)
    with refused("table_not_found"):
        stranger.grant(f"{owner.tenant}.sales.*", stranger.name)
    owner.call("DELETE", f"/grants/{grant['id']}")
    with refused("table_not_found"):
        ids(stranger, stream)


def test_a_grant_ends_by_itself(start_node):
    node = start_node()
    user, reader, stream = node.operator, node.operator.new_account("reader"), node.operator.stream()
    for privilege in ("select", "write"):
        user.grant(stream, reader.name, privilege, expires_at=(node.clock.now() + timedelta(hours=1)).isoformat())
    reader.send(stream, [{}])
    assert ids(reader, stream) == [1]
    node.clock.advance(minutes=61)
    for attempt in (lambda: ids(reader, stream), lambda: reader.send(stream, [{}])):
        with refused("table_not_found"):
            attempt()


def test_a_co_manager_grants_but_cannot_unmask(owner, stranger, stream):
    manager = owner.new_user("manager")
    owner.stream(masks=[{"path": "customer.name"}])
    appointed = owner.grant("sales.*", manager.name, "manage")
    grant = manager.grant(stream, stranger.name, row_filter="region = 'north'")
    assert stranger.column(f"SELECT customer_name FROM {stream}") == ["***"]
    for attempt in (
        lambda: manager.stream(masks=[]),
        lambda: manager.grant(stream, stranger.name, "manage"),
        lambda: manager.grant(stream, manager.name, row_filter="customer_name = 'a'"),
        lambda: manager.grant("sales.*", manager.name, row_filter="customer_name = 'a'"),
        lambda: manager.call("DELETE", f"/grants/{appointed['id']}"),
    ):
        with refused("access_denied"):
            attempt()
    manager.call("DELETE", f"/grants/{grant['id']}")
    with refused("table_not_found"):
        ids(stranger, stream)


def test_an_owner_learns_who_sees_a_column_and_what_they_would_see(owner, stranger, stream):
    group = stranger.call("POST", "/groups", {"name": "support"})["name"]
    owner.stream(masks=[{"path": "customer.name", "method": "hash", "unmasked_for": [group]}])
    owner.grant(stream, group, row_filter="region = 'south'")
    owner.grant(stream, owner.new_account("narrow").name, columns=["id"])
    readers = owner.call("GET", f"/tables/{stream}/readers?column=customer_name")["readers"]
    assert [(each["principal"], each["sees"], each["row_filter"]) for each in readers] == [
        (owner.name, "hash", None),
        (stranger.name, "clear", "region = 'south'"),
    ]
    assert group in readers[1]["why"]
    ((number, name),) = owner.sql(f"SELECT id, customer_name FROM {stream}", as_principal=stranger.name)
    assert (number, len(name)) == (2, 32)
    with refused("access_denied"):
        stranger.sql(f"FROM {stream}", as_principal=owner.name)
    changes = "SELECT details->>'to' FROM system.audit WHERE action = 'grant.created' ORDER BY position"
    assert (owner.column(changes)[0], stranger.sql(changes)) == (group, [])


def test_a_co_managers_filter_ends_when_its_column_is_masked(owner, stream):
    manager = owner.new_user("manager")
    owner.grant(stream, manager.name, "manage")
    manager.grant(stream, manager.name, row_filter="customer_name = 'a'")
    assert ids(manager, stream) == [1]
    owner.stream(masks=[{"path": "customer.name"}])
    with refused("no longer fits"):
        ids(manager, stream)
    assert "customer_name" not in str(owner.call("GET", "/audit"))


def test_a_group_that_the_reader_makes_later_opens_no_rows(owner, stranger, orders):
    owner.grant("sales.*", stranger.name, row_filter="list_contains(_groups, team) AND _ingested_at > current_date - 7")
    theirs, ours = (user.call("POST", "/groups", {"name": "team"})["name"] for user in (stranger, owner))
    owner.call("PUT", f"/groups/{ours}/members/{stranger.name}")
    owner.send(orders, [{"team": theirs}, {"team": ours}])
    assert ids(stranger, orders) == [2]


def test_hidden_events_and_columns_leave_no_trace_in_duplicates_or_descriptions(owner, stranger):
    stream = owner.stream(dedup={"by": ["id"]}, schema={"properties": {"hidden": {}}})
    owner.send(stream, [{"id": 1, "buyer": "x"}, {"id": 1, "buyer": "y"}, {"id": 1, "buyer": "y"}])
    owner.grant(stream, stranger.name, columns=["buyer"], row_filter="buyer = 'y'")
    assert ids(stranger, stream) == [2]
    assert "hidden" not in str(stranger.call("GET", f"/streams/{stream}"))
