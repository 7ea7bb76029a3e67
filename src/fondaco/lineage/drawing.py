"""Turns steps and uses into the nodes and edges that one reader is shown."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal, NamedTuple

from fondaco.lineage.activity import Use
from fondaco.lineage.builds import Places
from fondaco.lineage.fields import TypedColumn
from fondaco.lineage.links import Flow, Link, Node
from fondaco.lineage.models import EdgeKind, Graph, GraphEdge, GraphNode
from fondaco.lineage.sight import Sight
from fondaco.lineage.walk import Step
from fondaco.tables.paths import Path, format_path


class Shown(NamedTuple):
    kind: str
    name: str
    dropped: bool = False

    @property
    def id(self) -> str:
        return f"{self.kind}:{self.name}"


def actors(sight: Sight, use: Use, tenant: str) -> Iterator[Node]:
    """Who made a use of a table in that tenant. A task that may not be named appears as whom it ran as."""
    task = use.task_node
    yield task if task and sight.knows(task) else Node("user", use.principal or "")
    if use.client and not task:
        yield Node("application", use.client)
    if use.tenant != tenant:
        yield Node("tenant", use.tenant)


def hidden_end(link: Link, *, downstream: bool) -> Shown:
    """All that is hidden in a tenant is one node, so it tells neither how much there is nor what follows."""
    return Shown("hidden", (link.reported_in or link.target.tenant) if downstream else "")


class Drawing:
    def __init__(self, places: Places, sight: Sight, limit: int, *, downstream: bool) -> None:
        self.cut_by: set[Literal["depth", "limit"]] = set()
        self.depths: dict[Shown, int] = {}
        self._places = places
        self._sight = sight
        self._limit = limit
        self._downstream = downstream
        self._edges: dict[tuple[Shown, Shown, EdgeKind], tuple[datetime, datetime | None]] = {}

    def whole(self, node: Node) -> Shown:
        return Shown(self._places.kind(node), node.name, self._places.is_dropped(node))

    def column(self, node: Node, name: str, suffix: str = "") -> Shown:
        return Shown("column", f"{node.name}{suffix}.{name}", self._places.is_dropped(node))

    def path(self, node: Node, path: Path) -> Shown:
        return Shown("path", f"{node.name}:{format_path(path)}", self._places.is_dropped(node))

    def source_of(self, node: Node, flow: Flow) -> Shown:
        if flow.suffix == "__raw" and flow.keys:
            return self.path(node, flow.keys)
        return self.column(node, flow.column, flow.suffix)

    def add_root(self, root: Shown) -> None:
        if root not in self.depths and self._has_room():
            self.depths[root] = 0

    def add(self, near: Shown, far: Shown, kind: EdgeKind, first_at: datetime, last_at: datetime | None) -> None:
        """Edges of one kind between two nodes are one, with the earliest start and the latest end."""
        if near == far or near not in self.depths or (far not in self.depths and not self._has_room()):
            return
        self.depths.setdefault(far, self.depths[near] + 1)
        key = (near, far, kind) if self._downstream else (far, near, kind)
        first, last = self._edges.get(key, (first_at, last_at))
        self._edges[key] = min(first, first_at), last and last_at and max(last, last_at)

    def add_typed(self, stream: Node, column: TypedColumn) -> None:
        ends = self.path(stream, column.keys), self.column(stream, column.name, column.suffix)
        near, far = ends if self._downstream else ends[::-1]
        self.add(near, far, "typed", column.since, column.until)

    def add_hidden(self, near: Shown, step: Step) -> None:
        link = step.link
        self.add(near, hidden_end(link, downstream=self._downstream), link.kind, link.first_at, link.last_at)

    def add_use(self, near: Iterable[Shown], table: Node, use: Use) -> None:
        kind: EdgeKind = "read" if self._downstream else "wrote"
        for each in near:
            for actor in actors(self._sight, use, table.tenant):
                self.add(each, self.whole(actor), kind, use.first_at, use.last_at)

    def graph(self) -> Graph:
        nodes = {
            each.id: GraphNode(id=each.id, depth=depth, **each._asdict())
            for each, depth in reversed(self.depths.items())
        }
        edges = [
            GraphEdge(source=source.id, target=target.id, kind=kind, first_at=first, last_at=last)
            for (source, target, kind), (first, last) in sorted(self._edges.items(), key=lambda each: each[0])
        ]
        ordered = sorted(nodes.values(), key=lambda each: (each.depth, each.id))
        return Graph(nodes=ordered, edges=edges, cut_by=sorted(self.cut_by))

    def _has_room(self) -> bool:
        if len(self.depths) >= self._limit:
            self.cut_by.add("limit")
        return len(self.depths) < self._limit
