"""Tables to start from."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select

from fondaco.access import rights
from fondaco.identity.models import Caller
from fondaco.lineage.exploring.models import Hub
from fondaco.lineage.schema import links
from fondaco.tables import catalog
from fondaco.tables.models import Table
from fondaco.tables.schema import tables

_MAX_WORDS = 8


def named(db: Connection, caller: Caller, words: str, after: str, limit: int) -> Sequence[Table]:
    holds_words = (tables.c.name.contains(each, autoescape=True) for each in words.lower().split()[:_MAX_WORDS])
    wanted = (*holds_words, tables.c.name > after, ~catalog.IS_TEMPORARY, rights.held_by(caller))
    return catalog.where(db, *wanted, limit=limit)


def hubs(db: Connection, caller: Caller, limit: int) -> list[Hub]:
    """Only the caller's own, since the count includes what is hidden, as an impact does."""
    made = func.count(links.c.target.distinct())
    most_used = (
        select(links.c.source, made)
        .where(links.c.source_scope.in_(caller.acts_as), links.c.kind.in_(["derived", "view"]))
        .where(links.c.until.is_(None), links.c.source != links.c.target)
        .group_by(links.c.source)
        .order_by(made.desc(), links.c.source)
        .limit(limit)
    )
    counts = {row[0]: row[1] for row in db.execute(most_used)}
    live = catalog.where(db, tables.c.name.in_(counts), catalog.LIVE)
    own = (Hub(each.name, each.kind, counts[each.name]) for each in live if each.owner_id in caller.acts_as)
    return sorted(own, key=lambda each: -each.dependents)
