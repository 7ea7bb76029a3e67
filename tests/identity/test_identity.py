import pytest

from tests import shapes
from tests.harness import User, refused


def test_only_the_operator_makes_tenants(node, owner):
    assert owner.call("GET", "/me")["admin"]
    with refused("access_denied"):
        owner.new_tenant()
    with refused("name_taken"):
        node.operator.call("POST", "/tenants", {"name": owner.tenant.upper()})
    with refused("invalid_name"):
        node.operator.call("POST", "/tenants", {"name": "a.b"})
    assert [tenant["name"] for tenant in owner.call("GET", "/tenants")["tenants"]] == [owner.tenant]


@pytest.mark.embedded
def test_a_tenant_leaves_no_file(node):
    before = set((node.data / "tables").iterdir())
    node.operator.new_tenant().stream()
    assert set((node.data / "tables").iterdir()) == before


def test_tokens_are_stored_only_as_hashes(node, owner):
    stored = shapes.control_store_of(node.data)
    assert owner.name.encode() in stored
    assert owner.token.encode() not in stored


def test_a_revoked_token_stops_at_once_on_every_route(owner, orders):
    made = owner.call("POST", "/tokens", {"description": "laptop"})
    laptop = User(owner.url, made["token"], owner.name)
    assert laptop.send(orders, [{}])["accepted"] == 1
    owner.call("DELETE", f"/tokens/{made['id']}")
    with refused("unauthenticated"):
        laptop.send(orders, [{}])
    with refused("unauthenticated"):
        laptop.sql("SELECT 1")
    assert owner.column(f"SELECT count(*) FROM {orders}__raw") == [1]


def test_tokens_expire(start_node):
    node = start_node()
    stream = node.operator.stream()
    brief = User(node.url, node.operator.call("POST", "/tokens", {"days": 1})["token"], "main/admin")
    brief.send(stream, [{}])
    node.clock.advance(days=1, seconds=1)
    with refused("expired"):
        brief.send(stream, [{}])
    with refused("at most"):
        node.operator.call("POST", "/tokens", {"days": 1e9})


def test_an_administrator_can_revoke_but_not_mint_another_persons_token(owner, stranger):
    analyst = owner.new_user("analyst")
    analyst.new_account("robot")
    for principal in ("analyst", "robot"):
        with refused("access_denied"):
            owner.call("POST", "/tokens", {"principal": principal})
    assert analyst.call("POST", "/tokens", {"principal": "robot"})["principal"] == f"{owner.tenant}/robot"
    (token,) = owner.call("GET", "/tokens?principal=analyst")["tokens"]
    assert "token" not in token
    with refused("not_found"):
        stranger.call("DELETE", f"/tokens/{token['id']}")
    owner.call("DELETE", f"/tokens/{token['id']}")
    with refused("unauthenticated"):
        analyst.call("GET", "/me")


def test_an_invitation_works_once(owner):
    invitation = {"invitation": owner.call("POST", "/invitations", {"name": "Analyst"})["invitation"]}
    assert owner.call("POST", "/invitations/accept", invitation)["principal"] == f"{owner.tenant}/analyst"
    with refused("unauthenticated"):
        owner.call("POST", "/invitations/accept", invitation)


def test_only_administrators_invite(owner):
    with refused("access_denied"):
        owner.new_user("analyst").new_user("friend")


def test_principals_share_one_namespace_for_good(owner):
    robot = owner.new_account("robot")
    owner.call("DELETE", "/service-accounts/robot")
    with refused("unauthenticated"):
        robot.call("GET", "/me")
    with refused("name_taken"):
        owner.call("POST", "/groups", {"name": "ROBOT"})


def test_a_tenant_keeps_an_administrator(owner):
    with refused("last administrator"):
        owner.call("PATCH", "/users/admin", {"admin": False})
    successor = owner.new_user("successor", admin=True)
    successor.call("DELETE", "/users/admin")
    with refused("unauthenticated"):
        owner.call("GET", "/me")


def test_only_a_groups_admins_change_it(owner, stranger):
    lead = owner.new_user("lead")
    group = lead.call("POST", "/groups", {"name": "sales"})["name"]
    with refused("access_denied"):
        owner.call("PUT", f"/groups/{group}/members/{owner.name}")
    with refused("principal_not_found"):
        stranger.call("GET", f"/groups/{group}")
    lead.call("PUT", f"/groups/{group}/members/{stranger.name}")
    assert stranger.call("GET", "/me")["groups"] == [group]
    with refused("no admin left"):
        lead.call("DELETE", f"/groups/{group}/members/{lead.name}")
    stranger.call("DELETE", f"/groups/{group}/members/{stranger.name}")
    assert lead.call("GET", f"/groups/{group}")["members"] == [{"name": lead.name, "admin": True}]


def test_every_change_is_audited(owner, stranger):
    robot = owner.new_account("robot")
    stream = owner.stream()
    owner.stream(description="Orders")
    owner.stream(description="Orders")
    owner.call("DELETE", f"/grants/{owner.grant(stream, robot.name)['id']}")
    owner.send(stream, b"{}\nbroken\n")
    owner.call("POST", f"/streams/{stream}/quarantine/discard", {})
    owner.call("DELETE", f"/streams/{stream}")
    owner.call("POST", f"/dropped-tables/{stream}/restore")
    owner.call("PUT", "/warehouses/small", {"memory_mb": 128})
    owner.call("DELETE", "/warehouses/small")
    records = owner.call("GET", "/audit")["records"][::-1]
    assert [record["action"] for record in records] == [
        *("tenant.created", "token.created", "service_account.created", "token.created"),
        *("stream.created", "stream.changed", "grant.created", "grant.revoked", "quarantine.discarded"),
        *("table.dropped", "table.restored", "warehouse.created", "warehouse.deleted"),
    ]
    assert {record["actor"] for record in records[2:]} == {owner.name}
    assert robot.call("GET", "/audit")["records"] == []
    assert owner.tenant not in str(stranger.call("GET", "/audit"))
    assert owner.call("GET", f"/audit?before={records[1]['position']}")["records"] == records[:1]
