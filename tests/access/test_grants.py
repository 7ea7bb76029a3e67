import pytest

from tests.harness import Refused, refused


def test_a_table_is_closed_to_administrators_and_the_operator(node, owner):
    analyst = owner.new_user("analyst")
    stream = analyst.stream()
    for outsider in (owner, node.operator):
        with refused("table_not_found"):
            outsider.sql(f"FROM {stream}__raw")
        with refused("table_not_found"):
            outsider.grant(stream, outsider.name)


def test_select_and_write_are_separate_and_cross_tenants(owner, stranger, orders):
    writer = owner.new_account("writer")
    owner.grant(orders, writer.name, "write")
    owner.grant(orders, stranger.name, "select")
    writer.send(orders, [{"n": 1}])
    assert stranger.sql(f"SELECT payload, _sender FROM {orders}__raw") == [['{"n": 1}', writer.name]]
    with refused("access_denied"):
        writer.sql(f"FROM {orders}__raw")
    with refused("access_denied"):
        stranger.send(orders, [{}])
    with refused("access_denied"):
        stranger.grant(orders, writer.name)
    with refused("access_denied"):
        stranger.stream(orders, description="mine now")


def test_a_revoked_grant_stops_the_next_request(owner, stranger, orders):
    grants = [owner.grant(orders, stranger.name, privilege) for privilege in ("select", "write")]
    stranger.send(orders, [{}])
    with refused("not_found"):
        stranger.call("DELETE", f"/grants/{grants[0]['id']}")
    for grant in grants:
        owner.call("DELETE", f"/grants/{grant['id']}")
    with refused("table_not_found"):
        stranger.send(orders, [{}])
    with refused("table_not_found"):
        stranger.sql(f"FROM {orders}__raw")


def test_a_group_carries_grants_and_ownership(owner, stranger):
    group = owner.call("POST", "/groups", {"name": "sales"})["name"]
    stream = owner.stream(owner=group)
    owner.call("PUT", f"/groups/{group}/members/{stranger.name}")
    stranger.send(stream, [{}])
    assert stranger.stream(stream, description="ours") == stream
    owner.call("DELETE", f"/groups/{group}/members/{stranger.name}")
    with refused("table_not_found"):
        stranger.send(stream, [{}])
    with refused("access_denied"):
        stranger.stream(owner=group)


def test_a_grant_stays_on_the_name_but_only_for_its_owner(owner, stranger, orders):
    owner.grant(orders, stranger.name)
    owner.call("DELETE", f"/streams/{orders}")
    owner.stream(orders)
    assert stranger.call("GET", f"/streams/{orders}")["rights"] == ["select"]
    owner.call("DELETE", f"/streams/{orders}")
    owner.new_user("other").stream(orders)
    with refused("table_not_found"):
        stranger.sql(f"FROM {orders}__raw")


@pytest.mark.parametrize(
    "attempt",
    [
        lambda user, name: user.sql(f"FROM {name}"),
        lambda user, name: user.sql(f"DESCRIBE {name}__raw"),
        lambda user, name: user.sql(f"SELECT nope FROM {name}__quarantine AT (VERSION => 9)"),
        lambda user, name: user.send(name, b"not json"),
        lambda user, name: user.stream(name),
        lambda user, name: user.grant(name, "nobody"),
        lambda user, name: user.flush(name),
        lambda user, name: user.call("GET", f"/streams/{name}/fields"),
        lambda user, name: user.call("POST", f"/streams/{name}/retract", {"where": "true"}),
        lambda user, name: user.call("GET", f"/streams/{name}"),
        lambda user, name: user.call("DELETE", f"/streams/{name}"),
        lambda user, name: user.call("GET", f"/streams/{name}/history"),
        lambda user, name: user.call("POST", f"/streams/{name}/quarantine/replay"),
    ],
)
def test_a_forbidden_table_looks_like_a_missing_one(owner, stranger, orders, attempt):
    answers = []
    for name in (orders, orders.replace("orders", "absent")):
        with pytest.raises(Refused) as refusal:
            attempt(stranger, name)
        answers.append(refusal.value.response.text.replace(name, "NAME"))
    assert answers[0] == answers[1]
    assert "table_not_found" in answers[0]


def test_a_term_that_is_not_understood_is_refused_not_ignored(owner, stranger, orders):
    with refused("only_on_sundays: no such field"):
        owner.grant(orders, stranger.name, only_on_sundays=True)
    with refused("principal_not_found"):
        owner.grant(orders, "elsewhere/nobody")
    assert owner.call("GET", "/grants")["grants"] == []
