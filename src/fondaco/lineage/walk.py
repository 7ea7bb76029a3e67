"""Follows links outwards from a table, or from a part of one, nearest first."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from fondaco.lineage.links import Flow, Link, Node, in_batches, overlap
from fondaco.lineage.neighbours import Neighbours
from fondaco.tables.paths import Keys

# Whole tables; the columns that values flow through; or whatever a change could break.
Mode = Literal["table", "column", "impact"]


class Spot(NamedTuple):
    node: Node
    # No keys are all of it.
    keys: Keys = ()


class Step(NamedTuple):
    link: Link
    flow: Flow | None
    near: Spot
    far: Spot
    depth: int


@dataclass
class Walk:
    neighbours: Neighbours
    mode: Mode
    downstream: bool
    depth: int
    limit: int
    admits: Callable[[Step], bool] = lambda _step: True
    # The columns of a stream that hold the keys where the walk starts, each after its table's suffix.
    typed_as: Collection[tuple[str, str]] = ()
    reached: dict[Spot, int] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    refused: list[Step] = field(default_factory=list)
    cut_by: set[Literal["depth", "limit"]] = field(default_factory=set)

    def start(self, spots: Iterable[Spot], depth: int = 0) -> None:
        """It may be started again, to go on from more spots."""
        edge = [each for each in spots if each not in self.reached]
        self.reached |= dict.fromkeys(edge, depth)
        while edge and "limit" not in self.cut_by:
            depth += 1
            if depth > self.depth:
                self._look_beyond(edge, depth)
                break
            edge = [step.far for step in self._steps_from(edge, depth) if self._take(step)]
        if self.neighbours.is_cut:
            self.cut_by.add("limit")

    def _look_beyond(self, edge: list[Spot], depth: int) -> None:
        """One more node is enough to know that there is more."""
        for batch in in_batches(edge, 100):
            if "depth" not in self.cut_by:
                for step in self._steps_from(batch, depth):
                    self._take(step)

    def _take(self, step: Step) -> bool:
        """Whether it leads somewhere new."""
        is_new = step.far not in self.reached
        if not self.admits(step):
            self.refused += [step] if step.depth <= self.depth else []
        elif is_new and (step.depth > self.depth or len(self.reached) >= self.limit):
            self.cut_by.add("depth" if step.depth > self.depth else "limit")
        else:
            self.steps.append(step)
            self.reached.setdefault(step.far, step.depth)
            return is_new
        return False

    def _steps_from(self, edge: list[Spot], depth: int) -> Iterator[Step]:
        spots = defaultdict(list)
        for spot in edge:
            spots[spot.node].append(spot)
        columns = self.mode == "column" or any(spot.keys for spot in edge)
        found = self.neighbours.around(spots, downstream=self.downstream, columns=columns)
        for link in sorted(found, key=lambda each: each[:3]):
            near, far = link[:2] if self.downstream else (link.target, link.source)
            for spot in spots[near]:
                if self._crosses_whole(link, spot):
                    yield Step(link, None, spot, Spot(far), depth)
                elif self.mode != "table":
                    onward = ((flow, self._onward(link, flow, spot)) for flow in link.flows)
                    yield from (
                        Step(link, flow, spot, Spot(far, keys), depth) for flow, keys in onward if keys is not None
                    )

    def _crosses_whole(self, link: Link, spot: Spot) -> bool:
        if self.mode == "column":
            return False
        # Nothing says which columns an outside job reads, so it may be any.
        return not spot.keys or link.target.kind == "job"

    def _onward(self, link: Link, flow: Flow, spot: Spot) -> Keys | None:
        """Where the spot's keys are at the flow's other end, if it carries them."""
        keys = spot.keys
        is_typed_as = self.downstream and not self.reached[spot] and (flow.suffix, flow.column) in self.typed_as
        if flow.how == "named":
            is_meant = is_typed_as or (flow.suffix, flow.column) == ("", *keys[:1])
            return () if self.mode == "impact" and is_meant else None
        if flow.how == "granted":
            return () if overlap(flow.keys or (), keys) else None
        source = (flow.column,) if flow.keys is None else flow.keys
        near, far = (source, (flow.to,)) if self.downstream else ((flow.to,), source)
        if not overlap(near, keys):
            return None
        return (*far, *keys[len(near) :]) if flow.how == "copy" else far
