"""Tables as OpenLineage datasets, with no more than one exporter may know of them."""

from collections.abc import Collection
from contextlib import suppress
from functools import cache

from sqlalchemy import Connection

from fondaco.access import rights
from fondaco.access.terms import covers
from fondaco.core.errors import AccessDenied, InvalidRequest, NotFound
from fondaco.governed.descriptions import Descriptions
from fondaco.governed.workspace import Workspace
from fondaco.identity.models import Caller
from fondaco.lineage.openlineage.outgoing import Part, facet
from fondaco.sql.derived import Derived
from fondaco.tables import catalog, heads
from fondaco.tables.definition import Ancestor
from fondaco.tables.models import Table
from fondaco.tables.schema import tables

_SUBTYPES = {"copy": "IDENTITY", "expression": "TRANSFORMATION", "count": "AGGREGATION"}


class Datasets:
    """For one page of events. Schemas and column lineage are as they are now."""

    def __init__(
        self, db: Connection, caller: Caller, namespace: str, descriptions: Descriptions, derived: Derived
    ) -> None:
        self._db = db
        self._caller = caller
        self._namespace = namespace
        self._descriptions = descriptions
        self.now = cache(self._now)
        self.schemas = cache(self._schemas)
        self._edges = cache(lambda name: derived.edges(caller, name))

    def manages(self, table: Ancestor) -> bool:
        now = self.now(table)
        is_granted = now is not None and "manage" in rights.rights_on(self._db, self._caller, now)
        return is_granted or table.owner_id in self._caller.acts_as

    def name(self, table: Ancestor, suffix: str = "") -> str:
        """The present one, since tools build under one name and then swap in another."""
        return (self.now(table) or table).name + suffix

    def input(self, table: Ancestor, suffix: str = "") -> Part:
        name, now = self.name(table, suffix), self.now(table)
        fields = self.schemas(now).get(name) if now else None
        return {"namespace": self._namespace, "name": name, "facets": facet("schema", fields=fields) if fields else {}}

    def output(self, table: Ancestor, inputs: Collection[Part]) -> Part:
        """With the lineage of its columns from these inputs."""
        dataset, names = self.input(table), {each["name"] for each in inputs}
        shown = {each["name"].lower(): each["name"] for each in dataset["facets"].get("schema", {}).get("fields", ())}
        fields: dict[str, dict[tuple[str, str], Part]] = {}
        with suppress(NotFound, AccessDenied):
            for edge in self._edges(dataset["name"]) if shown and names else ():
                *source, column = edge.source.split(".", 3)
                if (name := ".".join(source)) in names and (field := shown.get(edge.to.split(".", 3)[3].lower())):
                    how = [{"type": "DIRECT", "subtype": _SUBTYPES[edge.how]}]
                    origin = {"namespace": self._namespace, "name": name, "field": column, "transformations": how}
                    fields.setdefault(field, {})[name, column] = origin
        if fields:
            lineage = {field: {"inputFields": list(origins.values())} for field, origins in fields.items()}
            dataset["facets"] |= facet("columnLineage", fields=lineage)
        return dataset

    def read_by(self, view: Table) -> list[Part]:
        query = heads.head_of(self._db, view).definition.view
        assert query is not None
        workspace, tenant = Workspace(query.search_path), view.name.partition(".")[0]
        names = set()
        for use in query.uses:
            # A view outlives its tables, whose names may then lead nowhere.
            with suppress(NotFound, InvalidRequest):
                names.add(workspace.name_of(self._db, use.reference.parts, tenant))
        return [
            self.input(Ancestor.of(table), str(name).removeprefix(table.name))
            for name in sorted(names)
            if (table := catalog.find(self._db, name)) and rights.rights_on(self._db, self._caller, table)
        ]

    def _now(self, table: Ancestor) -> Table | None:
        """Itself or its rebuild, if the caller has a right on it."""
        in_place = (tables.c.name == table.name) & (tables.c.owner_id == table.owner_id)
        found = catalog.where(self._db, catalog.LIVE, tables.c.id == table.id) or catalog.where(
            self._db, catalog.LIVE, in_place
        )
        return next((each for each in found if rights.rights_on(self._db, self._caller, each)), None)

    def _schemas(self, table: Table) -> dict[str, list[Part]]:
        """The columns that the caller may read, by table, of which a stream has several."""
        found: dict[str, list[Part]] = {table.name: []}
        if table.kind == "stream":
            with suppress(NotFound, AccessDenied):
                for field in self._descriptions.fields(self._caller, table.name).fields:
                    found.setdefault(field.table, []).append(_field(field.column, field.type))
            return found
        held = rights.holdings_on(self._db, self._caller, table.name, table.owner_id)
        for column in heads.head_of(self._db, table).definition.columns:
            if any(each.right == "select" and covers(each.terms.paths, (column.key,)) for each in held):
                found[table.name].append(_field(column.name, column.type))
        return found


def _field(name: str, type_: str) -> Part:
    # An enumeration's type lists its values.
    return {"name": name, "type": "ENUM" if "'" in type_ else type_}
