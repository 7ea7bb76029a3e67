from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from fondaco.core.models import Input, Model

Direction = Literal["upstream", "downstream"]
EdgeKind = Literal["feeds", "typed", "derived", "view", "triggers", "granted", "read", "wrote", "reported"]


def _in_utc(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9999:
        raise ValueError("give a year from 1970 on")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, AfterValidator(_in_utc)]


class Period(Input, frozen=True):
    since: Moment | None = Field(default=None, description="Without it: what is defined, and 30 days of use.")
    until: Moment | None = Field(default=None, description="By default now. A time with no zone is in UTC.")


class Question(Period, frozen=True):
    column: str | None = Field(default=None, min_length=1, max_length=1000)
    path: str | None = Field(default=None, min_length=1, max_length=1000, description="Such as `items[].sku`.")
    depth: int = Field(default=5, ge=1, le=100, description="The most edges to follow in a row.")
    limit: int = Field(default=1000, ge=1, le=10_000, description="The most nodes to return.")

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if self.column and self.path:
            raise ValueError("give either column or path")
        return self


class GraphQuestion(Question, frozen=True):
    level: Literal["table", "column"] = Field(default="table", description="A column or a path implies `column`.")
    usage: bool = Field(default=True, description="Whether to add who read or wrote.")


class ClusterQuestion(Period, frozen=True):
    usage: bool = Field(default=False, description="Whether readers and writers tie tables together.")
    limit: int = Field(default=100, ge=1, le=10_000, description="The most clusters, and the most connectors.")


class GraphNode(Model, frozen=True):
    id: str
    kind: str
    name: str = Field(description="For a node of kind `hidden`, only a tenant's name, or nothing.")
    depth: int
    dropped: bool = False


class GraphEdge(Model, frozen=True):
    source: str
    target: str
    kind: EdgeKind
    first_at: datetime
    last_at: datetime | None = Field(description="The last use, or when a definition ended; null while it holds.")


class Graph(Model, frozen=True):
    nodes: list[GraphNode]
    edges: list[GraphEdge]
    cut_by: list[Literal["depth", "limit"]] = Field(description="Why there is more than this; empty if there is not.")


class Dependent(Model, frozen=True):
    kind: str
    name: str
    depth: int
    columns: list[str]
    last_used_at: datetime | None


class Consumer(Model, frozen=True):
    kind: str
    name: str
    last_used_at: datetime | None = Field(description="Null for a tenant that has a grant and has not used it.")


class Hidden(Model, frozen=True):
    tenant: str
    dependents: int


class Impact(Model, frozen=True):
    dependents: list[Dependent]
    consumers: list[Consumer]
    hidden: list[Hidden]
    cut_by: list[Literal["depth", "limit"]]


class Cluster(Model, frozen=True):
    number: int
    hub: str = Field(description="The member with the most edges.")
    members: list[str]


class Connector(Model, frozen=True):
    id: str
    clusters: list[int]
    is_only_way: bool = Field(description="Without it, the graph would fall into more parts.")


class Clusters(Model, frozen=True):
    clusters: list[Cluster]
    connectors: list[Connector]
    cut_by: list[Literal["limit"]]
