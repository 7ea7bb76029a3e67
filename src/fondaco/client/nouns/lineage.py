from datetime import date, datetime
from typing import Any, Literal, TypedDict, TypeVar, Unpack

from fondaco.client.connection import Noun, path
from fondaco.client.records import Record

T = TypeVar("T")
# One with no zone is in UTC.
Moment = datetime | date | str | None


class Node(Record, frozen=True):
    id: str
    kind: str
    name: str
    depth: int
    dropped: bool


class GraphEdge(Record, frozen=True):
    source: str
    target: str
    kind: str
    first_at: datetime
    last_at: datetime | None


class Graph(Record, frozen=True):
    nodes: list[Node]
    edges: list[GraphEdge]
    cut_by: list[str]


class Dependent(Record, frozen=True):
    kind: str
    name: str
    depth: int
    columns: list[str]
    last_used_at: datetime | None


class Consumer(Record, frozen=True):
    kind: str
    name: str
    last_used_at: datetime | None


class Hidden(Record, frozen=True):
    tenant: str
    dependents: int


class Impact(Record, frozen=True):
    dependents: list[Dependent]
    consumers: list[Consumer]
    hidden: list[Hidden]
    cut_by: list[str]


class Cluster(Record, frozen=True):
    number: int
    hub: str
    members: list[str]


class Connector(Record, frozen=True):
    id: str
    clusters: list[int]
    is_only_way: bool


class Clusters(Record, frozen=True):
    clusters: list[Cluster]
    connectors: list[Connector]
    cut_by: list[str]


class Question(TypedDict, total=False):
    column: str | None
    path: str | None
    since: Moment
    until: Moment
    depth: int
    limit: int


class GraphQuestion(Question, total=False):
    level: Literal["table", "column"]
    usage: bool


class Lineage(Noun):
    """An answer's `cut_by` names `depth` or `limit` if there is more than it holds."""

    def upstream(self, table: str, **asked: Unpack[GraphQuestion]) -> Graph:
        """What it is made from, and who wrote it."""
        return self._ask(path("lineage", table, "upstream"), Graph, **asked)

    def downstream(self, table: str, **asked: Unpack[GraphQuestion]) -> Graph:
        """What is made from it, and who read it."""
        return self._ask(path("lineage", table, "downstream"), Graph, **asked)

    def impact(self, table: str, **asked: Unpack[Question]) -> Impact:
        """What and whom a change to it, or to one column or path, would affect."""
        return self._ask(path("lineage", table, "impact"), Impact, **asked)

    def clusters(
        self, *, since: Moment = None, until: Moment = None, usage: bool = False, limit: int = 100
    ) -> Clusters:
        """Groups of closely linked nodes, and the nodes that connect them."""
        return self._ask(path("lineage-clusters"), Clusters, since=since, until=until, usage=usage, limit=limit)

    def _ask(self, route: str, answer: type[T], **asked: Any) -> T:
        query: dict[str, Any] = {
            key: each.isoformat() if isinstance(each, date) else each for key, each in asked.items()
        }
        return self._api.call("GET", route, answer, **query)
