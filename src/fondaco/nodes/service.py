"""Lists the nodes, and works out how many each role needs."""

import time
from collections.abc import Sequence
from math import ceil

from prometheus_client import generate_latest
from prometheus_client.metrics import MetricWrapperBase
from sqlalchemy import func, select

from fondaco.core import metrics
from fondaco.core.errors import AccessDenied
from fondaco.core.models import Model
from fondaco.core.peers.alone import Peers
from fondaco.core.peers.models import Load, Node
from fondaco.core.settings import MB, ROLES, Role, Settings
from fondaco.core.store import Store
from fondaco.identity.models import Caller
from fondaco.identity.tenants import FIRST_TENANT
from fondaco.sql.active import ActiveQueries
from fondaco.streams.inbox import Inbox
from fondaco.tasks.leases import IS_NEXT
from fondaco.tasks.schema import runs

_RATE_SECONDS = 5


class RoleLoad(Model, frozen=True):
    role: Role
    nodes: int
    wanted_nodes: int
    load: dict[str, int]


class Nodes:
    def __init__(self, peers: Peers, store: Store, inbox: Inbox, queries: ActiveQueries, settings: Settings) -> None:
        self._peers = peers
        self._store = store
        self._inbox = inbox
        self._queries = queries
        self._settings = settings
        self._counted = (time.monotonic(), _value_of(metrics.INGESTED_BYTES))
        self._ingest_rate = 0
        peers.load = self._own_load

    def list(self, caller: Caller) -> list[Node]:
        _require_operators_tenant(caller)
        return sorted(self._peers.everyone(), key=lambda node: (node.name, node.started_at))

    def unfit_for(self, role: Role | None) -> str | None:
        """Why a load balancer should send such work elsewhere."""
        if self._peers.is_draining:
            return "This node is shutting down."
        if not self._peers.is_live():
            return "This node cannot reach the database."
        return f"This node does not have the role {role}." if role and not self._peers.has(role) else None

    def load(self, caller: Caller) -> Sequence[RoleLoad]:
        """The same on every node, to within a heartbeat."""
        nodes, found = self.list(caller), []
        demands = self._demands(nodes)
        for role in ROLES:
            count = sum(role in node.roles and node.state == "serving" for node in nodes)
            needed = max(ceil(amount / carried) for amount, carried in demands[role].values())
            # A backlog says that nodes are too few, but not how few.
            wanted = max(min(needed, 2 * count), 1)
            load = {name: amount for name, (amount, _) in demands[role].items()}
            found.append(RoleLoad(role=role, nodes=count, wanted_nodes=wanted, load=load))
        return found

    def metrics(self, caller: Caller) -> bytes:
        for each in self.load(caller):
            metrics.NODES.labels(each.role).set(each.nodes)
            metrics.WANTED_NODES.labels(each.role).set(each.wanted_nodes)
        return generate_latest()

    def _demands(self, nodes: Sequence[Node]) -> dict[Role, dict[str, tuple[int, float]]]:
        """Each measure, and how much of it one node is to carry."""
        target, loads = self._settings.node, [node.load for node in nodes]
        queued, running = sum(each.queued_queries for each in loads), sum(each.running_queries for each in loads)
        untyped = self._inbox.untyped() if self._settings.typing.background else []
        is_due = IS_NEXT & (runs.c.due_at <= self._store.clock.now())
        with self._store.read() as db:
            task_runs = db.scalar(select(func.count()).select_from(runs).where(is_due | (runs.c.state == "running")))
        backlog = target.target_backlog_mb * MB
        return {
            "ingest": {
                "bytes_per_second": (sum(each.ingest_bytes_per_second for each in loads), target.target_ingest_mb * MB),
                "kafka_lag": (sum(each.kafka_lag for each in loads), target.target_kafka_lag),
            },
            "query": {
                "queries": (queued + running, target.target_queries),
                "queued_queries": (queued, target.target_queries),
            },
            "background": {
                "unflushed_bytes": (sum(lane.pending_bytes for lane in self._inbox.pending()), backlog),
                "untyped_bytes": (sum(lane.untyped_bytes for lane in untyped), backlog),
                "task_runs": (task_runs or 0, self._settings.tasks.concurrency),
            },
        }

    def _own_load(self) -> Load:
        now, total = time.monotonic(), _value_of(metrics.INGESTED_BYTES)
        then, earlier = self._counted
        if now - then >= _RATE_SECONDS:
            self._counted, self._ingest_rate = (now, total), round((total - earlier) / (now - then))
        return Load(
            running_queries=self._queries.count("running"),
            queued_queries=self._queries.count("queued"),
            ingest_bytes_per_second=self._ingest_rate,
            kafka_lag=int(_value_of(metrics.KAFKA_LAG)),
        )


def _value_of(metric: MetricWrapperBase) -> float:
    return next(iter(metric.collect())).samples[0].value


def _require_operators_tenant(caller: Caller) -> None:
    """As for metrics, so that an autoscaler needs only a service account."""
    if caller.tenant != FIRST_TENANT:
        raise AccessDenied(f"Only accounts of tenant {FIRST_TENANT!r} may see the nodes and their metrics.")
