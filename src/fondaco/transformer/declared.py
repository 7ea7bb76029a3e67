"""Reads types and descriptions from a JSON Schema. They are a start: values that need more still widen them."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from fondaco.streams.references import resolve
from fondaco.tables.paths import Path
from fondaco.transformer import shape
from fondaco.transformer.shape import Shape

_KINDS = {
    "boolean": shape.BOOLEAN,
    "integer": shape.INTEGER,
    "number": shape.FRACTION,
    "string": shape.STRING,
    "object": shape.OBJECT,
    "array": shape.ARRAY,
}
_VALUE_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}
_FORMATS = {"date": shape.DATE, "date-time": shape.INSTANT}
_KEYWORD_TYPES: dict[str, type] = dict.fromkeys(("allOf", "anyOf", "oneOf", "prefixItems", "enum"), list) | {
    "properties": dict,
    "format": str,
}
# References can multiply a small schema without bound.
_MOST_VISITS = 100_000


def declare(seed: Shape, schema: dict[str, Any]) -> dict[Path, str]:
    """Add what the schema says to `seed`, and return its descriptions."""
    descriptions: dict[Path, str] = {}
    maps: set[Path] = set()
    for path, part in parts_of(schema):
        if not (node := seed.reach(path)):
            continue
        if isinstance(description := part.get("description") or part.get("title"), str):
            descriptions.setdefault(path, description)
        if not path or node.pin:
            continue
        for name in types_in(part):
            node.kinds |= _KINDS.get(name, 0)
        node.traits |= _FORMATS.get(part.get("format", ""), 0)
        if part.get("properties"):
            node.traits |= shape.RECORD
        elif isinstance(part.get("additionalProperties"), dict) or part.get("patternProperties"):
            maps.add(path)
    for path, node in list(seed.nodes.items()):
        if node.kinds & shape.STRING and not node.traits & (shape.DATE | shape.INSTANT):
            node.traits |= shape.TEXT
        if path in maps and path in seed.nodes and not node.traits & shape.RECORD:
            seed.keep_whole(path)
    return descriptions


def types_in(part: dict[str, Any]) -> list[str]:
    if declared := part.get("type"):
        return list(map(str, declared if isinstance(declared, list) else [declared]))
    values = [*part.get("enum", []), *([part["const"]] if "const" in part else [])]
    implied = [name for key, name in (("properties", "object"), ("items", "array")) if part.get(key)]
    return implied + [_VALUE_TYPES[type(value)] for value in values if type(value) in _VALUE_TYPES]


def parts_of(root: dict[str, Any]) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Each subschema with the path that it describes, parents first. A recursive one is followed once."""
    pending: deque[tuple[Path, Any, frozenset[str]]] = deque([((), root, frozenset("#"))])
    for _ in range(_MOST_VISITS):
        if not pending:
            return
        path, part, followed = pending.popleft()
        if not isinstance(part, dict) or path.count(None) > shape.MAX_ARRAY_DEPTH:
            continue
        # An older draft lets any value stand under a later draft's keyword.
        part = {key: value for key, value in part.items() if isinstance(value, _KEYWORD_TYPES.get(key, object))}
        yield path, part
        if isinstance(reference := part.get("$ref"), str) and reference not in followed:
            pending.append((path, resolve(root, reference), followed | {reference}))
        branches = [*part.get("allOf", []), *part.get("anyOf", []), *part.get("oneOf", [])]
        pending += [(path, branch, followed) for branch in (*branches, part.get("then"), part.get("else"))]
        pending += [((*path, key), member, followed) for key, member in part.get("properties", {}).items()]
        if path:
            items = part.get("items")
            elements = [*part.get("prefixItems", []), *(items if isinstance(items, list) else [items])]
            pending += [((*path, None), element, followed) for element in elements]
