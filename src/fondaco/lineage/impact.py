"""Who and what a change would affect. It leads on through what is hidden, and counts that by tenant."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime

from fondaco.lineage.activity import Use, Wanted
from fondaco.lineage.drawing import actors
from fondaco.lineage.inquiry import Inquiry
from fondaco.lineage.links import Node
from fondaco.lineage.models import Consumer, Dependent, Hidden, Impact
from fondaco.lineage.walk import Spot, Step


class Assessment:
    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        self._sight = inquiry.sight
        self._walk = inquiry.walk("impact", self._admits, downstream=True)

    def begin(self) -> Wanted:
        """Follows the definitions, and says whose uses to fetch."""
        self._walk.start([self._inquiry.root])
        return self._inquiry.wanted(self._walk)

    def finish(self, wanted: Wanted, uses: Sequence[Use]) -> Impact:
        """`uses` are summed, the latest first."""
        walk, root = self._walk, self._inquiry.root.node
        last_used: dict[Node, datetime | None] = {}
        for use in uses:
            for node in actors(self._sight, use, root.tenant) if use.tag is None else [wanted.spots[use.tag].node]:
                last_used.setdefault(node, use.last_at)
        tasks = (use.task_node for use in uses)
        walk.start((Spot(each) for each in dict.fromkeys(tasks) if each), 1)
        for step in walk.steps:
            if step.link.kind == "granted":
                last_used.setdefault(step.far.node, None)
            elif step.link.kind == "reported" and step.far.node.kind != "table":
                last_used.setdefault(step.far.node, step.link.last_at)
        consumers = [
            Consumer(kind=node.kind, name=node.name, last_used_at=at)
            for node, at in last_used.items()
            if node.kind in ("user", "application", "tenant")
        ]
        dependents, hidden = self._dependents(last_used)
        limit = self._inquiry.asked.limit
        if max(len(consumers), len(dependents)) > limit:
            walk.cut_by.add("limit")
        return Impact(
            dependents=dependents[:limit],
            consumers=sorted(consumers[:limit], key=lambda each: each.kind, reverse=True),
            hidden=[Hidden(tenant=tenant, dependents=count) for tenant, count in sorted(hidden.items())],
            cut_by=sorted(walk.cut_by),
        )

    def _admits(self, step: Step) -> bool:
        """To whom others have passed their tables on is their own affair."""
        return step.link.kind != "granted" or self._sight.shows(step.link)

    def _dependents(self, last_used: dict[Node, datetime | None]) -> tuple[list[Dependent], Counter[str]]:
        inquiry, sight, root = self._inquiry, self._sight, self._inquiry.root.node
        depths: dict[Node, int] = {}
        for spot, depth in self._walk.reached.items():
            if spot.node != root and spot.node.kind != "tenant":
                depths.setdefault(spot.node, depth)
        told, columns = set(), defaultdict[Node, set[str]](set)
        for link, flow, _, far, _ in self._walk.steps:
            if link.kind != "reported" or sight.may_learn(link):
                told.add(far.node)
                columns[far.node].update(each.to for each in ([flow] if flow else link.flows) if each.to)
        listed, hidden = [], Counter[str]()
        for node, depth in sorted(depths.items(), key=lambda each: (each[1], each[0])):
            if sight.knows(node) and (node in told or node.kind == "task"):
                known = sorted(each for each in columns[node] if sight.knows_column(node, (each,)))
                kind, at = inquiry.places.kind(node), last_used.get(node)
                listed.append(Dependent(kind=kind, name=node.name, depth=depth, columns=known, last_used_at=at))
            else:
                hidden[node.tenant] += 1
        return [*self._typed_tables(last_used.get(root)), *listed], hidden

    def _typed_tables(self, last_used_at: datetime | None) -> list[Dependent]:
        """A stream's own tables hold its paths as columns."""
        tables, name = defaultdict(set), self._inquiry.root.node.name
        for each in self._inquiry.root_columns:
            tables[each.suffix].add(each.name)
        return [
            Dependent(kind="stream", name=name + suffix, depth=0, columns=sorted(columns), last_used_at=last_used_at)
            for suffix, columns in sorted(tables.items())
        ]
