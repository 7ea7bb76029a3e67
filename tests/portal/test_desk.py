"""The owner's desk, as its users work it."""

import pytest
from playwright.sync_api import expect

from tests.advisor.conftest import build_sales, client_of, look_up
from tests.harness import Node, eventually, refused
from tests.market.conftest import ORDERS
from tests.tasks.calls import ENDLESS

PEOPLE = "SELECT unnest(['ann@example.org', 'bob@example.net']) AS email, email AS backup_email, 1 AS n"


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """Rates hold for a whole server."""
    running = Node(tmp_path_factory.mktemp("desk"))
    yield running
    running.stop()


def ask(owner, asker, purpose="A price study for the spring catalogue", **terms):
    body = {"product": f"{owner.tenant}.orders", "purpose": purpose, "duration_hours": 720, **terms}
    return asker.call("POST", "/agreements", body)["id"]


def publish(owner):
    owner.sql(f"CREATE TABLE marts.orders AS {ORDERS}")
    price = {"model": "per_use", "amount": "0.25", "currency": "EUR"}
    client_of(owner).products.publish("orders", "marts.orders", licence="CC-BY-4.0", price=price)


def breach(owner):
    contracts = client_of(owner).contracts
    document = contracts.export("orders")
    document["schema"][0]["quality"] = [{"name": "enough orders", "metric": "rowCount", "mustBeGreaterThan": 4}]
    contracts.put("orders", document)
    contracts.check("orders")


def find_personal_data(owner):
    owner.sql(f"CREATE TABLE crm.people AS {PEOPLE}")
    client_of(owner).pii.rescan("crm.people")


def test_empty_pages_teach_the_next_step(new_tab, owner):
    tab = new_tab(owner)
    for path, words in [
        ("desk", "All clear"),
        ("desk/agreements", "You have given no agreements"),
        ("desk/usage", "No reads in this window"),
        ("desk/costs", "Nothing used in this window"),
        ("desk/tasks", "No tasks yet"),
        ("inbox", "Nothing yet"),
    ]:
        tab.open(f"/{path}")
        tab.sees(words)
        tab.check(f"desk-{path.rpartition('/')[2]}-empty")


def test_an_owner_clears_the_desk(new_tab, owner, stranger):
    publish(owner)
    breach(owner)
    find_personal_data(owner)
    build_sales(owner)
    look_up(owner)
    ask(owner, stranger, columns=["id", "total"])
    colleague = owner.new_user("analyst")
    colleague.sql("CREATE TABLE marts.targets AS SELECT 1 AS n")
    client_of(colleague).access.hand_over("marts.targets", owner.name)
    tab = new_tab(owner)
    page = tab.open("/desk")
    tab.click("Look for advice")
    tab.sees("Proven")
    tab.sees("Must be > 4 rows, and is 4.")
    tab.check("desk-desk-full")

    tab.click("Approve")
    tab.sees("Approved.")
    assert stranger.column(f"SELECT sum(total) FROM {owner.tenant}.marts.orders") == [60]
    tab.click("Not personal backup_email")
    tab.sees("Not personal: 1 field")
    tab.click("Confirm email")
    tab.sees("Confirmed and masked")
    assert [each.path for each in client_of(owner).masks.list("crm.people")] == ["email"]
    tab.click("Accept advice")
    tab.sees("Applied to")
    assert owner.call("GET", "/tables/shop.sales")["cluster_by"] == ["customer"]
    tab.click("Take it over")
    tab.sees("now owns")
    tab.click("Check again")
    tab.sees("Still failing: 1 check")
    owner.sql("INSERT INTO marts.orders VALUES (9, 90, 'IT', 1)")
    tab.click("Check again")
    tab.sees("All clear")

    tab.open("/inbox")
    tab.click("Mark as read")
    tab.sees("Marked as read.")
    tab.check("desk-inbox-full")
    tab.click("Mark all as read")
    expect(page.get_by_role("button", name="Mark")).to_have_count(0)
    tab.click("Agreement requested", "link")
    expect(page).to_have_url("/desk?kind=requests")


def test_an_offer_of_less_is_accepted_used_charged_for_and_ended(node, new_tab, owner, stranger):
    publish(owner)
    ask(owner, stranger)
    tab, buyer, table = new_tab(owner), new_tab(stranger), f"{owner.tenant}.marts.orders"
    page = tab.open("/desk")
    tab.click("Offer less")
    page.get_by_label("margin").check()
    tab.fill(days="7", row_filter="country = 'IT'")
    tab.check("desk-offer-dialog")
    tab.click("Send the offer")
    tab.sees("All clear")
    buyer.open("/desk")
    buyer.click("Accept")
    buyer.sees("Accepted.")
    assert stranger.sql(f"FROM {table} ORDER BY id") == [[0, 0, "IT"], [2, 20, "IT"]]

    tab.open("/desk/statements")
    tab.sees("0.25")
    tab.check("desk-statements-full")
    owner.sql("SELECT max(total) FROM marts.orders")
    tab.open("/desk/usage")
    tab.sees(stranger.name)
    tab.check("desk-usage-full")
    tab.click(table, "link")
    expect(page.locator(".panel", has_text="Columns never used")).to_contain_text("margin")
    tab.check("desk-usage-table")

    node.operator.call("PUT", "/usage/rates", {"cpu_hour": 90_000, "egress_gb": 900_000})
    tab.open("/desk/costs?by=table")
    tab.click("Set a budget")
    tab.fill(name="reports", amount="0.001")
    tab.click("Set the budget")
    tab.sees("Exceeded")
    tab.check("desk-costs-full")
    tab.click("Remove")
    tab.sees("You have none.")

    tab.open("/desk/agreements")
    tab.check("desk-agreements-full")
    tab.click("End…")
    tab.fill(reason="The study is over")
    tab.click("End the agreement")
    tab.sees(f"Revoked by {owner.name}: The study is over")
    with refused("table_not_found"):
        stranger.sql(f"FROM {table}")


def test_a_task_is_made_run_mended_cancelled_and_deleted(new_tab, owner):
    tab, tasks = new_tab(owner), client_of(owner).tasks
    page = tab.open("/desk/new-task")
    page.get_by_label("On a schedule").check()
    tab.fill(name="revenue", sql="SELECT error('no <b>orders</b>')", schedule="nightly")
    with tab.refusal():
        tab.click("Make the task")
        expect(page.get_by_role("alert")).to_contain_text("schedule")
    tab.check("desk-task-form")
    tab.fill(schedule="0 3 1 1 *")
    tab.click("Make the task")
    tab.click("Run now")
    tab.sees("Error: no <b>orders</b>")
    tab.click("Edit", "link")
    tab.fill(sql="CREATE OR REPLACE TABLE marts.revenue AS FROM range(3)")
    tab.click("Save")
    tab.sees("Saved.")
    tasks.run("revenue", wait=True)
    tab.click("Pause")
    tab.sees("Duration")
    tab.sees("Paused")
    tab.check("desk-task-full")
    assert (tasks.get("revenue").paused, tasks.get("revenue").schedule) == (True, "0 3 1 1 *")

    tasks.create("ranking", ENDLESS, after=["revenue"])
    tab.open("/desk/tasks")
    tab.check("desk-tasks-full")
    tab.click("ranking", "link")
    tab.sees("It has not run yet")
    tab.click("Run now")
    tab.click("Cancel the run")
    eventually(lambda: tasks.get("ranking").last_run.state == "cancelled")
    tab.sees("Cancelled 1 run")
    tab.click("Delete")
    tab.sees("is deleted")
    assert [each.name for each in tasks.list()] == ["revenue"]
