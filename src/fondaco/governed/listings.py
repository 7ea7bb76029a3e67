"""The schemas, tables and columns that one reader may know of."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import Literal, NamedTuple

import pyarrow as pa
from sqlalchemy import Connection, select

from fondaco.access import rights
from fondaco.access.schema import grants, mask_sets
from fondaco.core.scope import Scope
from fondaco.engine.models import Column, Relation
from fondaco.governed import stream_tables
from fondaco.governed.ancestry import Ancestry, Eyes
from fondaco.governed.plain_tables import PlainTable
from fondaco.governed.policy import Policy, policy_on
from fondaco.governed.reading import ORIGIN_COLUMNS
from fondaco.governed.relations import columns_of
from fondaco.governed.workspace import Viewpoint
from fondaco.identity import principals
from fondaco.streams import datasets
from fondaco.tables import catalog, heads
from fondaco.tables.definition import Ancestor, Definition
from fondaco.tables.names import TableName
from fondaco.tables.schema import schemas
from fondaco.transformer.registry import State
from fondaco.transformer.service import Transformer

_RAW_COLUMNS, _QUARANTINE_COLUMNS = columns_of(datasets.RAW), columns_of(datasets.QUARANTINE)
AUDIT = pa.schema(
    [
        ("position", pa.int64()),
        ("changed_at", pa.timestamp("us", "UTC")),
        *((name, pa.string()) for name in ("actor", "action", "subject", "details")),
    ]
)
AUDIT_COLUMNS = (*columns_of(AUDIT)[:-1], Column("details", "JSON"))


class ListedColumn(NamedTuple):
    name: str
    type: str
    description: str = ""
    not_null: bool = False
    default: str | None = None


class Listing(NamedTuple):
    name: TableName
    description: str
    # Worked out on demand, since most of the effort is here.
    columns: Callable[[], Sequence[ListedColumn]]
    kind: Literal["table", "view"] = "table"
    owner: str = ""
    is_temporary: bool = False
    # Shown to a view's owners alone.
    sql: str | None = None
    is_own: bool = False
    may_write: bool = False
    # The name that its grants are on, which for a stream's tables is the stream's.
    granted_as: str = ""


class ListedSchema(NamedTuple):
    tenant: str
    name: str
    description: str = ""
    owner: str = ""


class SystemTable(NamedTuple):
    description: str
    columns: tuple[Column, ...]
    open: Callable[[Viewpoint, Scope], Relation]


class Listings:
    def __init__(
        self, viewpoint: Viewpoint, transformer: Transformer, scope: Scope, system_tables: Mapping[str, SystemTable]
    ) -> None:
        self.system_tables = system_tables
        self._caller = viewpoint.caller
        self._workspace = viewpoint.workspace
        self._transformer = transformer
        self._scope = scope
        self._ancestry = Ancestry()
        self._policies: list[Policy] = []
        self._definitions: dict[str, Definition] = {}
        self._owners: dict[str, str] = {}
        self._named_schemas: list[ListedSchema] = []
        # The grantee and the right, by the name granted and its owner.
        self._grants: dict[tuple[str, str], list[tuple[str, str]]] = {}

    def gather(self, db: Connection) -> None:
        """The part that needs the control store, which must come first."""
        caller, own_temporary = self._caller, self._workspace.temporary_schema
        tables = catalog.where(db, rights.held_by(caller, "select"), order_by="created_at")
        tables = [each for each in tables if not each.is_temporary or each.name.split(".")[1] == own_temporary]
        masked = set(db.scalars(select(mask_sets.c.table_id)))
        self._policies = [
            Policy(table, caller.name, (), ())
            if table.owner_id in caller.acts_as and table.id not in masked
            else policy_on(db, caller, TableName.parse(table.name, caller.tenant))
            for table in tables
        ]
        found = heads.heads_of(db, [each.id for each in tables if each.kind != "stream"]) | dict(self._workspace.drafts)
        for policy in (each for each in self._policies if each.table.id in found):
            self._definitions[policy.table.id] = definition = found[policy.table.id].definition
            self._ancestry.add_table(db, Ancestor.of(policy.table), policy.stored)
            self._ancestry.add_ancestors(db, Ancestor.of(policy.table), definition)
        named = db.execute(select(schemas).where(schemas.c.tenant_id == caller.tenant_id)).all()
        is_known = grants.c.owner_id.in_(caller.acts_as) | grants.c.grantee_id.in_(caller.acts_as)
        granted = db.execute(select(grants).where(is_known, rights.is_in_force(caller.at))).all()
        ids = [each.owner_id for each in tables] + [row.owner_id for row in (*named, *granted)]
        ids += [row.grantee_id for row in granted]
        self._owners = names = principals.names_of(db, ids)
        for row in (each for each in granted if each.grantee_id in names):
            held = self._grants.setdefault((row.table_name, names[row.owner_id]), [])
            held.append((names[row.grantee_id], row.privilege))
        self._named_schemas = [
            ListedSchema(caller.tenant, row.name.partition(".")[2], row.description, self._owners[row.owner_id])
            for row in named
        ]

    @cached_property
    def schemas(self) -> list[ListedSchema]:
        """Those with a table that the reader may read, and those of its tenant that were made by name."""
        implied = {each.name[:2]: ListedSchema(*each.name[:2], owner=each.owner) for each in self.tables}
        return sorted((implied | {each[:2]: each for each in self._named_schemas}).values())

    @cached_property
    def tables(self) -> list[Listing]:
        """The oldest first."""
        streams = [policy.table for policy in self._policies if policy.table.kind == "stream"]
        states = self._transformer.states(streams, self._scope) if streams else {}
        audit = TableName(self._caller.tenant, "system", "audit")
        found = [Listing(audit, "The audit log.", partial(listed, AUDIT_COLUMNS))]
        for key, each in self.system_tables.items():
            found.append(Listing(audit._replace(table=key), each.description, partial(listed, each.columns)))
        for policy in self._policies:
            table = policy.table
            name, is_own = TableName(*table.name.split(".")), table.owner_id in self._caller.acts_as
            shown, owner = cache(partial(self._columns_of, policy)), self._owners[table.owner_id]
            listing = Listing(name, table.description, shown, owner=owner, is_own=is_own, granted_as=table.name)
            if table.kind == "stream":
                for suffix, columns in tables_of(policy, states[table.id]):
                    found.append(listing._replace(name=name._replace(table=name.table + suffix), columns=columns.copy))
                continue
            view = self._definitions[table.id].view
            may_write = not view and (is_own or any(right == "write" for _, right in self.grants_on(listing)))
            sql = view.sql if view and is_own else None
            found.append(
                listing._replace(kind=table.kind, is_temporary=table.is_temporary, sql=sql, may_write=may_write)
            )
        return found

    def grants_on(self, listing: Listing) -> list[tuple[str, str]]:
        """Each grantee and right: all of them for an owner, and otherwise the reader's own."""
        names = (listing.granted_as, rights.schema_of(listing.granted_as))
        return [each for name in names for each in self._grants.get((name, listing.owner), ())]

    def _columns_of(self, policy: Policy) -> list[ListedColumn]:
        self._scope.check()
        table = PlainTable(policy, self._definitions[policy.table.id].columns, self._ancestry, Eyes((self._caller,)))
        return [
            ListedColumn(each.name, shown.type, each.description, each.not_null, each.default)
            for each, shown in table.shown()
        ]


def listed(columns: Sequence[Column]) -> list[ListedColumn]:
    return [ListedColumn(column.name, column.type) for column in columns]


def tables_of(policy: Policy, state: State) -> Iterator[tuple[str, list[ListedColumn]]]:
    sight = policy.sight(state.model)
    for suffix, each in stream_tables.offered(state.model, state.options).items():
        if sight.shows_table(each.table):
            shown = ((name, field) for name, field in each.fields.items() if sight.shows(field))
            fields = [ListedColumn(name, sight.column(name, field).type, field.description) for name, field in shown]
            yield suffix, listed(each.system_columns) + fields
    yield stream_tables.RAW, listed(_RAW_COLUMNS if sight.paths is None else _RAW_COLUMNS[: -len(ORIGIN_COLUMNS)])
    if policy.is_open:
        yield stream_tables.QUARANTINE, listed(_QUARANTINE_COLUMNS)
