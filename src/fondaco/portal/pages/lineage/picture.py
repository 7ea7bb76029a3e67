"""Where a scene's cards lie, and the lines between them. Lines bend only between layers, so none crosses a card."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from fondaco.lineage.exploring.models import Card, Edge, Port, Scene
from fondaco.portal.pages.lineage.layers import layered, levels_of

WIDTH, HEAD, ROW = 188, 48, 22
_GUTTER, _GAP, _LANE, _MARGIN, _PADDING = 64, 18, 12, 36, 5


class Box(NamedTuple):
    card: Card
    x: int
    y: int
    height: int


class Line(NamedTuple):
    # The ids of its ends on the page.
    source: str
    target: str
    kinds: list[str]
    path: str
    arrow: str
    is_lit: bool = False


@dataclass
class Picture:
    boxes: list[Box]
    lines: list[Line]
    strands: list[Line]
    width: int
    height: int


def key_of(port: Port) -> str:
    return f"{port.card} {port.column}"


def row_top(at: int) -> int:
    return HEAD + _PADDING + at * ROW


def picture_of(scene: Scene) -> Picture:
    return _Drafting(scene).picture()


class _Drafting:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._cards = list(scene.cards.values())
        self._numbers = {card: at for at, card in enumerate(scene.cards)}
        self._layering = layered(len(self._cards), (self._ends(each) for each in scene.edges))
        layers = self._layering.layers
        self._left = {each: _MARGIN + rank * (WIDTH + _GUTTER) for rank, layer in enumerate(layers) for each in layer}
        room = dict.fromkeys(self._left, (_LANE / 2, _LANE / 2))
        room |= {at: ((HEAD + _GAP) / 2, _height(card) - (HEAD - _GAP) / 2) for at, card in enumerate(self._cards)}
        self._level = {each: round(level) + _GAP for each, level in levels_of(self._layering, room).items()}
        self._bottom = round(max(self._level[each] + below for each, (_, below) in room.items())) + _GAP

    def picture(self) -> Picture:
        scene, kinds = self._scene, defaultdict(list)
        for edge in (each for each in scene.edges if each.source != each.target):
            kinds[edge.source, edge.target].append(edge.kind)
        drops = {
            Port(card.id, column.label): row_top(at) + (ROW - HEAD) // 2
            for card in self._cards
            for at, column in enumerate(card.columns)
        }
        boxes = [
            Box(card, self._left[at], self._level[at] - HEAD // 2, _height(card)) for at, card in enumerate(self._cards)
        ]
        return Picture(
            sorted(boxes, key=lambda each: (each.x, each.y)),
            [Line(*ends, found, *self._trace(*ends, 0, 0)) for ends, found in kinds.items()],
            [
                Line(key_of(a), key_of(b), [], *self._trace(a.card, b.card, drops[a], drops[b]), {a, b} <= scene.path)
                for a, b in reversed(scene.strands)
            ],
            max(self._left.values()) + WIDTH + _MARGIN,
            self._bottom,
        )

    def _ends(self, edge: Edge) -> tuple[int, int]:
        return self._numbers[edge.source], self._numbers[edge.target]

    def _trace(self, source: str, target: str, source_drop: int, target_drop: int) -> tuple[str, str]:
        """A line and its arrowhead. The drops are how far below the cards' heads it ends."""
        ends, drops = (self._numbers[source], self._numbers[target]), (source_drop, target_drop)
        is_turned = ends not in self._layering.routes
        first, *rest = self._layering.routes[ends[::-1] if is_turned else ends]
        first_drop, last_drop = drops[::-1] if is_turned else drops
        start = self._left[first] + WIDTH, self._level[first] + first_drop
        path, y = [f"M{start[0]} {start[1]}"], start[1]
        for each in rest:
            x, level = self._left[each], self._level[each] + last_drop * (each == rest[-1])
            path.append(f"H{x - _GUTTER}c{_GUTTER // 2} 0 {_GUTTER // 2 - 8} {level - y} {_GUTTER - 6} {level - y}h6")
            y = level
        arrow = f"M{start[0]} {start[1]}l6 -3.5v7z" if is_turned else f"M{self._left[rest[-1]]} {y}l-6 -3.5v7z"
        return "".join(path), arrow


def _height(card: Card) -> int:
    rows = len(card.columns) + bool(card.columns_left_out)
    return row_top(rows) + _PADDING if rows else HEAD
