"""Reads all that a query depends on from the control store at one moment, so that it sees each commit whole."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import msgspec
from sqlalchemy import Connection

from fondaco.access import onward
from fondaco.access.scanned import scanned_for
from fondaco.core.errors import AccessDenied, InvalidRequest
from fondaco.engine.models import TableUse
from fondaco.governed.ancestry import Ancestry, Eyes
from fondaco.governed.policy import Policy, policy_on
from fondaco.governed.workspace import Viewpoint, Workspace
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.tables import heads
from fondaco.tables.definition import Ancestor, Extent, Source
from fondaco.tables.heads import Head
from fondaco.tables.models import HistoryUnavailable, Table, TableNotFound
from fondaco.tables.names import RESERVED_SCHEMAS, TableName

MAX_TABLES = 200
MAX_VIEW_DEPTH = 32


@dataclass
class Entry:
    """One use of a table. It has no policy if it is a system table or an upload, and no head if it is a stream."""

    use: TableUse
    name: TableName
    policy: Policy | None = None
    head: Head | None = None
    # Of a view: its owner, and its own tables.
    lender: Caller | None = None
    inner: list["Entry"] = field(default_factory=list)

    @property
    def agreement(self) -> str | None:
        return self.policy.agreement if self.policy else None

    @property
    def extents(self) -> tuple[Extent, ...]:
        return onward.extents_of(limit.terms for limit in (self.policy.limits if self.policy else ()))


class Survey:
    def __init__(self, db: Connection, viewpoint: Viewpoint) -> None:
        self.ancestry = Ancestry()
        # Of the tables that SQL writes, by id.
        self.versions: dict[str, int] = {}
        self._db = db
        self._workspace = viewpoint.workspace
        self._reader, self._onlooker = viewpoint.caller, None
        if viewpoint.as_principal:
            other = principals.get(db, principals.full_name(viewpoint.caller, viewpoint.as_principal))
            self._reader, self._onlooker = principals.imagined(db, other, viewpoint.caller.at), viewpoint.caller
        self.eyes = Eyes((self._reader, *filter(None, [self._onlooker])))
        self._tenant = viewpoint.caller.tenant
        self._count = 0

    def entries(self, uses: Sequence[TableUse]) -> list[Entry]:
        return [self._outer(use) for use in uses]

    def _outer(self, use: TableUse) -> Entry:
        parts = use.reference.parts
        if len(parts) == 1 and parts[0] in self._workspace.uploads:
            return Entry(use, TableName(self._tenant, "", parts[0]))
        name = self._workspace.name_of(self._db, parts, self._tenant)
        if name.schema in RESERVED_SCHEMAS and not self._onlooker:
            return Entry(use, name)
        return self._entry(use, name, policy_on(self._db, self._reader, name, self._onlooker), self._reader, ())

    def _entry(
        self, use: TableUse, name: TableName, policy: Policy, grantee: Caller, around: tuple[Table, ...]
    ) -> Entry:
        self._count += 1
        if self._count > MAX_TABLES:
            raise InvalidRequest(f"A query may name {MAX_TABLES} tables, those in its views included.")
        table = policy.table
        self.ancestry.add_table(self._db, Ancestor.of(table), policy.stored)
        if table.kind == "stream":
            return Entry(use, name, policy)
        entry = Entry(use, name, policy, head := self._head(table, use, grantee))
        self.ancestry.add_ancestors(self._db, Ancestor.of(table), head.definition)
        if head.definition.view:
            self._add_inner(entry, table, head, (*around, table))
        else:
            self._require_onward(head.definition.sources, (*around, table)[0])
        return entry

    def _head(self, table: Table, use: TableUse, grantee: Caller) -> Head:
        version, moment = use.reference.version, use.reference.timestamp
        if version is None and moment is None:
            head = self._workspace.head(self._db, table)
            self.versions[table.id] = head.version
            return head
        if table.kind == "view":
            raise HistoryUnavailable(f"{table.name!r} is a view. Read its tables at an earlier state instead.")
        head = heads.earlier(self._db, table, self._reader.at, version, moment)
        return head if table.owner_id in grantee.acts_as else _without_dropped(head, heads.head_of(self._db, table))

    def _add_inner(self, entry: Entry, view: Table, head: Head, around: tuple[Table, ...]) -> None:
        query, owner = head.definition.view, principals.by_id(self._db, view.owner_id)
        assert query and owner
        if len(around) > MAX_VIEW_DEPTH or view in around[:-1]:
            raise InvalidRequest(f"The view {around[0].name!r} reads itself, or over {MAX_VIEW_DEPTH} others in a row.")
        if owner.deactivated_at:
            raise AccessDenied(f"The view {around[0].name!r} lends the grants of an account that has ended.")
        entry.lender = lender = principals.imagined(self._db, owner, self._reader.at)
        names = Workspace(query.search_path, self._workspace.temporary_schema if view.is_temporary else None)
        for use in query.uses:
            try:
                name = names.name_of(self._db, use.reference.parts, view.name.partition(".")[0])
                policy = policy_on(self._db, lender, name)
            except (TableNotFound, AccessDenied):
                if view.owner_id in self._reader.acts_as:
                    raise
                raise AccessDenied(
                    f"The view {around[0].name!r} reads a table that its owner cannot. Tell them."
                ) from None
            # The lender's grants count, but the reader's tenant.
            policy = replace(policy, scanned=scanned_for(self._db, policy.table, self.eyes.readers))
            entry.inner.append(inner := self._entry(use, name, policy, lender, around))
            source = Source(Ancestor.of(policy.table), view.owner_id, view.owner_id, inner.extents)
            self._require_onward([source], around[0])

    def _require_onward(self, sources: Sequence[Source], named: Table) -> None:
        for source in sources:
            for reader in self.eyes.readers:
                if not onward.may_reach(self._db, reader, source, self.ancestry.now(source.table)):
                    raise onward.OnwardDenied(named.name)


def _without_dropped(earlier: Head, latest: Head) -> Head:
    """An owner who drops a column and then grants the table does not mean to give it away."""
    kept = {name for column in latest.definition.columns for name in (column.key, *column.former_names)}
    if not (columns := tuple(column for column in earlier.definition.columns if column.key in kept)):
        raise HistoryUnavailable("The table has none of that state's columns any more, so only its owners read it.")
    return replace(earlier, definition=msgspec.structs.replace(earlier.definition, columns=columns))
