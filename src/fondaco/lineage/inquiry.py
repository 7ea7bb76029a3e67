"""One question about one table: where it starts, and what its asker may see."""

from collections.abc import Callable
from functools import cache

from sqlalchemy import Connection

from fondaco.identity.models import Caller
from fondaco.lineage import fields
from fondaco.lineage.activity import Wanted
from fondaco.lineage.fields import ColumnNotFound, TypedColumn
from fondaco.lineage.links import Node, Window, overlap
from fondaco.lineage.models import Question
from fondaco.lineage.neighbours import Neighbours
from fondaco.lineage.sight import Sight
from fondaco.lineage.walk import Mode, Spot, Step, Walk
from fondaco.tables.models import Table, TableNotFound


class Inquiry:
    def __init__(
        self, db: Connection, caller: Caller, table: Table, suffix: str, asked: Question, window: Window
    ) -> None:
        self.asked = asked
        self.window = window
        self.neighbours = Neighbours(db, window)
        self.places = self.neighbours.places
        self.sight = Sight(db, caller, self.places)
        self.typed = cache(self._typed)
        self.db = db
        node = Node("table", table.name, table.owner_id)
        keys = fields.keys_asked(db, table, suffix, self.typed(node), asked)
        if keys is None or (keys and not self.sight.knows_column(node, keys)):
            part = asked.column or asked.path
            raise ColumnNotFound(table.name + suffix, part) if part else TableNotFound(table.name + suffix)
        self.root = Spot(node, keys)
        self.root_columns = [each for each in self.typed(node) if overlap(each.keys, keys)]

    def walk(self, mode: Mode, admits: Callable[[Step], bool], *, downstream: bool) -> Walk:
        typed_as = {(each.suffix, each.name) for each in self.root_columns}
        return Walk(self.neighbours, mode, downstream, self.asked.depth, self.asked.limit, admits, typed_as)

    def wanted(self, walk: Walk) -> Wanted:
        """The tables that it reached, as far as they may be known."""
        sight = self.sight
        spots = (each for each in walk.reached if each.node.kind == "table" and sight.knows(each.node))
        known = (each for each in spots if not each.keys or sight.knows_column(*each))
        return Wanted(self.places, {each: sight.manages(each.node) for each in known})

    def _typed(self, node: Node) -> list[TypedColumn]:
        streams = (each for each in self.places.of(node) if each.kind == "stream")
        found = (
            column._replace(until=column.until or stream.dropped_at)
            for stream in streams
            for column in fields.typed_columns(self.db, stream.id, node.name, self.window)
        )
        held = (each for each in found if self.window.holds(each.since, each.until))
        return [each for each in held if self.sight.knows_column(node, each.keys)]
