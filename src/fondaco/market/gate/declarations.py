"""The differences between two JSON Schemas of a stream that could break a reader."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import msgspec

from fondaco.market.contracts.promises import Promise
from fondaco.market.gate import marks
from fondaco.market.gate.faults import Fault
from fondaco.tables.paths import Path, format_path, keys_of
from fondaco.transformer.declared import parts_of, types_in


@dataclass
class _Declared:
    types: set[str] = field(default_factory=set)
    # As JSON. Empty if any is allowed.
    values: set[str] = field(default_factory=set)
    is_required: bool = False

    @property
    def is_always_there(self) -> bool:
        return self.is_required and "null" not in self.types


def between(stream: str, before: str | None, after: str | None, promises: Sequence[Promise]) -> Iterator[Fault]:
    old, new = _fields(before), _fields(after)

    def fault(path: Path, fate: str, is_promised: bool) -> Fault:
        touched = marks.touching(stream, keys_of(path))
        return Fault(f"the field {format_path(path)} would {fate}", touched, is_promised, keys_of(path))

    for path, was in old.items():
        within = [each for each in promises if each.path[: len(path)] == path]
        if (now := new.get(path)) is None:
            if len(path) == 1 or path[:-1] in new:
                yield fault(path, "leave the schema", bool(within))
            continue
        if (types := was.types - {"null"}) and now.types and types != now.types - {"null"}:
            yield fault(path, f"no longer be of the type {' or '.join(sorted(types))}", bool(within))
        if now.values and (lost := was.values - now.values):
            yield fault(path, f"lose the value {_listed(lost)}", bool(within))
        if was.is_always_there and not now.is_always_there:
            yield fault(path, "become optional", any(each.is_required for each in within))


def _fields(text: str | None) -> dict[Path, _Declared]:
    found: dict[Path, _Declared] = defaultdict(_Declared)
    for path, part in parts_of(msgspec.json.decode(text) if text else {}):
        found[path].types.update(types_in(part))
        values = [*part.get("enum", []), *([part["const"]] if "const" in part else [])]
        found[path].values.update(_text(each) for each in values if each is not None)
        for key in required if isinstance(required := part.get("required"), list) else ():
            found[(*path, str(key))].is_required = True
    return {path: each for path, each in found.items() if path}


def _text(value: object) -> str:
    return msgspec.json.encode(value, order="sorted").decode()


def _listed(values: set[str]) -> str:
    return ", ".join(sorted(values))[:300]
