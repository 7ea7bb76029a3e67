"""Changes by SQL, against what consumers have read."""

from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from fondaco import Client
from fondaco.client import ProblemError
from tests.harness import Refused, refused

ORDERS = "SELECT 1 AS id, 9.50 AS total, 'IT' AS country, 2 AS margin"


@pytest.fixture
def shared(owner, stranger):
    """The stranger has read `id`, and filtered by `total`."""
    owner.sql(f"CREATE TABLE m.orders AS {ORDERS}")
    owner.grant("m.orders", stranger.name)
    assert stranger.column(f"SELECT id FROM {owner.tenant}.m.orders WHERE total > 1") == [1]
    return f"{owner.tenant}.m.orders"


def test_what_is_read_is_kept_and_the_rest_is_free(owner, stranger, shared):
    with refused("invalid_sql"):
        stranger.sql(f"SELECT mispelt FROM {shared}")
    for change in (
        "ALTER TABLE m.orders DROP COLUMN id",
        "ALTER TABLE m.orders RENAME COLUMN total TO amount",
        "ALTER TABLE m.orders ALTER id TYPE VARCHAR",
        "ALTER TABLE m.orders ALTER id TYPE DOUBLE",
        "CREATE OR REPLACE TABLE m.orders AS SELECT 1 AS id",
        "ALTER TABLE m.orders RENAME TO other",
        "DROP TABLE m.orders",
        "DROP SCHEMA m CASCADE",
    ):
        with refused(f"breaking_change.*{stranger.name}.*versions supersede") as caught:
            owner.sql(change)
        assert stranger.sql(f"SELECT id, total FROM {shared}") == [[1, 9.5]], change
    assert caught.value.problem["breaks"] == [
        {"table": shared, "reason": "the whole table would be gone", "consumers": [stranger.name]}
    ]
    owner.call("POST", "/groups", {"name": "team"})
    owner.sql("ALTER TABLE m.orders OWNER TO team")
    with psycopg.connect(owner.dsn) as connection:
        connection.execute("DROP TABLE m.orders")
        with pytest.raises(psycopg.errors.DependentObjectsStillExist, match=stranger.name):
            connection.commit()

    owner.sql("ALTER TABLE m.orders DROP COLUMN margin, ADD COLUMN note VARCHAR, ALTER id TYPE BIGINT")
    owner.sql("ALTER TABLE m.orders DROP COLUMN total; ALTER TABLE m.orders ADD COLUMN total DECIMAL(18, 2)")
    stranger.sql(f"FROM {shared}")
    for change in ("ALTER TABLE m.orders DROP COLUMN note", "RESTORE TABLE m.orders TO VERSION AS OF 0"):
        with refused("breaking_change.*column note would be gone"):
            owner.sql(change)


def test_masks_and_revocation_pass_and_colleagues_hold_nothing_up(owner, stranger, shared):
    owner.grant("m.orders", (ann := owner.new_user("ann")).name)
    ann.sql("FROM m.orders")
    Client(owner.url, owner.token).masks.set("m.orders", "id")
    assert stranger.column(f"SELECT id FROM {shared}") != [1]
    owner.sql(f'REVOKE SELECT ON m.orders FROM "{stranger.name}"; DROP TABLE m.orders')


def test_a_swap_leaves_no_gap(owner, stranger, shared):
    """The statements are dbt's."""
    with psycopg.connect(owner.dsn, application_name="dbt") as dbt:

        def build(query):
            for statement in (
                f"CREATE TABLE m.orders__dbt_tmp AS {query}",
                "ALTER TABLE m.orders RENAME TO orders__dbt_backup",
                "ALTER TABLE m.orders__dbt_tmp RENAME TO orders",
                "COMMIT",
                "DROP TABLE IF EXISTS m.orders__dbt_backup CASCADE",
                "COMMIT",
            ):
                dbt.execute(statement)
                assert stranger.column(f"SELECT id FROM {shared}") == [1]

        build(ORDERS)
        with pytest.raises(psycopg.errors.DependentObjectsStillExist, match="column total would be gone"):
            build("SELECT 1 AS id")


def test_a_first_read_during_a_transaction_stops_its_commit(owner, stranger, shared):
    with psycopg.connect(owner.dsn) as connection:
        connection.execute("ALTER TABLE m.orders DROP COLUMN margin")
        assert stranger.column(f"SELECT margin FROM {shared}") == [2]
        with pytest.raises(psycopg.errors.DependentObjectsStillExist):
            connection.commit()


def test_a_first_read_that_a_commit_overtakes_is_not_answered(node, owner, stranger, shared, monkeypatch):
    reads, waiting = node.platform.services.market.gate.reads, ["ALTER TABLE m.orders DROP COLUMN margin"]

    def overtaken(*arguments):
        if waiting:
            owner.sql(waiting.pop())
        return record(*arguments)

    record = reads._record
    monkeypatch.setattr(reads, "_record", overtaken)
    with refused("invalid_sql.*margin"):
        stranger.sql(f"SELECT margin FROM {shared}")


def test_a_change_beneath_shared_views(owner, stranger):
    owner.sql(f"CREATE TABLE m.base AS {ORDERS}; CREATE VIEW m.mid AS SELECT id, total, country FROM m.base")
    owner.sql("CREATE VIEW pub.top AS SELECT id + 1 AS n, country FROM m.mid")
    owner.grant("pub.*", stranger.name)
    assert stranger.column(query := f"SELECT n FROM {owner.tenant}.pub.top") == [2]
    for change, reason in (
        ("ALTER TABLE m.base DROP COLUMN total", "no longer fit"),
        ("DROP VIEW m.mid", "no longer fit"),
        ("ALTER TABLE m.base ALTER id TYPE DOUBLE", "n would no longer be INTEGER"),
        ("CREATE OR REPLACE VIEW pub.top AS SELECT country FROM m.mid", "n would be gone"),
    ):
        with refused(f"breaking_change.*pub.top.*{reason}.*{stranger.name}"):
            owner.sql(change)
    owner.call("POST", "/groups", {"name": "team"})
    with refused("breaking_change.*no longer fit"):
        owner.sql("ALTER VIEW pub.top OWNER TO team")
    with refused("breaking_change.*new owner"):
        owner.sql("; ".join(f"ALTER TABLE {each} OWNER TO team" for each in ("m.base", "m.mid", "pub.top")))
    owner.sql("ALTER TABLE m.base DROP COLUMN margin")
    owner.sql("""ALTER TABLE m.base RENAME id TO key; ALTER TABLE m.base DROP COLUMN total;
        CREATE OR REPLACE VIEW m.mid AS SELECT key AS id, country FROM m.base""")
    assert stranger.column(query) == [2]


def test_a_consumers_view_counts_and_stays_unnamed(node, owner, stranger, shared):
    third = node.operator.new_tenant()
    owner.grant("m.orders", stranger.name, onward=True)
    stranger.sql(f"CREATE VIEW secret.plans AS SELECT id, margin FROM {shared}")
    stranger.grant("secret.plans", third.name)
    third.sql(f"SELECT id FROM {stranger.tenant}.secret.plans")
    with refused(
        f"breaking_change.*margin would be gone, which breaks {stranger.name}.*hidden|hidden.*margin"
    ) as caught:
        owner.sql("ALTER TABLE m.orders DROP COLUMN margin")
    assert [each for each in ("secret", "plans", third.tenant) if each in str(caught.value.problem)] == []
    owner.sql(f'REVOKE SELECT ON m.orders FROM "{stranger.name}"; DROP TABLE m.orders')


def test_a_row_filter_needs_its_column_and_a_group_names_its_reader(owner, stranger):
    owner.sql(f"CREATE TABLE m.orders AS {ORDERS}")
    stranger.call("POST", "/groups", {"name": "team"})
    owner.grant("m.orders", f"{stranger.tenant}/team", row_filter="country = 'IT'", columns=["id"])
    stranger.sql(f"FROM {owner.tenant}.m.orders")
    with refused(f"breaking_change.*row filter needs the column country.*{stranger.name}"):
        owner.sql("ALTER TABLE m.orders DROP COLUMN country")
    owner.sql("ALTER TABLE m.orders DROP COLUMN total")


@pytest.mark.slow
def test_a_new_version_is_served_beside_the_old_until_its_sunset(start_node):
    node = start_node()
    owner, stranger = node.operator.new_tenant(), node.operator.new_tenant()
    seller, buyer, schema = Client(owner.url, owner.token), Client(stranger.url, stranger.token), f"{owner.tenant}.m"
    rows = "FROM (VALUES (1, 'IT', 'eve@example.com', 5), (2, 'FR', 'bo@example.com', 6))"
    owner.sql(f"CREATE TABLE m.v1 AS {rows} t(id, country, contact, margin); CREATE TABLE m.old AS SELECT 1 a, 2 b")
    owner.sql(f"CREATE TABLE m.v2 AS {rows} t(key, country, reach, margin)")
    seller.masks.set("m.v1", "contact", method="null")
    asset = {"table": "m.v1", "columns": ["id", "contact"], "row_filter": "country = 'IT'"}
    product = seller.products.publish("orders", assets={"orders": asset}, approval={"tenants": ["*"]})
    deal = stranger.call("POST", "/agreements", {"product": product.name, "purpose": "Plans", "duration_hours": 9000})
    assert stranger.sql(f"FROM {schema}.v1") == [[1, None]]
    owner.grant("m.old", stranger.name)
    stranger.sql(f"FROM {schema}.old")

    renamed = {"id": "key", "contact": "reach"}
    for wrong, words in (
        ({"renamed": {"id": "key"}}, "'contact' is masked"),
        ({"renamed": renamed | {"country": None}}, "row filter needs"),
        ({"renamed": renamed, "sunset_at": datetime.now(UTC) + timedelta(days=29)}, "cannot be before"),
    ):
        with pytest.raises(ProblemError, match=words):
            seller.gate.supersede("m.v1", "m.v2", **wrong)
    with pytest.raises(ProblemError, match="may not change"):
        buyer.gate.supersede(f"{schema}.v1", f"{schema}.v2")
    made = seller.gate.supersede("m.v1", "m.v2", renamed=renamed)
    assert buyer.gate.versions() == [made]
    assert stranger.sql(f"SELECT key, reach FROM {schema}.v2") == stranger.sql(f"FROM {schema}.v2") == [[1, None]]
    assert stranger.sql(f"FROM {schema}.v1") == [[1, None]]
    listed = buyer.products.get(product.name)
    assert (listed.version, listed.assets[0].table) == ("2.0", f"{schema}.v2")
    assert "table.superseded" in str(stranger.call("GET", "/notifications"))
    with refused("breaking_change"):
        owner.sql("DROP TABLE m.v1")

    later = seller.gate.supersede("m.v1", "m.v2", made.sunset_at + timedelta(days=10))
    assert later.sunset_at - made.announced_at == timedelta(days=40)
    node.clock.advance(days=41)
    node.platform.services.market.gate.successions.end_due()
    with refused("table_not_found"):
        stranger.sql(f"FROM {schema}.v1")
    owner.sql("DROP TABLE m.v1")
    assert stranger.sql(f"FROM {schema}.v2") == [[1, None]]
    seller.agreements.revoke(deal["id"])
    with pytest.raises(Refused, match="table_not_found"):
        stranger.sql(f"FROM {schema}.v2")


@pytest.mark.slow
def test_a_read_outlasts_a_restart_and_lapses_when_it_is_not_repeated(start_node):
    node = start_node(identity={"token_days": 365})
    stranger = node.operator.new_tenant()
    node.operator.sql("CREATE TABLE m.t AS SELECT 1 AS a, 2 AS b, 3 AS c")
    node.operator.grant("m.t", stranger.name)
    stranger.sql("SELECT a, b FROM main.m.t")
    node.clock.advance(days=60)
    stranger.sql("SELECT a FROM main.m.t")
    node.stop()
    node.clock.advance(days=60)
    owner = start_node(node.clock, identity={"token_days": 365}).operator
    owner.sql("ALTER TABLE m.t DROP COLUMN b")
    with refused("breaking_change"):
        owner.sql("ALTER TABLE m.t DROP COLUMN a")


def test_a_share_follows_its_table_and_a_download_counts_as_a_read(seller, owner, stranger):
    owner.sql(f"CREATE TABLE m.v1 AS {ORDERS}; CREATE TABLE m.v2 AS SELECT 1 AS id")
    seller.shares.put("partners", ["m.v1"], recipients=[stranger.name])
    profile = Client(stranger.url, stranger.token).shares.profile().profile
    address = f"{profile['endpoint'].rstrip('/')}/shares/{owner.tenant}-partners/schemas/m/tables/v1/query"
    stranger.http.post(
        address, json={}, headers={"Authorization": f"Bearer {profile['bearerToken']}"}
    ).raise_for_status()
    with refused(f"breaking_change.*{stranger.name}"):
        owner.sql("ALTER TABLE m.v1 DROP COLUMN margin")
    seller.gate.supersede("m.v1", "m.v2")
    assert len(seller.shares.put("partners", description="Changed").tables) == 2
    assert stranger.sql(f"FROM {owner.tenant}.m.v2") == [[1]]
    seller.shares.delete("partners")
    with refused("table_not_found"):
        stranger.sql(f"FROM {owner.tenant}.m.v2")


def test_a_grant_does_not_pass_to_a_column_that_takes_its_name(seller, owner, stranger):
    owner.sql(f"CREATE TABLE m.v1 AS {ORDERS}; CREATE TABLE m.v2 AS SELECT id, margin AS total FROM m.v1")
    owner.grant("m.v1", stranger.name, columns=["id", "total"])
    for renamed in ({"margin": "total"}, {"margin": "total", "total": None}):
        with pytest.raises(ProblemError, match="takes its name"):
            seller.gate.supersede("m.v1", "m.v2", renamed=renamed)


def test_a_successor_that_is_gone_can_be_replaced(seller, owner, stranger, shared):
    owner.sql("CREATE TABLE m.wrong AS SELECT 1 AS id; CREATE TABLE m.better AS SELECT 2 AS id")
    seller.gate.supersede("m.orders", "m.wrong")
    with pytest.raises(ProblemError, match="already"):
        seller.gate.supersede("m.orders", "m.better")
    owner.sql("DROP TABLE m.wrong")
    seller.gate.supersede("m.orders", "m.better")
    assert stranger.sql(f"FROM {owner.tenant}.m.better") == [[2]]
