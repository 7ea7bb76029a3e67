"""The tables and columns that a shape calls for, before they have names."""

import hashlib
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import msgspec

from fondaco.tables.paths import Path
from fondaco.transformer import shape
from fondaco.transformer.column_types import type_of
from fondaco.transformer.shape import Shape

CONTENT = "_content"


class Slot(NamedTuple):
    """A column. An `unfit` one holds, as JSON, the values that its path's pinned type could not."""

    path: Path
    type: str
    unfit: bool = False

    @property
    def stored_as(self) -> str:
        return stored_name(self.path) + ("u" if self.unfit else "")


@lru_cache(maxsize=1 << 15)
def stored_name(path: Path) -> str:
    """What the cache's files call a column or a table, so that they need not know its name."""
    return hashlib.blake2b(msgspec.json.encode(path), digest_size=10).hexdigest()


def stored_table(path: Path) -> str:
    return f"t{stored_name(path)}"


def table_of(path: Path) -> Path:
    """The elements of the innermost array on the way, or else the events themselves."""
    return path[: len(path) - path[::-1].index(None)] if None in path else ()


def index_names(table: Path) -> list[str]:
    """A row's position in each array on the way, outermost first."""
    depth = table.count(None)
    return [*(f"_index_{level}" for level in range(1, depth)), "_index"][:depth]


def slots_of(known: Shape) -> Iterator[Slot]:
    """Depth first, so that the columns of one object stand together."""
    pending: list[Path] = [()]
    while pending:
        path = pending.pop()
        pending += [(*path, step) for step in reversed(known.steps[path])]
        node = known.nodes[path]
        # An array that has only been empty may yet hold objects, so it does not claim a column.
        if (sql_type := type_of(node)) and (
            node.kinds or node.pin or not (path[-1] is None or node.traits & shape.RECORD)
        ):
            yield Slot(path, sql_type)
            if node.traits & shape.UNFIT:
                yield Slot(path, "JSON", unfit=True)


def tables_of(known: Shape) -> list[Path]:
    return [path for path in known.nodes if not path or path[-1] is None]


def outdated(then: Shape, now: Shape) -> set[str]:
    """The stored columns and tables that rows shredded under `then` cannot supply under `now`.

    One that is merely new is not among them: those rows had no value for it.
    """
    found = set()
    for path, node in now.nodes.items():
        old = then.nodes.get(path)
        if old is None and then.full:
            found |= {stored_name(path), f"{stored_name(path)}u", stored_table(path)}
        elif old and old.kinds and old != node and type_of(old) != type_of(node):
            found.add(stored_name(path))
    return found
