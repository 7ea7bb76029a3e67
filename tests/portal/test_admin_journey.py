"""What an administrator does in a real browser."""

from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from tests.harness import User, refused
from tests.sso.issuer import CLIENT_ID, LocalIssuer

ORDERS = [
    {"country": "IT", "total": 12, "customer": {"email": "first@example.com"}},
    {"country": "DE", "total": 30, "customer": {"email": "second@example.com"}},
]


def submit(tab, opener, verb, **values):
    tab.click(opener)
    tab.fill(**values)
    confirm(tab, verb)


def confirm(tab, verb):
    tab.page.get_by_role("dialog").get_by_role("button", name=verb, exact=True).click()


def secret(tab, label):
    return tab.page.get_by_role("group", name=label).inner_text()


def test_the_administrators_journey(new_tab, node, owner, orders):
    owner.send(orders, ORDERS)
    admin, tenant = new_tab(owner), owner.tenant

    admin.open("/admin")
    submit(admin, "Invite a person", "Invite", name="analyst")
    link = secret(admin, "the link")
    admin.check("admin-invitation")
    person = new_tab()
    person.open(link)
    person.click("Accept the invitation")
    analyst = User(node.url, secret(person, "your token"), f"{tenant}/analyst")

    admin.open("/admin/groups")
    admin.check("admin-groups-empty")
    submit(admin, "New group", "Create", name="readers")
    submit(admin, "Add a member", "Add", member="analyst")
    admin.sees("2 members")
    admin.check("admin-group")

    admin.open("/admin/grants")
    admin.check("admin-grants-empty")
    with admin.refusal():
        submit(admin, "Grant access", "Grant", table="sales.orders", to="readers", row_filter="land = 'IT'")
        expect(admin.page.get_by_role("alert")).to_contain_text("names 'land', which is not a column")
    admin.fill(columns="country, customer.email", row_filter="country = 'IT'", expires_at="2099-01-01T12:00")
    admin.check("admin-grants-dialog")
    confirm(admin, "Grant")
    admin.sees("Rows where")
    admin.check("admin-grants")

    admin.open("/admin/masks")
    admin.check("admin-masks-empty")
    admin.open(f"/tables/{orders}/access")
    submit(admin, "Mask a field", "Mask", field="customer.email", unmasked_for="admin")
    admin.sees("partly masked")
    assert analyst.sql("SELECT country, customer_email FROM sales.orders") == [["IT", "***"]]
    admin.click("Change customer.email")
    admin.page.get_by_role("dialog").get_by_label("Method").select_option("partial")
    admin.fill(keep_last="3")
    confirm(admin, "Save")
    admin.sees("shows the last 3")
    admin.page.get_by_label("Column", exact=True).select_option("customer_email")
    admin.click("Show")
    admin.sees("Who can read customer_email")
    expect(admin.page.get_by_role("group", name="Readers").get_by_role("row").last).to_contain_text("partial")
    admin.check("admin-table-access")
    admin.open("/admin/masks")
    admin.check("admin-masks")

    person.open(f"/tables/{orders}")
    person.sees("***com")
    assert "@example.com" not in person.page.content()
    person.open(f"/tables/{orders}/access")
    person.sees("Your grants")
    expect(person.page.get_by_role("button", name="Revoke")).to_have_count(0)

    admin.open("/admin/tokens")
    submit(admin, "New token", "Create", description="notebook", days="3")
    notebook = User(node.url, secret(admin, "the token"), owner.name)
    assert notebook.call("GET", "/me")["name"] == owner.name
    admin.click("Done", "link")
    admin.check("admin-tokens")
    admin.click("Revoke notebook")
    admin.sees("Revoked the token.")
    with refused("revoked"):
        notebook.call("GET", "/me")

    admin.open("/admin/warehouses")
    submit(admin, "New warehouse", "Create", name="reports", memory_mb="256")
    admin.sees("256 MB")
    with ThreadPoolExecutor() as pool:
        endless = pool.submit(analyst.sql, "SELECT sum(hash(range)) FROM range(1000000000000)", warehouse="reports")
        admin.sees("Shown to its author alone")
        admin.check("admin-warehouses")
        admin.click("Cancel the query")
        with refused("query_cancelled"):
            endless.result()
    admin.sees("Cancelled the query.")

    admin.open("/admin/grants")
    admin.click("Revoke select")
    admin.sees("No grants yet")
    with refused("table_not_found"):
        analyst.sql("FROM sales.orders")

    notes = analyst.stream("private.notes")
    with admin.refusal():
        assert admin.page.goto(f"/tables/{notes}").status == 404
        admin.open("/admin/grants")
        submit(admin, "Grant access", "Grant", table=notes, to="admin")
        admin.sees("does not exist, or you have no access")

    admin.open("/admin/audit")
    for words in (
        f"invited {analyst.name}",
        f"put {analyst.name} in the group {tenant}/readers",
        f"granted select on {orders} to {tenant}/readers",
        f"customer.email: partial, clear for {owner.name}",
        f"revoked a token of {owner.name}",
        "created the warehouse reports",
        f"revoked select on {orders} from {tenant}/readers",
    ):
        admin.sees(words)
    admin.check("admin-audit")


def test_people_come_and_go(new_tab, owner):
    leaver, heir = owner.new_user("engineer"), owner.new_user("analyst")
    owner.call("POST", "/invitations", {"name": "steward@example.com"})
    owner.call("POST", "/groups", {"name": "platform"})
    table = leaver.stream("web.clicks")
    admin = new_tab(owner)
    admin.open("/admin/people")
    submit(admin, "New service account", "Create", name="loader")
    assert secret(admin, "the token").startswith("fdc_")
    admin.check("admin-token")
    admin.click("Done", "link")
    submit(admin, "Hand over", "Hand over")
    admin.sees(f"{owner.tenant}/platform now manages")
    admin.click(f"Make administrator {heir.name}")
    admin.sees("is now an administrator")
    admin.click(f"Deactivate {leaver.name}")
    admin.sees("Tables without an owner")
    admin.check("admin-people")
    submit(admin, "Recover", "Recover", to="analyst")
    admin.sees(f"{heir.name} now owns {table}")

    person = new_tab(heir)
    person.open(f"/tables/{table}/access")
    person.check("admin-table-access-empty")
    submit(person, "Hand over", "Hand over", to="admin")
    person.sees("It is offered to")
    expect(person.page.locator("fd-fragment[aria-busy]")).to_have_count(0)
    assert owner.call("POST", f"/tables/{table}/accept")["owner"] == owner.name


def test_the_operator_adds_a_tenant_and_its_sign_on(new_tab, start_node, request):
    node, issuer = start_node(), LocalIssuer()
    request.addfinalizer(issuer.stop)
    tab = new_tab(node.operator)
    tab.open("/admin/tenants")
    submit(tab, "New tenant", "Create", name="acme")
    assert User(node.url, secret(tab, "the token"), "acme/admin").call("GET", "/me")["admin"]
    tab.click("Done", "link")
    tab.check("admin-tenants")
    tab.click("Sign-on", "link")
    tab.click("Add an issuer")
    tab.fill(name="corp", url=issuer.url, client_id=CLIENT_ID)
    tab.check("admin-issuers-dialog")
    confirm(tab, "Add")
    tab.sees("Saved the issuer main/corp.")
    tab.check("admin-issuers")

    tab.open("/admin/groups")
    submit(tab, "New group", "Create", name="finance")
    submit(tab, "Map a claim", "Map", value="Finance")
    tab.sees("Whoever signs on with Finance")
    assert [each["value"] for each in node.operator.call("GET", "/groups/main/finance/claims")["mappings"]] == [
        "Finance"
    ]
    tab.click("Unmap")
    tab.sees("No claim is mapped")
    tab.click("Groups", "link")
    tab.check("admin-groups")
