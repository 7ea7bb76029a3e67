"""The columns of cards, and the strands that run between them."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from fondaco.lineage.exploring.models import Column, Port
from fondaco.lineage.exploring.ties import Ties
from fondaco.lineage.inquiry import Inquiry
from fondaco.lineage.links import Flow, Node
from fondaco.lineage.models import Direction
from fondaco.tables import heads
from fondaco.tables.paths import Keys, format_path


class Columns:
    def __init__(self, inquiry: Inquiry, ties: Ties) -> None:
        self._inquiry = inquiry
        self._ties = ties
        self._defined: dict[str, list[Column]] = {}
        # Links also name columns that are gone, that the platform adds, or that lie outside.
        self._linked: dict[str, dict[str, Column]] = defaultdict(dict)
        self._onward: dict[tuple[str, Direction], dict[str, list[Port]]] = {}
        self._by_keys = cache(self._typed_by_keys)

    def of(self, card: str) -> dict[str, Column]:
        """By label, in the table's order."""
        self.read([card])
        return {each.label: each for each in self._defined[card]} | self._linked[card]

    def read(self, cards: Iterable[str]) -> None:
        inquiry, builds = self._inquiry, {}
        for card in (each for each in cards if each not in self._defined):
            node = self._ties.nodes.get(card)
            self._defined[card] = [_column(each.suffix, each.name) for each in inquiry.typed(node)] if node else []
            if node and (found := inquiry.places.of(node)):
                builds[found[-1].id] = card, node
        for build, head in heads.heads_of(inquiry.db, builds).items() if builds else ():
            card, node = builds[build]
            keys = (each.key for each in head.definition.columns)
            self._defined[card] += [_column("", key) for key in keys if inquiry.sight.knows_column(node, (key,))]

    def onward(self, card: str, direction: Direction, among: Iterable[str] | None = None) -> dict[str, list[Port]]:
        """Where each of its columns leads on that side."""
        if among is None and (card, direction) in self._onward:
            return self._onward[card, direction]
        found, ties = defaultdict(list), self._ties.of(card, direction)
        for far in ties if among is None else (each for each in among if each in ties):
            ends = (card, far) if direction == "downstream" else (far, card)
            for link in ties[far]:
                for flow in (each for each in link.flows if each.to and self._inquiry.sight.knows_ends(link, each)):
                    source = self._port(ends[0], self._source(link.source, flow))
                    target = self._port(ends[1], _column("", flow.to))
                    near, onward = (source, target) if direction == "downstream" else (target, source)
                    found[near.column].append(onward)
        if among is None:
            self._onward[card, direction] = found
        return found

    def _port(self, card: str, column: Column) -> Port:
        self._linked[card][column.label] = column
        return Port(card, column.label)

    def _source(self, node: Node, flow: Flow) -> Column:
        if flow.suffix != "__raw" or not flow.keys:
            return _column(flow.suffix, flow.column)
        path = format_path(flow.keys)
        return self._by_keys(node).get(flow.keys, Column(f"$.{path}", path=path))

    def _typed_by_keys(self, stream: Node) -> dict[Keys, Column]:
        return {each.keys: _column(each.suffix, each.name) for each in self._inquiry.typed(stream)}


def _column(suffix: str, name: str) -> Column:
    """A stream's card also has the columns of its other tables, such as `items.sku`."""
    suffix = "" if suffix == "__latest" else suffix
    return Column(f"{suffix.removeprefix('__')}.{name}" if suffix else name, suffix, name)
