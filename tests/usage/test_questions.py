"""A known workload across three tenants: what each one learns of it, and what not."""

import pytest

from fondaco import Client
from fondaco.usage.datasets import SCHEMAS
from tests.harness import refused


@pytest.fixture
def third(node):
    return node.operator.new_tenant()


@pytest.fixture
def analyst(owner, stranger, third, events):
    """Of the stranger's tenant."""
    analyst = stranger.new_user("analyst")
    owner.grant(events, analyst.name, onward=True)
    analyst.sql("CREATE TABLE secret_plans AS SELECT 1 AS secret_key; CREATE TABLE open AS SELECT 1 AS secret_key")
    analyst.grant("public.open", owner.name)
    analyst.sql(f"CREATE VIEW secret_view AS SELECT id, total FROM {events}")
    analyst.grant("public.secret_view", third.name)
    for table in ("secret_plans", "open"):
        analyst.sql(f"SELECT total FROM {events} JOIN {table} ON id = secret_key WHERE status <> 'needle' -- needle")
    analyst.sql(f"SELECT payload->>'$.customer.country', payload->'absent' FROM {events}__raw WHERE _id > ?", [7654321])
    third.sql(f"SELECT total FROM {stranger.tenant}.public.secret_view")
    return analyst


def everything(user):
    return str([user.sql(f"FROM system.{table}") for table in SCHEMAS])


def test_an_owner_learns_who_read_what_and_no_name_that_is_not_theirs_to_know(owner, stranger, third, events, analyst):
    usage = Client(owner.url, owner.token).usage
    assert [(each.principal, each.queries, each.joined_with, each.hidden_joins) for each in usage.readers(events)] == [
        (analyst.name, 3, [f"{stranger.tenant}.public.open"], 1),
        (third.name, 1, [], 0),
    ]
    assert [(each.table, each.tenant, each.principals, each.queries) for each in usage.shares()] == [
        (events, stranger.tenant, 1, 3),
        (events, third.tenant, 1, 1),
    ]
    assert {(each.column, ".".join(each.path)): each.queries for each in usage.columns(events)} == {
        ("id", "id"): 2,
        ("status", "status"): 2,
        ("total", "total"): 3,
        ("customer_country", "customer.country"): 1,
        ("customer_email", "customer.email"): 0,
        (None, "absent"): 1,
    }
    assert sum(day.queries for day in usage.performance(events)) == 4
    assert not usage.readers(events, days=1e-9)
    seen = everything(owner)
    assert not [word for word in ("secret", "needle", "7654321") if word in seen]


def test_literals_are_for_their_author_alone(stranger, analyst):
    with refused("invalid_sql"):
        analyst.sql('FROM open WHERE secret_key = "needle"')
    assert "needle" in everything(analyst)
    assert "7654321" in everything(analyst)
    overseen = everything(stranger)
    assert "WHERE status <> ?" in overseen
    assert "needle" not in overseen
    assert "7654321" not in overseen
    assert analyst.name not in everything(stranger.new_user("colleague"))


def test_a_views_reader_does_not_learn_what_it_is_made_of(owner, third, analyst):
    seen = everything(third)
    assert "secret_view" in seen
    assert owner.tenant not in seen


def test_the_questions_are_for_owners_and_co_managers(owner, stranger, events, analyst):
    for question in ("readers", "columns", "performance"):
        with refused("access_denied"):
            analyst.call("GET", f"/usage/tables/{events}/{question}")
        with refused("table_not_found"):
            stranger.call("GET", f"/usage/tables/{events}/{question}")
    owner.grant(events, (manager := owner.new_user("manager")).name, "manage")
    assert len(manager.call("GET", f"/usage/tables/{events}/readers")["readers"]) == 2
    owner.grant(events, manager.name)
    assert len(manager.call("GET", f"/usage/tables/{events}/columns")["columns"]) == 6
    with refused("table_not_found"):
        stranger.sql(f"FROM {owner.tenant}.system.queries")


def test_use_stays_with_a_table_through_a_rebuild_a_rename_and_a_hand_over(owner):
    heir = owner.new_user("heir")
    owner.sql("""CREATE TABLE t AS SELECT 1 AS a, 2 AS b, '{}'::JSON AS j""")
    owner.grant("public.t", (manager := owner.new_user("manager")).name, "manage")
    owner.sql("SELECT a FROM t; DESCRIBE t; EXPLAIN FROM t")
    with refused("invalid_sql"):
        owner.sql("SELECT *, typo FROM t")
    owner.sql("CREATE TABLE next AS SELECT 1 AS a, 2 AS b, '{}'::JSON AS j; DROP TABLE t; ALTER TABLE next RENAME TO t")
    owner.sql("SELECT a, j->'x' FROM t")

    def counts(user, name):
        return [
            (each["path"], each["queries"]) for each in user.call("GET", f"/usage/tables/{name}/columns")["columns"]
        ]

    assert counts(owner, "public.t") == counts(manager, "public.t")
    assert counts(owner, "public.t") == [(["a"], 2), (["b"], 0), (["j"], 1), (["j", "x"], 1)]
    owner.sql("ALTER TABLE t RENAME TO renamed")
    Client(owner.url, owner.token).access.hand_over("public.renamed", heir.name)
    Client(heir.url, heir.token).access.accept("public.renamed")
    assert counts(heir, "public.renamed")[0] == (["a"], 1)


def test_shared_use_follows_a_hand_over_and_shows_to_co_managers_alone(owner, stranger):
    heir, manager = owner.new_user("heir"), owner.new_user("manager")
    for name, times in [("often", 3), ("seldom", 1)]:
        owner.sql(f"CREATE TABLE {name} AS SELECT 1 AS a")
        owner.grant(f"public.{name}", stranger.name)
        for _ in range(times):
            stranger.sql(f"FROM {owner.tenant}.public.{name}")
    owner.grant("public.seldom", manager.name, "manage")
    owner.grant("public.often", manager.name)

    def shares(user, **options):
        return [
            (each.table.split(".")[2], each.queries) for each in Client(user.url, user.token).usage.shares(**options)
        ]

    assert (shares(owner), shares(owner, limit=1)) == ([("often", 3), ("seldom", 1)], [("often", 3)])
    assert (shares(manager), shares(stranger), shares(heir)) == ([("seldom", 1)], [], [])
    Client(owner.url, owner.token).access.hand_over("public.often", heir.name)
    Client(heir.url, heir.token).access.accept("public.often")
    assert shares(heir) == [("often", 3)]
