"""What a change to a contract means, and the semantic version that says so."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import msgspec

from fondaco.market.contracts.odcs import Document
from fondaco.market.contracts.promises import Promise
from fondaco.tables.paths import format_path

Level = Literal["major", "minor", "patch"]
_canonical = msgspec.json.Encoder(order="sorted").encode
_NUMBERS = re.compile(r"v?(\d{1,9})(?:\.(\d{1,9}))?(?:\.(\d{1,9}))?")
_BINDING = ("quality", "slaProperties", "unique", "primaryKey", "logicalTypeOptions", "enum", "required")


def faults(before: Sequence[Promise], after: Sequence[Promise]) -> Iterator[str]:
    """What a consumer could count on, and no longer can."""
    now = {each.path: each for each in after}
    for old in before:
        name, new = format_path(old.path), now.get(old.path)
        if new is None:
            yield f"{name} is dropped"
            continue
        if new.type != old.type:
            yield f"{name} changes from {old.type} to {new.type}"
        if old.is_required and not new.is_required:
            yield f"{name} is no longer required"
        if set(old.allowed or ()) - set(new.allowed or ()):
            yield f"{name} loses some of its allowed values"


def additions(before: Sequence[Promise], after: Sequence[Promise], old: Document, new: Document) -> list[str]:
    known = {each.path for each in before}
    found = [f"{format_path(each.path)} is added" for each in after if each.path not in known]
    return found + ["its checks change"] * (list(_binding(old)) != list(_binding(new)))


def is_same(one: Document, other: Document) -> bool:
    """Apart from their versions."""
    return _canonical(one | {"version": ""}) == _canonical(other | {"version": ""})


def numbers(version: str) -> tuple[int, ...]:
    found = _NUMBERS.match(version)
    return tuple(int(each or 0) for each in found.groups()) if found else (0, 0, 0)


def after(version: str, level: Level) -> str:
    major, minor, patch = numbers(version)
    raised = {"major": (major + 1, 0, 0), "minor": (major, minor + 1, 0), "patch": (major, minor, patch + 1)}
    return ".".join(map(str, raised[level]))


def _binding(part: Any) -> Iterator[bytes]:
    if isinstance(part, dict):
        yield from (_canonical([part.get("name"), key, part[key]]) for key in _BINDING if part.get(key))
    for each in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
        yield from _binding(each)
