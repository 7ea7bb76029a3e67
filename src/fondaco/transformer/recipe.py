"""Turns an owner's options and JSON Schema into what inference starts from."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from fondaco.core.errors import InvalidRequest
from fondaco.tables.paths import Path, format_path, parse_path
from fondaco.transformer import shape
from fondaco.transformer.declared import declare
from fondaco.transformer.model import Model, model_of
from fondaco.transformer.naming import STREAM_PARTS, Key, Names
from fondaco.transformer.options import COLUMNS, Modelling
from fondaco.transformer.shape import Node, Shape
from fondaco.transformer.walker import Walker


@dataclass(frozen=True)
class Recipe:
    seed: Shape
    names: dict[Key, str]
    descriptions: dict[Path, str]
    contracted: frozenset[Path] = frozenset()

    def model(self, known: Shape, names: Names) -> Model:
        return model_of(known, names, self.names, self.descriptions)


def recipe_for(
    options: Modelling, schema: dict[str, Any] | None, max_columns: int, contracted: Mapping[Path, str] = {}
) -> Recipe:
    """`contracted` has the types that a contract holds columns to, where the owner has chosen none."""
    seed = Shape(max_columns, hashes_content=bool(options.dedup and options.dedup.by == "content"))
    names: dict[Key, str] = {}
    # The shortest first, so that a type on an object refuses one on its fields whatever their order.
    for override in sorted(options.overrides or (), key=lambda each: len(parse_path(each.path))):
        path = parse_path(override.path)
        if override.name:
            names[path, "column"] = override.name
        if override.table in STREAM_PARTS:
            raise InvalidRequest(f"The table name {override.table!r} is reserved.")
        if override.table:
            names[path if path[-1] is None else (*path, None), "table"] = override.table
        if override.type == "JSON":
            _reach(seed, path).traits |= shape.WHOLE
        elif override.type == COLUMNS:
            _reach(seed, path).join(Node(shape.OBJECT, shape.RECORD))
        elif override.type:
            _reach(seed, path).pin = override.type
    for path in _key_paths(options):
        _reach(seed, path)
    if options.latest and options.latest.debezium:
        # A row is a record, whatever its columns are called.
        for path in [("payload",), *((*top, image) for top in ((), ("payload",)) for image in ("before", "after"))]:
            (seed.reach(path) or Node()).traits |= shape.RECORD
    descriptions = declare(seed, schema) if schema else {}
    for path, pin in contracted.items():
        _hold(seed, path, pin)
    return Recipe(seed, names, descriptions, frozenset(contracted))


def infer(payloads: Iterable[pa.Array], recipe: Recipe) -> Model:
    """The model of these events, with no server."""
    walker = Walker(recipe.seed.copy())
    for batch in payloads:
        if len(batch):
            walker.walk(batch)
    return recipe.model(walker.shape, Names())


def _key_paths(options: Modelling) -> Iterable[Path]:
    """Fields that must have columns, whatever the limit or the look of their objects."""
    if options.dedup and options.dedup.by != "content":
        yield from map(parse_path, options.dedup.by)
    if (latest := options.latest) and not latest.debezium:
        written = (*latest.key, latest.version, latest.deleted and latest.deleted.path)
        yield from (parse_path(path) for path in written if path)


def _hold(seed: Shape, path: Path, pin: str) -> None:
    way = (seed.nodes.get(path[:length]) for length in range(1, len(path) + 1))
    if not seed.steps.get(path) and not any(node and (node.pin or node.traits & shape.WHOLE) for node in way):
        with suppress(InvalidRequest):
            _reach(seed, path).pin = pin


def _reach(seed: Shape, path: Path) -> Node:
    node = seed.nodes[()]
    for length, step in enumerate(path, 1):
        node.join(Node(shape.ARRAY) if step is None else Node(shape.OBJECT, shape.RECORD))
        if not (found := seed.reach(path[:length])) or path.count(None) > shape.MAX_ARRAY_DEPTH:
            raise InvalidRequest(
                f"{format_path(path)[:300]!r} cannot have a column: it is past a limit, or inside a field with a type."
            )
        node = found
    return node
