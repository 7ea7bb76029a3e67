from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from pydantic import Field

from fondaco.lineage.models import Direction, Period

MAX_UNFOLDINGS = 40


class SceneQuestion(Period, frozen=True):
    depth: int = Field(default=3, ge=1, le=10)
    # The most neighbours on each side of a node that are shown unasked.
    fan: int = Field(default=8, ge=1, le=50)
    usage: bool = False
    # Nodes by id. Each mention shows more neighbours on that side, or more columns.
    unfolded: list[tuple[Direction, str]] = Field(default=[], max_length=MAX_UNFOLDINGS)
    opened: list[str] = Field(default=[], max_length=MAX_UNFOLDINGS)
    opens_all: bool = False
    # A node's id and the label of the column whose path is followed.
    chosen: tuple[str, str] | None = None


class Column(NamedTuple):
    label: str
    # How to ask about it: by a name in the stream's table with this suffix, or else by a path.
    suffix: str = ""
    name: str | None = None
    path: str | None = None


class Port(NamedTuple):
    card: str
    column: str


@dataclass
class Card:
    id: str
    kind: str
    name: str
    dropped: bool = False
    is_managed: bool = False
    # How many neighbours on each side are not in the scene.
    beyond: dict[Direction, int] = field(default_factory=dict)
    columns: list[Column] = field(default_factory=list)
    columns_left_out: int = 0

    @property
    def is_table(self) -> bool:
        return self.kind in ("table", "view", "stream")


class Edge(NamedTuple):
    source: str
    target: str
    kind: str
    first_at: datetime | None = None
    last_at: datetime | None = None


@dataclass
class Scene:
    # The first is the table that was asked about.
    cards: dict[str, Card]
    edges: list[Edge]
    strands: list[tuple[Port, Port]] = field(default_factory=list)
    # The chosen column, and all that it comes from and goes into.
    path: set[Port] = field(default_factory=set)
    edges_left_out: int = 0
    is_full: bool = False
    # Set where there were too many links to count.
    has_more_than_counted: bool = False

    @property
    def root(self) -> Card:
        return next(iter(self.cards.values()))


class Hub(NamedTuple):
    name: str
    kind: str
    dependents: int
