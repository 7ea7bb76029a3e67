"""Who is reading, and what their session has of its own."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from sqlalchemy import Connection

from fondaco.core.names import InvalidName
from fondaco.engine.models import Relation
from fondaco.identity.models import Caller
from fondaco.tables import catalog, heads
from fondaco.tables.heads import Head
from fondaco.tables.models import Table, TableNotFound
from fondaco.tables.names import TEMPORARY, TableName

DEFAULT_SEARCH_PATH = ("public",)


@dataclass(frozen=True)
class Workspace:
    search_path: Sequence[str] = DEFAULT_SEARCH_PATH
    temporary_schema: str | None = None
    # Opens the control store with the transaction's own changes in it. By default, as it is.
    control: Callable[[], AbstractContextManager[Connection]] | None = None
    # By table id.
    drafts: Mapping[str, Head] = field(default_factory=dict)
    uploads: Mapping[str, Relation] = field(default_factory=dict)

    def head(self, db: Connection, table: Table) -> Head:
        return self.drafts.get(table.id) or heads.head_of(db, table)

    def name_of(self, db: Connection, parts: Sequence[str], tenant: str) -> TableName:
        """A bare name is a temporary table's, or in the search path. If it is nowhere, it is where a new one goes."""
        if self.temporary_schema and [part.lower() for part in parts[:-1]] == ["temp"]:
            own = self._qualified((TEMPORARY, parts[-1]), tenant)
            return own if catalog.find(db, own) else self._qualified(parts, tenant)
        if len(parts) > 1:
            return self._qualified(parts, tenant)
        schemas = [*filter(None, [self.temporary_schema]), *self.search_path]
        names = [self._qualified((schema, parts[0]), tenant) for schema in schemas]
        if found := next((name for name in names if catalog.find(db, name)), None):
            return found
        return (
            TableName(tenant, "pg_catalog", parts[0].lower())
            if parts[0].lower().startswith("pg_")
            else self.new_name(parts, tenant)
        )

    def new_name(self, parts: Sequence[str], tenant: str) -> TableName:
        if len(parts) == 1 and not self.search_path:
            raise InvalidName(f"Write {parts[0][:200]!r} with its schema, since the search path is empty.")
        return self._qualified((self.search_path[0], *parts) if len(parts) == 1 else parts, tenant)

    def _qualified(self, parts: Sequence[str], tenant: str) -> TableName:
        # A Postgres client stays in its own database, where another tenant's schema is called "tenant.schema".
        if parts[-2].count(".") == 1 and [part.lower() for part in parts[:-2]] in ([], [tenant]):
            parts = (*parts[-2].split("."), parts[-1])
        name = TableName.of(parts, tenant)
        if not name.schema.startswith(TEMPORARY):
            return name
        if name.schema not in (TEMPORARY, self.temporary_schema) or not self.temporary_schema:
            raise TableNotFound(name)
        return name._replace(schema=self.temporary_schema)


@dataclass(frozen=True)
class Viewpoint:
    caller: Caller
    # An owner can look through another principal's grants.
    as_principal: str | None = None
    keep_duplicates: bool = False
    workspace: Workspace = field(default_factory=Workspace)
    # For an engine on other machines: a stream's events are flushed and typed first.
    needs_files: bool = False


def full_name(caller: Caller, name: str) -> TableName:
    """Outside a session, a name without a schema is in the default one."""
    return Workspace().new_name(name.split("."), caller.tenant)
