"""Each kind of advice finds its leads, and applies a change through the service that checks the caller's rights."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from fondaco.advisor.kinds import cluster, history, materialise, unread, warehouse
from fondaco.advisor.looking import AdviceRow, Lead, Look, Tools
from fondaco.identity.models import Caller
from fondaco.sql.transactions import Step


class Kind(NamedTuple):
    leads: Callable[[Look], Awaitable[list[Lead]]]
    # The step notes the decision, and commits with the change.
    apply: Callable[[Tools, Caller, AdviceRow, Step], Awaitable[None]]


KINDS = {
    "warehouse": Kind(warehouse.leads, warehouse.apply),
    "unread": Kind(unread.leads, unread.apply),
    "history": Kind(history.leads, history.apply),
    "cluster": Kind(cluster.leads, cluster.apply),
    "materialise": Kind(materialise.leads, materialise.apply),
}
