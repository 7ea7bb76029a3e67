"""What lies upstream or downstream, as a graph. It never leads on through what its reader may not see."""

from collections import defaultdict
from collections.abc import Sequence

from fondaco.lineage.activity import Use, Wanted
from fondaco.lineage.drawing import Drawing, Shown
from fondaco.lineage.inquiry import Inquiry
from fondaco.lineage.models import Graph
from fondaco.lineage.walk import Spot, Step


class Tracing:
    def __init__(self, inquiry: Inquiry, *, downstream: bool, by_column: bool) -> None:
        self._inquiry = inquiry
        self._sight = inquiry.sight
        self._downstream = downstream
        self._by_column = by_column or bool(inquiry.root.keys)
        self._drawing = Drawing(inquiry.places, inquiry.sight, inquiry.asked.limit, downstream=downstream)
        self._walk = inquiry.walk("column" if self._by_column else "table", self._admits, downstream=downstream)
        # What each spot is drawn as.
        self._drawn: dict[Spot, set[Shown]] = defaultdict(set)

    def begin(self) -> Wanted:
        """Follows the definitions, and says whose uses to fetch."""
        root = self._inquiry.root
        if self._by_column:
            self._draw_root_columns()
        else:
            self._add_root(root, self._drawing.whole(root.node))
        self._walk.start([root])
        self._draw_steps()
        return self._inquiry.wanted(self._walk)

    def finish(self, wanted: Wanted, uses: Sequence[Use]) -> Graph:
        drawing, tasks = self._drawing, defaultdict(list)
        for use in uses:
            spot = wanted.spots[use.tag or 0]
            if self._walk.reached[spot] >= self._walk.depth:
                drawing.cut_by.add("depth")
                continue
            drawing.add_use(sorted(self._drawn[spot]), spot.node, use)
            if (task := use.task_node) and self._sight.knows(task) and drawing.whole(task) in drawing.depths:
                tasks[self._walk.reached[spot] + 1].append(Spot(task))
        for depth in () if self._by_column else sorted(tasks):
            self._walk.start(tasks[depth], depth)
        self._draw_steps()
        drawing.cut_by |= self._walk.cut_by
        return drawing.graph()

    def _admits(self, step: Step) -> bool:
        link, flow = step.link, step.flow
        return self._sight.shows(link) and (flow is None or not flow.to or self._sight.knows_ends(link, flow))

    def _add_root(self, spot: Spot, shown: Shown) -> None:
        self._drawing.add_root(shown)
        self._drawn[spot].add(shown)

    def _draw_root_columns(self) -> None:
        root, drawing = self._inquiry.root, self._drawing
        if self._inquiry.places.kind(root.node) != "stream":
            if root.keys:
                self._add_root(root, drawing.column(root.node, root.keys[0]))
            return
        if root.keys and (self._downstream or not self._inquiry.root_columns):
            self._add_root(root, drawing.path(root.node, root.keys))
        for each in self._inquiry.root_columns:
            column = drawing.column(root.node, each.name, each.suffix)
            drawing.add_root(drawing.path(root.node, each.keys) if self._downstream else column)
            drawing.add_typed(root.node, each)

    def _draw_steps(self) -> None:
        steps, refused = self._walk.steps, self._walk.refused
        self._walk.steps, self._walk.refused = [], []
        for step in steps:
            near, far = self._ends(step)
            if step.near == self._inquiry.root:
                self._drawing.add_root(near)
            self._drawing.add(near, far, step.link.kind, step.link.first_at, step.link.last_at)
            self._drawn[step.far].add(far)
            if step.flow and not self._downstream:
                for column in self._inquiry.typed(step.far.node):
                    if (column.suffix, column.name) == (step.flow.suffix, step.flow.column):
                        self._drawing.add_typed(step.far.node, column)
        for step in (each for each in refused if self._sight.manages(each.near.node)):
            near = self._ends(step)[0]
            if step.near == self._inquiry.root:
                self._drawing.add_root(near)
            self._drawing.add_hidden(near, step)

    def _ends(self, step: Step) -> tuple[Shown, Shown]:
        """The near one first."""
        link, flow, drawing = step.link, step.flow, self._drawing
        if flow is None:
            ends = drawing.whole(link.source), drawing.whole(link.target)
        elif flow.to:
            ends = drawing.source_of(link.source, flow), drawing.column(link.target, flow.to)
        else:
            # A grant names no column of its own.
            ends = min(self._drawn[step.near], default=drawing.whole(link.source)), drawing.whole(link.target)
        return ends if self._downstream else (ends[1], ends[0])
