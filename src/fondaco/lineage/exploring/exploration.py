"""Chooses what a scene holds: what is near, what its reader has unfolded, and the path of one column."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from fondaco.lineage.activity import Use, Wanted
from fondaco.lineage.exploring.columns import Columns
from fondaco.lineage.exploring.models import Edge, Port, Scene, SceneQuestion
from fondaco.lineage.exploring.ties import DIRECTIONS, Ties
from fondaco.lineage.inquiry import Inquiry
from fondaco.lineage.models import Direction
from fondaco.lineage.walk import Spot

_MAX_CARDS = 150
_MAX_EDGES, _MAX_STRANDS = 400, 1500
_CARDS_UNASKED, _CARDS_A_STEP, _USERS_UNASKED = 36, 12, 8
_COLUMNS_AT_FIRST, _COLUMNS_A_STEP = 12, 40


class Exploration:
    def __init__(self, inquiry: Inquiry, asked: SceneQuestion) -> None:
        self._inquiry = inquiry
        self._asked = asked
        self._ties = Ties(inquiry, columns=bool(asked.opened or asked.opens_all or asked.chosen))
        self._columns = Columns(inquiry, self._ties)
        # Each card in the scene, with the ends of the edge by which it came.
        self._shown: dict[str, tuple[str, str]] = {self._ties.card_of(inquiry.root.node): ("", "")}
        self._path: set[Port] = set()
        self._tables: list[str] = []
        self._is_full = False

    def begin(self) -> Wanted:
        """Follows the definitions, and says whose uses to fetch."""
        self._show_nearest()
        self._unfold()
        nodes = self._ties.nodes
        self._tables = [each for each in self._shown if self._ties.cards[each].is_table]
        spots = {Spot(nodes[each]): self._ties.cards[each].is_managed for each in self._tables}
        return Wanted(self._inquiry.places, spots)

    def finish(self, uses: Mapping[Direction, Sequence[Use]]) -> Scene:
        """`uses` are the latest first."""
        for direction, found in uses.items():
            most = len(self._shown) + _USERS_UNASKED
            for use in found:
                table = self._tables[use.tag or 0]
                self._show(table, direction, self._ties.add_use(table, direction, use), most - len(self._shown))
        if any(uses.values()):
            self._unfold()
        edges = self._edges()
        scene = Scene({each: self._ties.cards[each] for each in self._shown}, edges[:_MAX_EDGES], path=self._path)
        strands = self._open(scene)
        scene.strands = strands[:_MAX_STRANDS]
        scene.edges_left_out = len(edges) + len(strands) - len(scene.edges) - len(scene.strands)
        scene.is_full, scene.has_more_than_counted = self._is_full, self._inquiry.neighbours.is_cut
        return scene

    def _show(self, near: str, direction: Direction, cards: Iterable[str], most: int) -> list[str]:
        wanted = list(islice((each for each in cards if each not in self._shown), max(most, 0)))
        new = wanted[: _MAX_CARDS - len(self._shown)]
        self._is_full |= new != wanted
        self._shown |= {far: (near, far) if direction == "downstream" else (far, near) for far in new}
        return new

    def _show_nearest(self) -> None:
        rims = {direction: list(self._shown) for direction in DIRECTIONS}
        for _ in range(self._asked.depth):
            for direction, rim in rims.items():
                self._ties.read(rim, direction)
                rims[direction] = []
                for near in rim:
                    most = min(self._asked.fan, _CARDS_UNASKED - len(self._shown))
                    rims[direction] += self._show(near, direction, self._ties.of(near, direction), most)

    def _unfold(self) -> None:
        """A step may start at a card that only the chosen column's path brings in, and the other way round."""
        waiting = []
        for direction, near in self._asked.unfolded:
            if near in self._shown:
                self._show(near, direction, self._ties.of(near, direction), _CARDS_A_STEP)
            else:
                waiting.append((direction, near))
        if self._asked.chosen:
            self._follow(Port(*self._asked.chosen))
        for direction, near in (each for each in waiting if each[1] in self._shown):
            self._show(near, direction, self._ties.of(near, direction), _CARDS_A_STEP)

    def _follow(self, chosen: Port) -> None:
        if chosen.card not in self._shown:
            return
        is_linked = any(chosen.column in self._columns.onward(chosen.card, each) for each in DIRECTIONS)
        if not is_linked and chosen.column not in self._columns.of(chosen.card):
            return
        for direction in DIRECTIONS:
            reached, rim = {chosen}, [chosen]
            while rim:
                self._ties.read([each.card for each in rim], direction)
                found = set()
                for near in rim:
                    onward = self._columns.onward(near.card, direction).get(near.column, [])
                    self._show(near.card, direction, dict.fromkeys(each.card for each in onward), _MAX_CARDS)
                    found |= {each for each in onward if each.card in self._shown}
                rim = sorted(found - reached)
                reached |= found
            self._path |= reached

    def _edges(self) -> list[Edge]:
        """Also counts what lies beyond each card. Those that hold the scene together come first."""
        edges: dict[tuple[str, str, str], Edge] = {}
        for direction in DIRECTIONS:
            self._ties.read(self._shown, direction)
            for near in self._shown:
                ties = self._ties.of(near, direction)
                self._ties.cards[near].beyond[direction] = sum(far not in self._shown for far in ties)
                for far in (each for each in ties if each in self._shown):
                    source, target = (near, far) if direction == "downstream" else (far, near)
                    for link in ties[far]:
                        new = Edge(source, target, link.kind, link.first_at, link.last_at)
                        old = edges.get(new[:3], new)
                        first, last = old.first_at or link.first_at, old.last_at
                        last = last and link.last_at and max(last, link.last_at)
                        edges[new[:3]] = new._replace(first_at=min(first, link.first_at), last_at=last)
        came_by = set(self._shown.values())
        return sorted(edges.values(), key=lambda each: each[:2] not in came_by)

    def _open(self, scene: Scene) -> list[tuple[Port, Port]]:
        """An open card lists its columns, and its neighbours those linked to them. Returns the strands between."""
        asked, cards = self._asked, scene.cards
        opened = set(cards if asked.opens_all else asked.opened) & cards.keys()
        lit = {each.card for each in self._path}
        strands: dict[tuple[Port, Port], None] = {}
        for source, target in dict.fromkeys(each[:2] for each in scene.edges):
            if opened & {source, target} or lit >= {source, target}:
                for column, ports in self._columns.onward(target, "upstream", [source]).items():
                    strands |= dict.fromkeys((port, Port(target, column)) for port in ports)
        linked = {port for strand in strands for port in strand}
        self._columns.read(opened | {each.card for each in linked})
        listed = {port for card in opened for port in self._list(scene, card, linked, only_linked=False)}
        beside = {port for strand in strands if listed.intersection(strand) for port in strand} | self._path
        for card in {each.card for each in beside} - opened:
            listed.update(self._list(scene, card, beside, only_linked=True))
        kept = (each for each in strands if listed.issuperset(each))
        return sorted(kept, key=lambda each: not self._path.issuperset(each))

    def _list(self, scene: Scene, card: str, linked: set[Port], *, only_linked: bool) -> list[Port]:
        """Where not all fit, those on the path come first, and then those with a strand."""
        columns = self._columns.of(card)
        ports = [Port(card, label) for label in columns if not only_linked or Port(card, label) in linked]
        ports.sort(key=lambda each: (each != self._asked.chosen, each not in self._path, each not in linked))
        ports = ports[: _COLUMNS_AT_FIRST + _COLUMNS_A_STEP * max(self._asked.opened.count(card) - 1, 0)]
        labels = {each.column for each in ports}
        scene.cards[card].columns = [each for each in columns.values() if each.label in labels]
        scene.cards[card].columns_left_out = len(columns) - len(labels)
        return ports
