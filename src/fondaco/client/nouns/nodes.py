from collections.abc import Sequence
from datetime import datetime

from fondaco.client.connection import Noun, path
from fondaco.client.records import Record


class Node(Record, frozen=True):
    name: str
    version: str
    roles: list[str]
    state: str
    started_at: datetime
    seen_at: datetime
    load: dict[str, int]


class RoleLoad(Record, frozen=True):
    role: str
    nodes: int
    wanted_nodes: int
    load: dict[str, int]


class Nodes(Noun):
    """For accounts of the operator's tenant."""

    def list(self) -> Sequence[Node]:
        return self._api.items(path("nodes"), "nodes", Node)

    def load(self) -> Sequence[RoleLoad]:
        """Each role's load, and how many nodes it should have."""
        return self._api.items(path("nodes", "load"), "roles", RoleLoad)
