"""Walks and edits a cell: JSON text, JSON in JSON, or Arrow's nested values. All else in it keeps its value."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

from fondaco.tables.paths import Keys

# The place of each step among its siblings.
Trail = tuple[int, ...]
# An edit that takes a member or an element out.
DROP = object()
_MAX_DEPTH = 200


class _Number(str):
    """As it was written."""


class _Object(list[tuple[str, Any]]):
    """A key may repeat."""


class Leaf(NamedTuple):
    trail: Trail
    keys: Keys
    text: str
    # The trail of the nearest object around it that is an element of an array.
    element: Trail | None
    is_key: bool = False


def leaves(value: Any, trail: Trail, keys: Keys = (), element: Trail | None = None) -> Iterator[Leaf]:
    if (members := _members(parsed := _parsed(value)) if len(trail) < _MAX_DEPTH else None) is None:
        if isinstance(value, bytes):
            yield Leaf(trail, keys, value.decode(errors="replace").replace("\0", ""), element)
        elif isinstance(value, str | int | float | Decimal) and not isinstance(value, bool):
            yield Leaf(trail, keys, str(value), element)
        return
    for at, (key, member) in enumerate(members):
        inner = (*trail, at)
        if key is None:
            yield from leaves(member, inner, keys, inner if isinstance(member, dict | _Object) else element)
            continue
        if not isinstance(parsed, dict):
            yield Leaf(inner, keys, str(key), element, is_key=True)
        yield from leaves(member, inner, (*keys, str(key)), element)


def edited(value: Any, trail: Trail, edits: Mapping[Trail, Any]) -> Any:
    if trail in edits:
        new = edits[trail]
        if isinstance(new, str) and (isinstance(value, _Number) or not isinstance(value, str | bytes)):
            return None
        return new.encode() if isinstance(value, bytes) and isinstance(new, str) else new
    if not any(each[: len(trail)] == trail for each in edits):
        return value
    parsed = _parsed(value)
    members = [(key, edited(each, (*trail, at), edits)) for at, (key, each) in enumerate(_members(parsed) or ())]
    if isinstance(parsed, dict):
        return {key: None if each is DROP else each for key, each in members}
    kept = type(parsed)(each if key is None else (key, each) for key, each in members if each is not DROP)
    if parsed is value:
        return kept
    return _written(kept).encode() if isinstance(value, bytes) else _written(kept)


def _parsed(value: Any) -> Any:
    if isinstance(value, str | bytes) and value.lstrip()[:1] in ("{", "[", b"{", b"["):
        with suppress(ValueError, RecursionError):
            return json.loads(value, object_pairs_hook=_Object, parse_int=_Number, parse_float=_Number)
    return value


def _members(value: Any) -> list[tuple[Any, Any]] | None:
    if isinstance(value, dict):
        return list(value.items())
    # A map's entries are pairs, as an object's are.
    return [each if isinstance(each, tuple) else (None, each) for each in value] if isinstance(value, list) else None


def _written(value: Any) -> str:
    if isinstance(value, _Object):
        return "{" + ",".join(f"{_written(key)}:{_written(each)}" for key, each in value) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_written, value)) + "]"
    if isinstance(value, _Number):
        return str(value)
    # Half a surrogate pair can only be written as an escape.
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
