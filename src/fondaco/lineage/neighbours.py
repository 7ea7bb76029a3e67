"""Reads the links around nodes, from the index of definitions and from what other tools have reported."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache

from sqlalchemy import ColumnElement, Connection, func, select

from fondaco.access.rights import schema_of
from fondaco.identity.schema import tenants
from fondaco.lineage.builds import Places
from fondaco.lineage.fields import typed_columns
from fondaco.lineage.links import Flow, Link, Node, Window, in_batches, packed
from fondaco.lineage.openlineage.schema import reported_edges as reported
from fondaco.lineage.schema import links
from fondaco.tables.paths import Keys

_MAX_ROWS = 50_000
_OF_COLUMNS = {"column": "table", "dataset_column": "dataset"}
_DEFINED = select(
    *links.c["source_kind", "source", "source_scope", "target_kind", "target", "target_scope"],
    *links.c["kind", "since", "until", "flows"],
).where(links.c.until.is_(None) | (links.c.until > links.c.since))
_REPORT = (
    *reported.c["source_kind", "source", "source_owner_id", "target_kind", "target", "target_owner_id", "reporter_id"],
    tenants.c.name,
)


class Neighbours:
    def __init__(self, db: Connection, window: Window) -> None:
        self.places = Places(db, window.since)
        self.window = window
        self.max_rows = _MAX_ROWS
        # Set once there were more links than one reading takes.
        self.is_cut = False
        self._db = db
        self._keys = cache(self._keys_of_columns)

    def around(self, nodes: Collection[Node], *, downstream: bool, columns: bool) -> list[Link]:
        """Those that leave the nodes, or else those that arrive."""
        end = "source" if downstream else "target"
        names = {each.name for each in nodes}
        in_schema = defaultdict(list)
        for node in (each for each in nodes if downstream and each.kind == "table"):
            in_schema[Node("table", schema_of(node.name), node.scope)].append(node)
        found: list[Link] = []
        for batch in in_batches(names | {each.name for each in in_schema}):
            for link in self._defined(links.c[end].in_(batch)):
                found += [link._replace(source=each) for each in in_schema.get(link.source, ())] or [link]
            found += self._reported(reported.c[end].in_(batch), of_columns=False)
        if columns and names:
            # The backtick sorts after the dot before a column, and the underscores before a child table.
            in_range = reported.c[end].between(min(names), max(f"{name}`" for name in names))
            found += self._reported(in_range, of_columns=True)
        # A path ends at a reader or writer.
        beyond = "wrote" if downstream else "read"
        return self._placed([each for each in found if getattr(each, end) in nodes and each.kind != beyond])

    def among(self, scopes: Collection[str], tenant_id: str) -> list[Link]:
        """Those into what these principals own, and those that a tenant reported."""
        defined = self._defined(links.c.target_scope.in_(scopes))
        return self._placed([*defined, *self._reported(reported.c.tenant_id == tenant_id, of_columns=False)])

    def _placed(self, found: list[Link]) -> list[Link]:
        self.places.fetch(end.name for link in found for end in link[:2] if end.kind == "table")
        return [
            self._renamed(each) if each.kind == "derived" else each
            for each in found
            if each.source != each.target
            # A grant stays on the name of a dropped table, and gives nothing.
            and not (each.kind == "granted" and self.places.is_dropped(each.source, self.window.defined_since))
        ]

    def _renamed(self, link: Link) -> Link:
        """A definition has its sources' columns under the names that they had when it read them."""
        sources, targets = self.places.renamed(link.source), self.places.renamed(link.target)
        if not sources and not (targets and link.last_at):
            return link
        flows = (
            Flow(flow.suffix, column, (column, *flow.keys[1:]) if sources and flow.keys else flow.keys, flow.how, to)
            for flow in link.flows
            for column in sources.get(flow.column, [flow.column])
            for to in (targets if link.last_at else {}).get(flow.to, [flow.to])
        )
        return link._replace(packed_flows=packed(flows))

    def _defined(self, condition: ColumnElement[bool]) -> Iterator[Link]:
        window = self.window
        in_force = (links.c.since <= window.until) & (links.c.until.is_(None) | (links.c.until > window.defined_since))
        rows = self._db.execute(_DEFINED.where(condition, in_force).limit(self.max_rows)).all()
        self.is_cut |= len(rows) == self.max_rows
        for row in rows:
            kind, since, until, flows = row[6:]
            ended = until if until and until <= window.now else None
            yield Link(Node(*row[:3]), Node(*row[3:6]), kind, since, ended, flows)

    def _reported(self, condition: ColumnElement[bool], *, of_columns: bool) -> Iterator[Link]:
        is_of_columns = reported.c.source_kind.in_(_OF_COLUMNS)
        wanted = (
            select(*_REPORT, func.min(reported.c.first_at), func.max(reported.c.last_at))
            .join(tenants, tenants.c.id == reported.c.tenant_id)
            .where(condition, is_of_columns if of_columns else ~is_of_columns)
            .where(reported.c.last_at >= self.window.since, reported.c.first_at <= self.window.until)
            .group_by(*_REPORT)
        )
        rows = self._db.execute(wanted.limit(self.max_rows)).all()
        self.is_cut |= len(rows) == self.max_rows
        for row in rows:
            reporter_id, tenant, first_at, last_at = row[6:]
            source, column = _reported_end(row.source_kind, row.source, row.source_owner_id or tenant)
            target, to = _reported_end(row.target_kind, row.target, row.target_owner_id or tenant)
            flows = []
            if of_columns:
                name, suffix = self.places.split(source.name) if source.kind == "table" else (source.name, "")
                source = source._replace(name=name)
                keys = self._keys(source).get(("" if suffix == "__latest" else suffix, column), (column,))
                flows.append(Flow(suffix, column, keys, "expression", to))
            yield Link(source, target, "reported", first_at, last_at, packed(flows), reporter_id, tenant)

    def _keys_of_columns(self, node: Node) -> dict[tuple[str, str], Keys]:
        streams = (each for each in self.places.of(node) if each.kind == "stream")
        typed = (each for stream in streams for each in typed_columns(self._db, stream.id, node.name, self.window))
        return {("__raw", "payload"): ()} | {(each.suffix, each.name): each.keys for each in typed}


def _reported_end(kind: str, name: str, scope: str) -> tuple[Node, str]:
    if kind not in _OF_COLUMNS:
        return Node(kind, name, scope), ""
    *whole, column = name.split(".", 3) if kind == "column" else name.rsplit(".", 1)
    return Node(_OF_COLUMNS[kind], ".".join(whole), scope), column
