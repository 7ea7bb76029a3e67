"""Names for tables and columns: readable, valid without quotes, and never taken back."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from itertools import chain, count
from typing import Self

import msgspec

from fondaco.tables.paths import Path
from fondaco.transformer.layout import Slot, table_of

MAX_NAME_BYTES = 63
STREAM_PARTS = frozenset({"raw", "latest", "quarantine"})
# What DuckDB or PostgreSQL would not read as a column without quotes.
KEYWORDS = frozenset(
    """all analyse analyze and anti any array as asc asof asymmetric at authorization binary both by case cast check
    collate collation column concurrently constraint create cross current_catalog current_date current_role
    current_schema current_time current_timestamp current_user default deferrable desc describe distinct do else
    end except false fetch for foreign freeze from full glob grant group having ilike in initially inner intersect
    into is isnull join lambda lateral leading left like limit localtime localtimestamp natural not notnull null
    offset on only or order outer overlaps pivot pivot_longer pivot_wider placing positional primary qualify
    references returning right select semi session_user show similar some summarize symmetric system_user table
    tablesample then to trailing true union unique unpack unpivot using variadic verbose when where window with
    """.split()  # noqa: SIM905
)
_SIGNS = {"+": "plus", "%": "percent", "#": "number", "&": "and", "*": "star", "<": "under", ">": "over"}
_HUMPS = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")

# A table's path or a column's, and whether it is the table's, the column's or the unfit values'.
Key = tuple[Path, str]


class Names:
    def __init__(self, given: Iterable[tuple[Key, str]] = (), retired: Iterable[tuple[Key, str]] = ()) -> None:
        # In the order in which they were given, which is the order of the columns.
        self.given = dict(given)
        # Names that an override replaced. Queries may still use them, so they must not come to mean another field.
        self._retired = list(retired)

    def assign(self, tables: Iterable[Path], slots: Iterable[Slot], overrides: Mapping[Key, str]) -> None:
        """Name whatever has no name yet. Among newcomers, a key that is spelled like the name gets it."""
        for key, name in overrides.items():
            if self.given.get(key, name) != name:
                self._retired.append((key, self.given[key]))
                self.given[key] = name
        taken = {(_scope(key), name) for key, name in chain(self.given.items(), self._retired, overrides.items())}
        taken |= {(None, part) for part in STREAM_PARTS}
        keys = [*((path, "table") for path in tables if path), *map(key_of, slots)]
        wishes = {key: _wish(key) for key in keys if key not in self.given}
        names = {key: overrides[key] for key in wishes if key in overrides}
        tried: dict[tuple[Path | None, str], int] = {}
        by_claim = sorted(wishes.keys() - names.keys(), key=lambda key: _claim(key, wishes[key]))
        # Twice over, so that a numbered name never takes what another newcomer is really called.
        for may_number in (False, True):
            for key in by_claim:
                scope, wish = _scope(key), wishes[key]
                if key in names or ((scope, wish) in taken and not may_number):
                    continue
                for number in count(tried.get((scope, wish), 1)):
                    if (scope, name := _fit(wish if number == 1 else f"{wish.rstrip('_')}_{number}")) not in taken:
                        break
                names[key], tried[scope, wish] = name, number
                taken.add((scope, name))
        self.given |= {key: names[key] for key in wishes}

    def holder(self, key: Key, name: str) -> Key | None:
        """Who else has this name where `key` would have it."""
        rivals = (other for other, given in self.given.items() if given == name and other != key)
        return next((other for other in rivals if _scope(other) == _scope(key)), None)

    def only(self, stays: Callable[[Path], bool]) -> "Names":
        return Names(*([each for each in part if stays(each[0][0])] for part in (self.given.items(), self._retired)))

    def encode(self) -> bytes:
        return msgspec.json.encode([list(self.given.items()), self._retired])

    @classmethod
    def decode(cls, data: bytes) -> Self:
        return cls(*msgspec.json.decode(data, type=list[list[tuple[Key, str]]]))


def key_of(slot: Slot) -> Key:
    return slot.path, "unfit" if slot.unfit else "column"


def is_plain(name: str) -> bool:
    return bool(name) and name == as_identifier(name) and all(map(_is_letter, name.replace("_", "a")))


def as_identifier(name: str) -> str:
    # A leading underscore is left to the system columns.
    name = name.lower().lstrip("_") or "field"
    name = name if name[0].isalpha() else f"n{name}"
    return _fit(f"{name}_" if name in KEYWORDS else name)


def _scope(key: Key) -> Path | None:
    return None if key[1] == "table" else table_of(key[0])


def _claim(key: Key, wish: str) -> tuple[bool, int, bytes]:
    return key[0][-1] != wish, len(key[0]), msgspec.json.encode(key)


def _wish(key: Key) -> str:
    path, role = key
    if role == "table":
        return _fit("__".join(map(_stretch, _between_arrays(path[:-1]))))
    return as_identifier(_stretch(_between_arrays(path)[-1]) + ("_unfit" if role == "unfit" else ""))


def _between_arrays(path: Path) -> list[list[str]]:
    stretches: list[list[str]] = [[]]
    for step in path:
        if step is None:
            stretches.append([])
        else:
            stretches[-1].append(step)
    return stretches


def _stretch(keys: list[str]) -> str:
    return "_".join(map(_words, keys)) or "value"


def _words(key: str) -> str:
    key = _HUMPS.sub("_", unicodedata.normalize("NFKC", key))
    key = re.sub(r"^-(?=\d)", "minus_", key)
    letters = (sign if _is_letter(sign) else f" {_SIGNS.get(sign, '')} " for sign in key.lower())
    return "_".join("".join(letters).split()) or "field"


def _is_letter(sign: str) -> bool:
    # Marks count too: in many scripts the vowels are marks.
    return sign.isalnum() or unicodedata.category(sign).startswith("M")


def _fit(name: str) -> str:
    """PostgreSQL's limit. The end says the most, so the middle gives way."""
    data = name.encode()
    if len(data) <= MAX_NAME_BYTES:
        return name
    start, end = data[:20].decode(errors="ignore"), data[-35:].decode(errors="ignore")
    return f"{start.rstrip('_')}_{hashlib.blake2b(data, digest_size=3).hexdigest()}_{end.lstrip('_')}"
