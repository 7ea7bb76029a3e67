"""Where a scene's cards lie, and the lines between them. Lines bend only between layers, so none crosses a card."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from fondaco.lineage.exploring.models import Card, Port, Scene
from fondaco.portal.pages.lineage.layers import layered, levels_of

WIDTH, HEAD, ROW = 188, 48, 22
_GUTTER, _GUTTER_FOR_STRANDS = 64, 84
_GAP, _LANE, _MARGIN, _PADDING = 18, 12, 36, 5
# Strands that pass a layer run side by side below their edge, as long as there are tracks.
_TRACK, _TRACKS = 5, 12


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


def row_top(at: int) -> int:
    return HEAD + _PADDING + at * ROW


def picture_of(scene: Scene) -> Picture:
    return _Drafting(scene).picture()


class _Drafting:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._cards = list(scene.cards.values())
        self._numbers = numbers = {card: at for at, card in enumerate(scene.cards)}
        self._layering = layered(
            len(self._cards), ((numbers[each.source], numbers[each.target]) for each in scene.edges)
        )
        layers = self._layering.layers
        self._gutter = gutter = _GUTTER_FOR_STRANDS if scene.strands else _GUTTER
        self._left = {each: _MARGIN + rank * (WIDTH + gutter) for rank, layer in enumerate(layers) for each in layer}
        self._drops = {
            Port(card.id, column.label): row_top(at) + (ROW - HEAD) // 2
            for card in self._cards
            for at, column in enumerate(card.columns)
        }
        self._tracks: dict[tuple[Port, Port], int] = {}
        room = dict.fromkeys(self._left, (_LANE / 2, _LANE / 2))
        for route, strands in self._bundles().items():
            self._tracks |= {each: _TRACK * min(at, _TRACKS) for at, each in enumerate(strands, 1)}
            room |= dict.fromkeys(route[1:-1], (_LANE / 2, _LANE / 2 + self._tracks[strands[-1]]))
        room |= {at: ((HEAD + _GAP) / 2, _height(card) - (HEAD - _GAP) / 2) for at, card in enumerate(self._cards)}
        self._level = {each: round(level) + _GAP for each, level in levels_of(self._layering, room).items()}
        self._bottom = round(max(self._level[each] + below for each, (_, below) in room.items())) + _GAP

    def picture(self) -> Picture:
        scene, kinds = self._scene, defaultdict(list)
        for edge in (each for each in scene.edges if each.source != each.target):
            kinds[edge.source, edge.target].append(edge.kind)
        boxes = [
            Box(card, self._left[at], self._level[at] - HEAD // 2, _height(card)) for at, card in enumerate(self._cards)
        ]
        return Picture(
            sorted(boxes, key=lambda each: (each.x, each.y)),
            [Line(*ends, found, *self._trace(*ends)) for ends, found in kinds.items()],
            [self._strand(*each) for each in reversed(scene.strands)],
            max(self._left.values()) + WIDTH + _MARGIN,
            self._bottom,
        )

    def _route(self, source: str, target: str) -> list[int]:
        """From left to right, also for an edge that runs back."""
        ends, routes = (self._numbers[source], self._numbers[target]), self._layering.routes
        return routes.get(ends) or routes[ends[::-1]]

    def _bundles(self) -> dict[tuple[int, ...], list[tuple[Port, Port]]]:
        found = defaultdict(list)
        for strand in sorted(self._scene.strands, key=lambda each: [self._drops[port] for port in each]):
            found[tuple(self._route(strand[0].card, strand[1].card))].append(strand)
        return found

    def _strand(self, source: Port, target: Port) -> Line:
        drops, track = (self._drops[source], self._drops[target]), self._tracks[source, target]
        traced = self._trace(source.card, target.card, drops, track)
        return Line(_key_of(source), _key_of(target), [], *traced, {source, target} <= self._scene.path)

    def _trace(self, source: str, target: str, drops: tuple[int, int] = (0, 0), track: int = 0) -> tuple[str, str]:
        """A line and its arrowhead. The drops are how far below the cards' heads it ends."""
        first, *rest = self._route(source, target)
        is_turned = first != self._numbers[source]
        first_drop, last_drop = drops[::-1] if is_turned else drops
        start = self._left[first] + WIDTH, self._level[first] + first_drop
        path, y, gutter = [f"M{start[0]} {start[1]}"], start[1], self._gutter
        for each in rest:
            x, level = self._left[each], self._level[each] + (last_drop if each == rest[-1] else track)
            path.append(f"H{x - gutter}c{gutter // 2} 0 {gutter // 2 - 8} {level - y} {gutter - 6} {level - y}h6")
            y = level
        arrow = f"M{start[0]} {start[1]}l6 -3.5v7z" if is_turned else f"M{self._left[rest[-1]]} {y}l-6 -3.5v7z"
        return "".join(path), arrow


def _key_of(port: Port) -> str:
    return f"{port.card} {port.column}"


def _height(card: Card) -> int:
    rows = len(card.columns) + bool(card.columns_left_out)
    return row_top(rows) + _PADDING if rows else HEAD
