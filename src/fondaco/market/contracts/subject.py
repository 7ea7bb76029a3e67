"""A dataset as its owner's queries meet it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from sqlalchemy import Connection, func, select

from fondaco.access import masks
from fondaco.access.patterns import rules_of
from fondaco.engine.quoting import fold, identifier, qualified
from fondaco.governed.allowances import READER_COLUMNS
from fondaco.governed.ancestry import Ancestry, Eyes
from fondaco.governed.sight import Sight
from fondaco.identity.models import Caller
from fondaco.market.columns import Offering
from fondaco.streams.inbox import Inbox
from fondaco.tables import heads
from fondaco.tables.definition import Ancestor, Definition
from fondaco.tables.schema import versions
from fondaco.tasks import changes
from fondaco.transformer.model import Field, TypedTable


@dataclass(frozen=True)
class Subject:
    owner: Caller
    offered: Offering
    masked: Sequence[Field]
    row_filter: str | None
    # It, and the tables beneath it.
    view: changes.View

    @classmethod
    def of(cls, db: Connection, owner: Caller, offered: Offering, row_filter: str | None) -> Self:
        """A filter that depends on the reader, or on values that the owner cannot see, leaves all rows in."""
        masked = _masked_for(db, owner, offered)
        if row_filter and mentions(row_filter, [each.name for each in READER_COLUMNS] + [each.name for each in masked]):
            row_filter = None
        return cls(owner, offered, masked, row_filter, changes.look(db, owner.id, [offered.table.name], owner.at))

    def rows_of(self, table: TypedTable, only: Sequence[Field] | None = None) -> str:
        """A query for what is on offer."""
        name, sight = self.offered.table.name, Sight((), self.offered.paths)
        columns = [each.name for each in (table.fields if only is None else only) if sight.shows(each)]
        columns += ["_id", *(table.indexes if table.suffix else ["_ingested_at"])] * (
            self.offered.table.kind == "stream"
        )
        query = (
            f"SELECT {', '.join(map(identifier, columns)) or 'NULL'} FROM {qualified((name + table.suffix).split('.'))}"
        )
        if self.row_filter and table.suffix:
            return f"{query} WHERE _id IN (SELECT _id FROM {qualified(name.split('.'))} WHERE ({self.row_filter}\n))"
        return f"{query} WHERE ({self.row_filter}\n)" if self.row_filter else query

    def written_at(self, db: Connection, inbox: Inbox) -> datetime:
        """When rows last came or changed, in it or in any table beneath it. A comment is no such change."""
        times = []
        for each in self.view.watched:
            micros = [lane.last_micros for lane in map(inbox.lane, each.datasets) if lane.last_micros]
            times += [datetime.fromtimestamp(moment / 1e6, UTC) for moment in micros]
            own = versions.c.table_id == each.table_id
            files = select(func.max(versions.c.delta_version)).where(own).correlate(None).scalar_subquery()
            first = select(versions.c.at).where(own, versions.c.delta_version == files, files >= 0)
            times += db.scalars(first.order_by(versions.c.version).limit(1))
        return max(times, default=self.offered.table.created_at)


def mentions(sql: str, names: Sequence[str]) -> list[str]:
    """By its text, and so perhaps too many."""
    text = fold(sql)
    return [name for name in names if name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)]


def _masked_for(db: Connection, owner: Caller, offered: Offering) -> list[Field]:
    table = offered.table
    columns = () if table.kind == "stream" else heads.head_of(db, table).definition.columns
    own = rules_of([(each.paths, each.rule) for each in masks.applying_to(masks.masks_of(db, table), owner)])
    sight = Sight(
        own + Ancestry.of(db, table, Definition(columns)).inherited_by(Ancestor.of(table), columns, Eyes((owner,)))
    )
    methods = ((field, sight.method(field)) for each in offered.model.tables for field in each.fields)
    return [field for field, method in methods if method and (method != "partly masked" or field.type != "VARCHAR")]
