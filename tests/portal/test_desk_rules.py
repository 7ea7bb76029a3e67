"""Rights, paging, bad input and hostile text at the desk."""

import json
import re

from tests.advisor.conftest import client_of
from tests.portal.browsing import Visitor
from tests.portal.test_desk import ask, breach, find_personal_data, publish

HOSTILE = "<script>alert(1)</script>"


def test_a_stranger_sees_and_changes_nothing(owner, stranger, node):
    publish(owner)
    breach(owner)
    find_personal_data(owner)
    client_of(owner).tasks.create("secret", "SELECT 1")
    request, people = ask(owner, node.operator.new_tenant()), f"{owner.tenant}.crm.people"
    owner.sql("FROM crm.people")
    assert people in Visitor(owner).get("/desk/usage/reads").text
    # A colleague who administers the tenant has no more say than a stranger.
    for visitor in Visitor(stranger), Visitor(owner.new_user("chief", admin=True)):
        assert "All clear" in visitor.get("/desk").text
        for path in "agreements", "statements/provider", "usage/reads", "tasks":
            assert not re.search(r"\.orders|\.people|secret", visitor.get(f"/desk/{path}").text)
        for path in "usage/reads", "usage/readers", "usage/columns", "tasks/secret", f"agreements/{request}/offer":
            assert visitor.get(f"/desk/{path}", table=people).status_code == 404
        for path in [
            *(f"agreements/{request}/{verb}" for verb in ("approve", "accept", "end", "offer")),
            *(f"findings/{people}/{verb}" for verb in ("confirm", "reject")),
            *(f"breaches/{owner.tenant}.orders/orders/{verb}" for verb in ("check", "reset")),
            *(f"tasks/secret/{verb}" for verb in ("run", "pause", "cancel", "edit", "hand-over", "delete")),
            *(
                f"{what}/{verb}"
                for what in (f"offered-tables/{people}", "offered-tasks/secret")
                for verb in ("accept", "decline")
            ),
            "rates",
        ]:
            fields = (
                {}
                if path == "rates"
                else {"paths": '["email"]', "days": 1, "sql": "SELECT 2", "paused": True, "to": "x"}
            )
            assert visitor.post(f"/desk/{path}", **fields).status_code in (403, 404), path


def test_users_text_stays_text_and_no_value_is_shown(owner, stranger):
    publish(owner)
    ask(owner, stranger, HOSTILE)
    owner.send(owner.stream("crm.leads"), [{f"{HOSTILE}.mail": "ann@example.org"}] * 3)
    (finding,) = client_of(owner).pii.rescan("crm.leads")
    client_of(owner).tasks.create("odd", f"SELECT '{HOSTILE}'", description=HOSTILE)
    visitor = Visitor(owner)
    for path in "/desk", "/desk/agreements", "/inbox", "/desk/tasks/odd", "/desk/tasks/odd/edit":
        text = visitor.get(path).text
        assert "&lt;script&gt;" in text and HOSTILE not in text and "ann@" not in text
    visitor.post("/desk/findings/crm.leads/confirm", paths=json.dumps([finding.path]), method="hash")
    assert [each.method for each in client_of(owner).masks.list("crm.leads")] == ["hash"]


def test_long_lists_are_paged_without_loss(owner, stranger):
    publish(owner)
    for at in range(27):
        ask(owner, stranger, f"study-{at}", consumer=stranger.new_account(f"bot{at}").name)
    visitor = Visitor(owner)
    assert "Show all 27" in visitor.get("/desk").text
    for path in "/desk?kind=requests", "/desk/agreements", "/inbox":
        first = visitor.get(path).text
        second = visitor.get(re.search(r'href="([^"]+)" rel="next"', first)[1].replace("&amp;", "&")).text
        assert re.findall(r"study-(\d+)", first + second) == [str(at) for at in range(26, -1, -1)]
        assert 'rel="next"' not in second


def test_a_stream_is_offered_without_a_column_of_its_array(owner, stranger):
    owner.send(owner.stream(), [{"id": 1, "shop": {"city": "Rome"}, "items": [{"sku": "a", "cost": 2}]}])
    client_of(owner).products.publish("orders", "sales.orders")
    path, visitor = f"/desk/agreements/{ask(owner, stranger)}/offer", Visitor(owner)
    everything = re.findall(r'name="without" value="([^"]+)"', visitor.get(path).text)
    assert "leaves nothing" in visitor.post(path, days=1, without=everything).text
    visitor.post(path, days=1, without=["orders:items.cost"])
    buyer = client_of(stranger)
    buyer.agreements.accept(buyer.agreements.list(state="offered")[0].id)
    assert stranger.sql(f"SELECT shop_city FROM {owner.tenant}.sales.orders") == [["Rome"]]
    assert stranger.sql(f"SELECT * EXCLUDE (_id, _index) FROM {owner.tenant}.sales.orders__items") == [["a"]]


def test_offers_are_declined_and_a_wrong_contract_dropped(owner):
    publish(owner)
    breach(owner)
    analyst = owner.new_user("analyst")
    giver, visitor = client_of(analyst), Visitor(owner)
    analyst.sql("CREATE TABLE marts.targets AS SELECT 1 AS n")
    giver.tasks.create("nightly", "SELECT 1")
    for decline in (
        lambda: [visitor.post(f"/desk/offered-{each}/decline") for each in ("tables/marts.targets", "tasks/nightly")],
        lambda: [client_of(owner).access.decline("marts.targets"), client_of(owner).tasks.decline("nightly")],
    ):
        giver.access.hand_over("marts.targets", owner.name)
        giver.tasks.hand_over("nightly", owner.name)
        assert visitor.get("/desk").text.count("Take it over") == 2
        decline()
        assert not giver.access.offers() and not giver.tasks.offers()
    assert {each.kind for each in giver.notifications.list()} == {"table.offer_declined", "task.offer_declined"}
    visitor.post("/desk/breaches/orders/orders/reset")
    assert "All clear" in visitor.get("/desk").text


def test_bad_input_is_refused_in_words(owner):
    visitor = Visitor(owner)
    client_of(owner).tasks.create("taken", "SELECT 1")
    for path in "?kind=x", "?page=0", "/usage/reads?days=0", "/statements?month=2026-13", "/costs/split?by=day":
        assert visitor.get(f"/desk{path}").status_code in (400, 422), path
    for path, fields in [
        ("budgets", {"name": "b", "amount": "NaN"}),
        ("budgets", {"amount": "5"}),
        ("findings/a.b/reject", {"paths": "["}),
        ("findings/a.b/reject", {"paths": "[7]"}),
        ("findings/a.b/reject", {"paths": "null"}),
        ("new-task", {"name": "t", "sql": "SELECT 1", "retries": "many"}),
        ("new-task", {"name": "t", "sql": "SELECT 1", "trigger": "after"}),
        ("new-task", {"name": "", "sql": "SELECT 1"}),
        ("new-task", {"name": "Taken", "sql": "SELECT 2"}),
    ]:
        assert visitor.post(f"/desk/{path}", **fields).status_code in (400, 409, 422), fields
    assert [each.sql for each in client_of(owner).tasks.list()] == ["SELECT 1"]


def test_a_co_manager_sees_the_reads_of_that_table_alone_in_every_window(owner):
    analyst = owner.new_user("analyst")
    owner.sql("CREATE TABLE s.shared AS SELECT 1 AS n; CREATE TABLE s.readable AS SELECT 1 AS n")
    owner.grant("s.shared", analyst.name, "manage")
    owner.grant("s.readable", analyst.name)
    for _ in range(3):
        owner.sql("FROM s.shared, s.readable")
    visitor = Visitor(analyst)
    for days, span in (1, "hour"), (30, "day"), (365, "week"):
        text = visitor.get("/desk/usage/reads", days=days).text
        assert f"Reads by {span}" in text and "<dt>Reads</dt><dd>3</dd>" in text
        assert "s.shared" in text and "s.readable" not in text
    assert "by week" in Visitor(owner).get("/desk/costs/daily", days=365).text
