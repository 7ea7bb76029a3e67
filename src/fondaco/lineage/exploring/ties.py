"""Each node's neighbours, as one reader may see them. They are read once, many nodes at a time."""

from collections import defaultdict
from collections.abc import Iterable

from fondaco.lineage.activity import Use
from fondaco.lineage.drawing import Shown, actors, hidden_end
from fondaco.lineage.exploring.models import Card
from fondaco.lineage.inquiry import Inquiry
from fondaco.lineage.links import Link, Node
from fondaco.lineage.models import Direction, EdgeKind

DIRECTIONS: tuple[Direction, ...] = ("upstream", "downstream")
_LEAD_ON = ("table", "task", "job", "dataset")
_USE: dict[Direction, EdgeKind] = {"upstream": "wrote", "downstream": "read"}
_MAX_ROWS = 2000


class Ties:
    def __init__(self, inquiry: Inquiry, *, columns: bool) -> None:
        self.cards: dict[str, Card] = {}
        # Of the cards that a path may lead through.
        self.nodes: dict[str, Node] = {}
        self._inquiry = inquiry
        self._columns = columns
        self._read: set[tuple[str, Direction]] = set()
        self._ties: dict[tuple[str, Direction], dict[str, list[Link]]] = defaultdict(dict)
        inquiry.neighbours.max_rows = _MAX_ROWS

    def of(self, card: str, direction: Direction) -> dict[str, list[Link]]:
        """By the card at their other end."""
        self.read([card], direction)
        return self._ties[card, direction]

    def read(self, cards: Iterable[str], direction: Direction) -> None:
        new = {self.nodes[each]: each for each in cards if each in self.nodes and (each, direction) not in self._read}
        if not new:
            return
        self._read.update((each, direction) for each in new.values())
        sight, downstream = self._inquiry.sight, direction == "downstream"
        found = self._inquiry.neighbours.around(new, downstream=downstream, columns=self._columns)
        for link in sorted(found, key=lambda each: each[:3]):
            near, far = link[:2] if downstream else (link.target, link.source)
            if sight.shows(link):
                self._tie(new[near], direction, self.card_of(far), link)
            elif sight.manages(near):
                hidden = hidden_end(link, downstream=downstream)
                self.cards.setdefault(hidden.id, Card(hidden.id, hidden.kind, hidden.name))
                self._tie(new[near], direction, hidden.id, link._replace(packed_flows=b"[]"))

    def add_use(self, card: str, direction: Direction, use: Use) -> list[str]:
        """Returns who made it. Whoever both reads and writes has a card on each side."""
        table, kind = self.nodes[card], _USE[direction]
        found = []
        for actor in actors(self._inquiry.sight, use, table.tenant):
            is_writer = direction == "upstream" and actor.kind != "task"
            found.append(self.card_of(actor, "writing-" * is_writer))
            ends = (table, actor) if direction == "downstream" else (actor, table)
            self._tie(card, direction, found[-1], Link(*ends, kind, use.first_at, use.last_at))
        return found

    def card_of(self, node: Node, prefix: str = "") -> str:
        places = self._inquiry.places
        kind = places.kind(node)
        card = prefix + Shown(kind, node.name).id
        # Of two namesakes, the one that exists stands for both.
        if card not in self.cards or (self.cards[card].dropped and not places.is_dropped(node)):
            self.cards[card] = Card(card, kind, node.name, places.is_dropped(node), self._inquiry.sight.manages(node))
            if node.kind in _LEAD_ON:
                self.nodes[card] = node
        return card

    def _tie(self, near: str, direction: Direction, far: str, link: Link) -> None:
        if near != far:
            self._ties[near, direction].setdefault(far, []).append(link)
