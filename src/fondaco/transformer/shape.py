"""What has been seen at each path of a stream's events.

Every fact here only ever grows, and joining two shapes is commutative. That is why types cannot depend on
the order of events, or on how they were split between workers.
"""

import re
from collections import Counter
from collections.abc import Iterator
from copy import copy
from typing import Self

import msgspec

from fondaco.tables.paths import Path

# The kinds of JSON value.
BOOLEAN, INTEGER, FRACTION, STRING, OBJECT, ARRAY = (1 << bit for bit in range(6))
NUMBER = INTEGER | FRACTION
# What strings looked like.
DATE, INSTANT, LOCAL_TIME, TEXT, GEOMETRY_NAME = (1 << bit for bit in range(5))
# What numbers did not fit, and whether any value did not fit a pinned type.
NOT_BIGINT, NOT_DOUBLE, UNFIT = (1 << bit for bit in range(5, 8))
# WHOLE keeps a value as JSON and ends the descent. RECORD is the owner's word that an object is no map.
WHOLE, RECORD = (1 << bit for bit in range(8, 10))
# A pinned column has had text for a number or a truth value, or the other way round.
CONVERTED = 1 << 10

_LONGEST_KEY = 256
MAX_ARRAY_DEPTH = 8
_MOST_KEYS = 2000
_DIGITS = re.compile(r"[^\W_]*\d[^\W_]*")
_KEY_IS_DATA = re.compile(
    r"""  \d{4,}                                      # an id, a year or an epoch
        | \d{4}-\d\d(-\d\d.*)?                        # a month, a day or a moment
        | \+\d{7,} | (\d{1,3}\.){3}\d{1,3}.*          # a phone number, an IP address
        | [^@\s]+@[^@\s]+\.\w+                        # an email address
        | (.*[\W_])?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}
        | (?=.*\d)[0-9a-f]{16,}""",
    re.VERBOSE | re.IGNORECASE,
)


class Node(msgspec.Struct, array_like=True):
    kinds: int = 0
    traits: int = 0
    # Most digits before and after the point.
    digits: int = 0
    scale: int = 0
    # Fewest values in one object here, among those that had any.
    fewest: int = 0
    pin: str = ""

    def join(self, other: "Node") -> None:
        self.kinds |= other.kinds
        self.traits |= other.traits
        self.digits = max(self.digits, other.digits)
        self.scale = max(self.scale, other.scale)
        self.fewest = min(self.fewest or other.fewest, other.fewest or self.fewest)
        self.pin = self.pin or other.pin


class _Stored(msgspec.Struct, array_like=True):
    limit: int
    hashes_content: bool
    full: bool
    nodes: list[tuple[Path, Node]]


class Shape:
    def __init__(self, limit: int, hashes_content: bool = False) -> None:
        self.limit = limit
        self.hashes_content = hashes_content
        # Set once a field has been left out for the limit's sake. From then on no field is added.
        self.full = False
        # A parent always comes before its children.
        self.nodes: dict[Path, Node] = {(): Node(OBJECT, RECORD)}
        self.steps: dict[Path, list[str | None]] = {(): []}
        self._size = 0

    def reach(self, path: Path) -> Node | None:
        """The node at `path`, added under its parent if there is room."""
        if node := self.nodes.get(path):
            return node
        parent = self.nodes.get(path[:-1])
        if parent is None or parent.traits & WHOLE or parent.pin:
            return None
        if self.full or self._size + _cost(path) > self.limit:
            self.full = True
            return None
        self._size += _cost(path)
        self.steps[path[:-1]].append(path[-1])
        self.steps[path] = []
        node = self.nodes[path] = Node()
        return node

    def join(self, other: "Shape") -> None:
        # What either side keeps whole goes first, so that fields beneath it take no room.
        for path, theirs in other.nodes.items():
            if theirs.traits & WHOLE and path in self.nodes:
                self.keep_whole(path)
        for path, theirs in other.nodes.items():
            if node := self.reach(path):
                node.join(theirs)
        self.full |= other.full
        self.collapse_maps()

    def can_adopt(self, seed: "Shape") -> bool:
        """Whether joining `seed` now gives what starting from it would have."""
        for path, wanted in seed.nodes.items():
            node = self.nodes.get(path)
            if (
                node
                and (node.kinds or node.pin)
                and (node.pin != wanted.pin or (wanted.traits & RECORD and node.traits & WHOLE))
            ):
                return False
        return True

    def collapse_maps(self) -> bool:
        """Keep whole each object that has turned out to be a map or a geometry. True if there was one."""
        found = [path for path, node in self.nodes.items() if node.kinds & OBJECT and self._belongs_whole(path, node)]
        for path in found:
            if path in self.nodes:
                self.keep_whole(path)
        return bool(found)

    def keep_whole(self, path: Path) -> None:
        self.nodes[path].traits |= WHOLE
        for below in list(self._below(path)):
            self._size -= _cost(below)
            del self.nodes[below], self.steps[below]
        self.steps[path] = []

    def only_whole(self) -> "Shape":
        """What is known of the values that are kept whole, and of the way to them."""
        kept = Shape(self.limit, self.hashes_content)
        for path in (path for path, node in self.nodes.items() if node.traits & WHOLE):
            for length in range(1, len(path) + 1):
                if node := kept.reach(path[:length]):
                    node.join(self.nodes[path[:length]])
        return kept

    def copy(self) -> Self:
        twin = copy(self)
        twin.nodes = {path: copy(node) for path, node in self.nodes.items()}
        twin.steps = {path: steps.copy() for path, steps in self.steps.items()}
        return twin

    def encode(self) -> bytes:
        return msgspec.json.encode(_Stored(self.limit, self.hashes_content, self.full, list(self.nodes.items())))

    @classmethod
    def decode(cls, data: bytes) -> Self:
        stored = msgspec.json.decode(data, type=_Stored)
        shape = cls(stored.limit, stored.hashes_content)
        shape.full = stored.full
        for path, node in stored.nodes[1:]:
            shape.nodes[path], shape.steps[path] = node, []
            shape.steps[path[:-1]].append(path[-1])
            shape._size += _cost(path)
        return shape

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Shape) and (self.nodes, self.full) == (other.nodes, other.full)

    def _below(self, path: Path) -> Iterator[Path]:
        pending = [path]
        while pending:
            parent = pending.pop()
            children = [(*parent, step) for step in self.steps[parent]]
            pending += children
            yield from children

    def _belongs_whole(self, path: Path, node: Node) -> bool:
        if node.traits & (WHOLE | RECORD):
            return False
        named = self.nodes.get((*path, "type"))
        if named and named.traits & GEOMETRY_NAME and {"coordinates", "geometries"} & set(self.steps[path]):
            return True
        keys = [step for step in self.steps[path] if step is not None]
        if len(keys) > _MOST_KEYS or sum(map(str.isdecimal, keys)) >= 3:
            return True
        # Many keys of which one object has few: sooner if they differ only in a number, as user_1 and user_2 do.
        if not node.fewest or len(keys) < max(16, 4 * node.fewest):
            return False
        families = Counter(_DIGITS.sub("#", key) for key in keys)
        return max(families.values()) >= max(16, 4 * node.fewest) or len(keys) >= max(200, 50 * node.fewest)


def are_map_keys(new_keys: set[str]) -> bool:
    """Whether these alone show that their object is a map, so that none of them need be remembered."""
    return len(new_keys) > _MOST_KEYS or any(len(key) > _LONGEST_KEY or _KEY_IS_DATA.fullmatch(key) for key in new_keys)


def _cost(path: Path) -> int:
    """An array makes a table, and a long path takes memory, so each counts for more than a field."""
    return (10 if path[-1] is None else 1) + sum(len(step or "") + 2 for step in path) // 500
