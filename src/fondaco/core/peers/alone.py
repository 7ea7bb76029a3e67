"""What a node may ask about the others. Embedded, it has none, so all work is its own and nothing is stored."""

import socket
import threading
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection

from fondaco import __version__
from fondaco.core.clock import Clock
from fondaco.core.models import new_id
from fondaco.core.peers.models import Load, Node
from fondaco.core.settings import NodeSettings, Role


class Answers(NamedTuple):
    # By the nodes' ids.
    given: dict[str, Any]
    # The names of those that are still members, and gave none.
    silent: list[str]


class Peers:
    # How often a job must look whether it is still this node's.
    review_seconds = float("inf")

    def __init__(self, settings: NodeSettings, clock: Clock) -> None:
        self.settings = settings
        # They change whenever the node has been given up and joins again.
        self.id = new_id()
        self.joined_at = clock.now()
        # By their ids, as of the last heartbeat.
        self.others: Mapping[str, Node] = {}
        self.is_draining = False
        self.load: Callable[[], Load] = Load
        self._clock = clock
        self._started_at = clock.now()
        self._handlers: dict[str, Callable[[Any], Any]] = {}

    def report(self) -> Node:
        return Node(
            name=self.settings.name or socket.gethostname(),
            version=__version__,
            roles=list(self.settings.roles),
            state="draining" if self.is_draining else "serving",
            started_at=self._started_at,
            seen_at=self._clock.now(),
            load=self.load(),
        )

    def has(self, role: Role) -> bool:
        return role in self.settings.roles

    def on(self, kind: str, handler: Callable[[Any], Any]) -> None:
        """Do this errand for other nodes, in a thread. Its body and answer are what JSON can hold."""
        self._handlers[kind] = handler

    def join(self) -> None:
        pass

    def drain(self) -> None:
        self.is_draining = True

    def leave(self) -> None:
        pass

    def everyone(self) -> list[Node]:
        return [self.report()]

    def is_live(self) -> bool:
        """False once the others may have given this node up."""
        return True

    def is_member(self, db: Connection, node_id: str) -> bool:
        """A fence for a transaction: the node has not been given up since it had this id."""
        return True

    def is_mine(self, key: str) -> bool:
        """Whether background work on a table, or a job, falls to this node. For a moment two nodes may think so."""
        return self.has("background")

    def tenure(self, job: str, stopping: threading.Event) -> threading.Event | None:
        """If the job is this node's, an event that is set when it no longer is. Ask between its rounds."""
        return stopping if self.is_mine(job) else None

    def pass_on(self, key: str, kind: str, body: Any) -> bool:
        """Send an errand to the node to which `key` falls. False if that is no other node."""
        return False

    def ask(self, kind: str, body: Any, seconds: float) -> Answers:
        """Have all other nodes do an errand."""
        return Answers({}, [])
