"""The differences between two surfaces that could break a reader."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fondaco.governed.stream_tables import LATEST
from fondaco.market.contracts.promises import Promise
from fondaco.market.gate import marks
from fondaco.market.gate.surfaces import Surface
from fondaco.tables.paths import Keys, keys_of
from fondaco.transformer.column_types import DECIMAL

_WIDER = (("TINYINT", "SMALLINT", "INTEGER", "BIGINT"), ("FLOAT", "DOUBLE"))


class Fault(NamedTuple):
    reason: str
    # It breaks whoever has left one of these.
    marks: frozenset[str]
    # Then it also breaks whoever is granted `keys`.
    is_promised: bool
    keys: Keys = ()


def is_widening(old: str, new: str) -> bool:
    """Every value stays what it was, and a number of the same kind to any client."""
    if old.endswith("[]") and new.endswith("[]"):
        return is_widening(old[:-2], new[:-2])
    if (narrow := DECIMAL.fullmatch(old)) and (wide := DECIMAL.fullmatch(new)):
        return narrow[2] == wide[2] and int(narrow[1]) <= int(wide[1])
    return old == new or any(old in row and new in row[row.index(old) :] for row in _WIDER)


def between(before: Surface, after: Surface, promises: Sequence[Promise]) -> Iterator[Fault]:
    types = {each.path: each.type for each in promises}
    for suffix, fields in before.items():
        promised = {} if suffix == LATEST else types
        if suffix not in after:
            paths = [each.path for each in fields.values() if each.path in promised]
            keys = keys_of(paths[0]) if paths else ()
            yield Fault(f"the table {suffix} would be gone", frozenset([marks.table(suffix)]), bool(paths), keys)
            continue
        for name, old in fields.items():
            new = after[suffix].get(name)
            if new and (new.type in (old.type, types.get(old.path)) or not old.has_values):
                continue
            fate = f"no longer be {old.type}" if new else "be gone"
            yield Fault(
                f"the column {name}{f' of {suffix}' * bool(suffix)} would {fate}",
                frozenset([] if new and is_widening(old.type, new.type) else [marks.column(suffix, name)]),
                old.path in promised and not old.unfit,
                keys_of(old.path),
            )
