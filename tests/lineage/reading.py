"""Answers in a form that is short to compare."""

from fondaco import Client


def lineage(user):
    return Client(user.url, user.token).lineage


def short(text, user):
    return text.replace(f"{user.tenant}.", "").replace(f"{user.tenant}/", "")


def edges(user, direction, table, usage=False, **asked):
    graph = getattr(lineage(user), direction)(table, usage=usage, **asked)
    assert {end for each in graph.edges for end in (each.source, each.target)} <= {each.id for each in graph.nodes}
    return {short(f"{each.source} -{each.kind}-> {each.target}", user) for each in graph.edges}


def dependents(user, table, **asked):
    return {short(each.name, user): each.columns for each in lineage(user).impact(table, **asked).dependents}


def consumers(user, table, kind="user", **asked):
    return {each.name for each in lineage(user).impact(table, **asked).consumers if each.kind == kind}


def shop(owner):
    """A stream, a table made from it, and two views on that."""
    order = {"id": 1, "total": 5, "customer": {"email": "eve@example.org", "city": "Pisa"}, "items": [{"sku": "a"}]}
    owner.send(owner.stream("sales.orders"), [order])
    owner.sql(
        """CREATE TABLE m.clean AS SELECT id, total * 2 AS amount, customer_email AS email FROM sales.orders;
        CREATE VIEW m.big AS SELECT id, email FROM m.clean WHERE amount > 1;
        CREATE VIEW m.mail AS SELECT upper(email) AS address FROM m.big"""
    )
    return f"{owner.tenant}.sales.orders"
