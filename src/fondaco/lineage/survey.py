"""All of the graph that one reader may see, as pairs of node ids."""

from collections.abc import Sequence

from sqlalchemy import Connection

from fondaco.identity.models import Caller
from fondaco.lineage.activity import Use, Wanted
from fondaco.lineage.drawing import Shown, actors
from fondaco.lineage.links import Node, Window
from fondaco.lineage.neighbours import Neighbours
from fondaco.lineage.sight import Sight
from fondaco.lineage.walk import Spot


class Survey:
    def __init__(self, db: Connection, caller: Caller, window: Window) -> None:
        neighbours = Neighbours(db, window)
        self.window = window
        self._places = neighbours.places
        self._sight = sight = Sight(db, caller, self._places)
        links = [each for each in neighbours.among(sight.owners, caller.tenant_id) if sight.shows(each)]
        self.pairs = {(self._id(each.source), self._id(each.target)) for each in links}
        self.is_cut = neighbours.is_cut
        tables = {end for each in links for end in each[:2] if end.kind == "table"}
        self.wanted = Wanted(self._places, {Spot(each): sight.manages(each) for each in tables})

    def add_uses(self, uses: Sequence[Use], *, is_cut: bool) -> None:
        """By users and tasks alone, since one program or tenant would tie everything together."""
        self.is_cut |= is_cut
        for use in uses:
            table = self.wanted.spots[use.tag or 0].node
            self.pairs.add((self._id(table), self._id(next(actors(self._sight, use, table.tenant)))))

    def _id(self, node: Node) -> str:
        return Shown(self._places.kind(node), node.name).id
