"""The edges that an event describes, between our tables where the reporter has the right, and outsiders otherwise."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import Connection

from fondaco.access import rights
from fondaco.access.models import Right
from fondaco.engine.quoting import fold
from fondaco.identity.models import Caller
from fondaco.lineage.openlineage.incoming import Named, ReportedEvent
from fondaco.lineage.openlineage.namespaces import canonical, outside_name
from fondaco.tables import catalog
from fondaco.tables.names import TableName


class Node(NamedTuple):
    kind: str
    name: str
    owner_id: str | None = None
    # Which of a stream's tables, such as `__items`. It shows only in the names of columns.
    suffix: str = ""

    def column(self, field: str) -> "Node":
        if self.kind == "table":
            return Node("column", f"{self.name}{self.suffix}.{fold(field)}", self.owner_id)
        # The last dot ends the dataset's name, so a nested field may hold none.
        return Node("dataset_column", f"{self.name}.{field.replace('.', '/')}")


class Edge(NamedTuple):
    source: Node
    target: Node
    # What the target was taken for if the run reported it before making it.
    unmade: Node | None = None


class Resolver:
    def __init__(self, db: Connection, reporter: Caller, ours: set[str]) -> None:
        self._db = db
        self._reporter = reporter
        self._ours = ours
        self._nodes: dict[tuple[str, str, Right], Node] = {}

    def edges_of(self, event: ReportedEvent) -> Iterator[Edge]:
        job = Node("job", outside_name(event.job.namespace, event.job.name)) if event.job else None
        if job:
            yield from (Edge(self._node(each, "select"), job) for each in event.inputs or ())
        for output in [event.dataset] if event.dataset and not job else event.outputs or ():
            target = self._node(output, "write")
            unmade = _outside(output) if target.kind == "table" else None
            if job:
                yield Edge(job, target, unmade)
            for origin, field in output.column_lineage():
                source = self._node(origin, "select")
                yield Edge(source.column(origin.field), target.column(field), unmade and unmade.column(field))
                if not job:
                    yield Edge(source, target, unmade)

    def _node(self, dataset: Named, right: Right) -> Node:
        if (key := (dataset.namespace, dataset.name, right)) not in self._nodes:
            self._nodes[key] = self._table(dataset, right) or _outside(dataset)
        return self._nodes[key]

    def _table(self, dataset: Named, right: Right) -> Node | None:
        if canonical(dataset.namespace) not in self._ours:
            return None
        for name in _readings(dataset.name, self._reporter.tenant):
            table = catalog.find(self._db, name)
            if table and not table.is_temporary and right in rights.rights_on(self._db, self._reporter, table):
                return Node("table", table.name, table.owner_id, str(name).removeprefix(table.name))
        return None


def _outside(dataset: Named) -> Node:
    return Node("dataset", outside_name(dataset.namespace, dataset.name))


def _readings(name: str, tenant: str) -> list[TableName]:
    """Spark leaves out a schema that the query did not name, and others the database."""
    match name.replace('"', "").split("."):
        case [database, table]:
            return [TableName.of(parts, tenant) for parts in ([database, "public", table], [database, table])]
        # From a client's own database, another tenant's schema is called "tenant.schema".
        case [_, _, _] | [_, _, _, _] as parts:
            return [TableName.of(parts[-3:], tenant)]
        case _:
            return []
