from fondaco.app.operator import unseal_masks
from tests.harness import refused


def inbox(user):
    return [each["kind"] for each in user.call("GET", "/notifications")["notifications"]]


def test_a_table_is_handed_over_with_its_grants_and_masks_once_accepted(owner, stranger):
    heir, stream = owner.new_user("heir"), owner.stream(masks=[{"path": "v"}])
    owner.send(stream, [{"v": "clear"}])
    owner.grant(stream, stranger.name)
    assert owner.call("POST", f"/tables/{stream}/hand-over", {"to": "heir"})["owner"] == owner.name
    assert (inbox(heir), inbox(stranger)) == (["table.offered"], ["grant.created"])
    with refused("not_found"):
        stranger.call("POST", f"/tables/{stream}/accept")
    heir.call("POST", f"/tables/{stream}/accept")
    assert heir.column(f"SELECT v FROM {stream}") == stranger.column(f"SELECT v FROM {stream}") == ["***"]
    with refused("table_not_found"):
        owner.sql(f"FROM {stream}")


def test_recovery_is_announced_and_gives_the_administrator_nothing(node, owner):
    leaver, heir, bystander = (owner.new_user(name) for name in ("leaver", "heir", "bystander"))
    group = leaver.call("POST", "/groups", {"name": "sales"})["name"]
    masks = [{"path": "v", "method": "hash", "unmasked_for": [group]}]
    stream = leaver.stream(owner=group, masks=masks)
    leaver.send(stream, [{"v": "clear"}])
    recover = f"/tables/{stream}/recover"
    with refused("table_not_found"):
        owner.call("POST", recover, {"to": "heir"})
    owner.call("DELETE", "/users/leaver")
    assert [each["table"] for each in owner.call("GET", "/ownerless-tables")["tables"]] == [stream]
    for user, to in [(owner, "admin"), (owner, owner.new_user("puppet").name), (heir, "heir")]:
        with refused("access_denied"):
            user.call("POST", recover, {"to": to})
    owner.call("POST", recover, {"to": "heir"})
    assert inbox(bystander) == ["table.recovered"]
    assert owner.call("GET", "/audit?limit=1")["records"][0]["action"] == "table.recovered"
    with refused("table_not_found"):
        owner.sql(f"FROM {stream}")

    guesses = heir.stream("sales.guesses", masks=[{"path": "v", "method": "hash"}])
    heir.send(guesses, [{"v": "clear"}])
    assert heir.sql(f"FROM {stream} WHERE v = 'clear' OR v IN (SELECT v FROM {guesses})") == []
    for attempt in (
        lambda: heir.stream(masks=[]),
        lambda: heir.stream(masks=[{**masks[0], "unmasked_for": ["heir"]}]),
        lambda: heir.stream(dedup={"by": ["v"]}),
        lambda: heir.grant(stream, "admin", row_filter="v = 'clear'"),
        lambda: heir.call("POST", f"/streams/{stream}/quarantine/replay"),
    ):
        with refused("access_denied"):
            attempt()
    heir.call("PATCH", f"/tables/{stream}/masks", {"set": [{"path": "other"}]})
    unseal_masks(node.platform.settings, stream)
    heir.stream(masks=[])
    assert heir.column(f"SELECT v FROM {stream}") == ["clear"]


def test_a_leavers_service_accounts_go_to_the_group_they_serve_or_else_end(owner):
    leaver, colleague = owner.new_user("leaver"), owner.new_user("colleague")
    group = leaver.call("POST", "/groups", {"name": "sales"})["name"]
    leaver.call("PUT", f"/groups/{group}/members/colleague")
    stream, pipeline, private = (
        leaver.stream(owner=group),
        leaver.new_account("pipeline"),
        leaver.new_account("private"),
    )
    leaver.grant(stream, pipeline.name, "write")
    owner.call("DELETE", "/users/leaver")
    for user in (leaver, private):
        with refused("unauthenticated"):
            user.call("GET", "/me")
    assert pipeline.send(stream, [{}])["accepted"] == 1
    assert colleague.call("POST", "/tokens", {"principal": "pipeline"})["principal"] == pipeline.name
    assert inbox(colleague) == ["service_account.handed_over"]
    assert colleague.call("GET", f"/groups/{group}")["members"] == [{"name": colleague.name, "admin": True}]
    assert owner.call("GET", "/ownerless-tables")["tables"] == []
    with refused("access_denied"):
        owner.call("POST", "/tokens", {"principal": "pipeline"})


def test_an_administrator_cannot_arrange_to_inherit_a_service_account(owner):
    victim, colleague = owner.new_user("victim"), owner.new_user("colleague")
    robot, trusted = victim.new_account("robot"), colleague.call("POST", "/groups", {"name": "trusted"})["name"]
    colleague.call("PUT", f"/groups/{trusted}/members/robot")
    bait = owner.call("POST", "/groups", {"name": "bait"})["name"]
    owner.call("PUT", f"/groups/{bait}/members/victim")
    owner.grant(owner.stream(owner=bait), robot.name)
    owner.call("DELETE", "/users/victim")
    with refused("principal_not_found"):
        owner.call("POST", "/tokens", {"principal": "robot"})


def test_a_handover_that_revives_old_grants_revives_their_masks(owner, stranger):
    heir = owner.new_user("heir")
    heir.grant(stream := heir.stream(masks=[{"path": "v"}]), stranger.name)
    heir.call("DELETE", f"/streams/{stream}")
    owner.send(owner.stream(), [{"v": "clear"}])
    owner.call("POST", f"/tables/{stream}/hand-over", {"to": "heir"})
    heir.call("POST", f"/tables/{stream}/accept")
    assert stranger.column(f"SELECT v FROM {stream}") == ["***"]
