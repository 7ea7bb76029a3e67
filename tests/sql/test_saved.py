import secrets

import pytest
from sqlalchemy import select

from fondaco import Client
from fondaco.sql import saved
from fondaco.sql.schema import saved_queries
from tests.harness import refused
from tests.privacy.remains import remains


def save(user, name, sql="SELECT 1", **more):
    return user.call("PUT", f"/saved-queries/{name}", {"sql": sql, **more})


def names(user):
    return [each["name"] for each in user.call("GET", "/saved-queries")["queries"]]


def test_not_even_an_administrator_learns_of_a_saved_query(owner):
    analyst = owner.new_user("analyst")
    save(analyst, "Secret plan")
    assert (names(analyst), names(owner)) == (["Secret plan"], [])
    for method in ("GET", "DELETE"):
        with refused("not_found"):
            owner.call(method, "/saved-queries/Secret plan")
    save(owner, "Secret plan", "SELECT 2")
    assert analyst.call("GET", "/saved-queries/Secret plan")["sql"] == "SELECT 1"
    assert "Secret" not in str(owner.call("GET", "/audit"))


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("x" * 101, {}),
        ("%20a", {}),
        ("a%1Bb", {}),
        ("a", {"sql": ""}),
        ("a", {"sql": "x" * 50_001}),
        ("a", {"chart": {"kind": "pie", "x": "a", "y": ["b"]}}),
        ("a", {"chart": {"x": "a", "y": ["b", "c"], "series": "d"}}),
    ],
)
def test_bad_input_is_refused(owner, name, body):
    with refused("invalid_"):
        save(owner, name, **body)


def test_at_the_limit_one_can_still_be_replaced(owner, monkeypatch):
    monkeypatch.setattr(saved, "MOST_SAVED", 2)
    save(owner, "a"), save(owner, "b")
    with refused("Delete one first"):
        save(owner, "c")
    assert save(owner, "b", "SELECT 2")["sql"] == "SELECT 2"


def test_they_go_with_their_author(node, owner):
    marker = secrets.token_hex(8)
    save(owner.new_user("analyst"), marker), save(owner, marker, "SELECT 'kept'")
    Client(owner.url, owner.token).users.deactivate("analyst")
    with node.platform.store.read() as db:
        assert list(db.scalars(select(saved_queries.c.sql).filter_by(name=marker))) == ["SELECT 'kept'"]


def test_erasure_reaches_them(node, owner):
    marker, analyst = f"ann{secrets.token_hex(5)}", owner.new_user("analyst")
    email = f"{marker}@example.org"
    owner.sql(f"CREATE TABLE crm.people AS SELECT 42 AS customer_id, '{email}' AS email")
    save(analyst, "One", f"FROM crm.people WHERE email = '{email}'"), save(analyst, f"Orders of {email}")
    save(owner, "By id", "FROM crm.people WHERE customer_id = 42")

    receipt = Client(owner.url, owner.token).erasures.erase({"email": email, "customer_id": 42})

    assert remains(node.data, marker) == []
    assert names(analyst) == ["One"]
    assert analyst.call("GET", "/saved-queries/One")["sql"] == "FROM crm.people WHERE email = '***'"
    assert "your saved query By id" in [each.place for each in receipt.not_traced]


def test_max_rows_cuts_a_result_in_order_and_never_a_write(owner):
    assert owner.sql("FROM range(1000000000000)", max_rows=2) == [[0], [1]]
    script = "CREATE TABLE many AS FROM range(500000); SELECT range, count(*) OVER () FROM many ORDER BY 1 DESC"
    assert owner.sql(script, max_rows=2) == [[499_999, 500_000], [499_998, 500_000]]
