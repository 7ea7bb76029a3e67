from datetime import datetime
from typing import Literal

from fondaco.core.models import Model


class Load(Model, frozen=True):
    running_queries: int = 0
    queued_queries: int = 0
    ingest_bytes_per_second: int = 0
    kafka_lag: int = 0


class Node(Model, frozen=True):
    """What a node says of itself at each heartbeat."""

    name: str
    version: str
    # Text, since a later version may have a role that this one does not know.
    roles: list[str]
    state: Literal["serving", "draining"]
    started_at: datetime
    seen_at: datetime
    load: Load
