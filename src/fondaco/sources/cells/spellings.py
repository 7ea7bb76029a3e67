"""The ways in which a column may spell numbers, truth values and dates."""

import re
from typing import Protocol

import pyarrow as pa
import pyarrow.compute as pc

from fondaco.sources.cells.date_formats import pattern_of
from fondaco.sources.models import Kind

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_ISO = r"^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-](?:[01]\d|2[0-3]):[0-5]\d)?)?$"
# Arrow compiles a pattern anew for each call, which a table of many short columns would pay for many times over.
_FEW_CELLS = 256
DATE_LENGTH = len("2024-03-01")
_SECONDS_LENGTH = len("2024-03-01T10:00:00")


class Spelling(Protocol):
    kind: Kind

    def fits(self, cells: pa.Array) -> bool:
        """Whether every cell that is not null is spelled this way."""

    def standard(self, cells: pa.Array) -> pa.Array:
        """Cells that fit, as JSON numbers, JSON truth values or ISO 8601."""


def all_match(cells: pa.Array, pattern: str) -> bool:
    if len(cells) <= _FEW_CELLS:
        return all(map(re.compile(pattern, re.ASCII).fullmatch, cells.drop_null().to_pylist()))
    return bool(pc.all(pc.match_substring_regex(cells, pattern), min_count=0).as_py())


def holds(cells: pa.Array, signs: str) -> bool:
    """A quick look at the array's bytes. It may also see cells that were sliced off or made null."""
    data = cells.buffers()[2]
    text = data.to_pybytes() if data else b""
    return any(sign.encode() in text for sign in signs)


class Identifiers:
    """Cells that could be read as amounts, but are addresses, phone numbers or labels if a column has no others."""

    kind: Kind = "text"

    def fits(self, cells: pa.Array) -> bool:
        return all_match(cells, r"^(?:\d{1,3}(?:\.\d{3}){3}|\d{3}(?: \d{3}){2,}|\(\d+\)|\d+-)$")

    def standard(self, cells: pa.Array) -> pa.Array:
        return cells


class Booleans:
    kind: Kind = "boolean"

    def fits(self, cells: pa.Array) -> bool:
        return all_match(cells, "^(?:[Tt]rue|TRUE|[Ff]alse|FALSE)$")

    def standard(self, cells: pa.Array) -> pa.Array:
        return pc.ascii_lower(cells)


class Numbers:
    """Digits are moved, never computed with, so nothing is rounded."""

    kind: Kind = "number"

    def __init__(self, mark: str) -> None:
        self.mark = mark
        self._separators = ("," if mark == "." else ".") + " '\u2019\u00a0\u202f"
        grouped = "|".join(rf"[1-9]\d{{0,2}}(?:[{sign}]\d{{3}}){{1,4}}" for sign in self._separators)
        # A leading zero or plus, more than 15 digits, or a bare exponent as in 12E4 marks a code, not an amount.
        whole = rf"(?:0|[1-9]\d{{0,14}}|{grouped})(?:[eE][+-]\d{{1,3}})?"
        fractional = rf"(?:0|[1-9]\d*|{grouped})?[{mark}]\d+(?:[eE][+-]?\d{{1,3}})?"
        amount = f"(?:{whole}|{fractional})"
        # Accounts write a negative amount as (12.50) or 12.50-.
        self.pattern = f"^(?:[-\u2212]?{amount}|\\({amount}\\)|{amount}-)$"

    def fits(self, cells: pa.Array) -> bool:
        return all_match(cells, self.pattern)

    def standard(self, cells: pa.Array) -> pa.Array:
        for old, new in [*((sign, "") for sign in self._separators), (",", "."), ("\u2212", "-")]:
            if holds(cells, old):
                cells = pc.replace_substring(cells, old, new)
        if holds(cells, "(") or pc.ends_with(cells, "-").true_count:
            cells = pc.replace_substring_regex(cells, r"^\((.*)\)$|^(.*)-$", r"-\1\2")
        if any(pc.any(pc.starts_with(cells, start)).as_py() for start in (".", "-.")):
            cells = pc.replace_substring_regex(cells, r"^(-?)\.", r"\10.")
        return cells


class Dates:
    kind: Kind = "date"

    def __init__(self, date_format: str) -> None:
        self.format = date_format
        self.is_day_first = bool(re.search("%d.*%[mbB]", date_format))
        self.pattern = pattern_of(date_format)

    def fits(self, cells: pa.Array) -> bool:
        if not all_match(cells, self.pattern):
            return False
        try:
            # Unlike Arrow's strptime, a cast refuses the 30th of February.
            pc.utf8_slice_codeunits(self.standard(cells), 0, _SECONDS_LENGTH).cast(pa.timestamp("s"))
        except pa.ArrowInvalid:
            return False
        return True

    def standard(self, cells: pa.Array) -> pa.Array:
        if self.format == "%Y-%m-%d" and all_match(cells, _ISO):
            return pc.replace_substring(cells, " ", "T") if holds(cells, " ") else cells
        distinct = cells.dictionary_encode()
        found = pc.extract_regex(distinct.dictionary, self.pattern)
        parts = {field.name: found.field(field.name) for field in found.type}
        date = _join(_year(parts), "-", _month(parts), "-", _two_digits(parts["day"]))
        return pc.if_else(pc.equal(parts["hour"], ""), date, _join(date, "T", _time(parts))).take(distinct.indices)


def _year(parts: dict[str, pa.Array]) -> pa.Array:
    if "year" in parts:
        return parts["year"]
    # The century that POSIX gives to %y.
    return _join(pc.if_else(pc.less(parts["short_year"], "69"), "20", "19"), parts["short_year"])


def _month(parts: dict[str, pa.Array]) -> pa.Array:
    if "month" in parts:
        return _two_digits(parts["month"])
    names = pc.utf8_slice_codeunits(pc.ascii_lower(parts["month_name"]), 0, 3)
    return _two_digits(pc.add(pc.index_in(names, pa.array(_MONTHS)), 1))


def _time(parts: dict[str, pa.Array]) -> pa.Array:
    absent = pa.repeat("", len(parts["hour"]))
    minute, second, fraction, half, zone = (
        pc.ascii_upper(parts.get(name, absent)) for name in ("minute", "second", "fraction", "half", "zone")
    )
    hour = _two_digits(parts["hour"]).cast(pa.int32())
    hour = pc.if_else(pc.and_(pc.equal(half, "AM"), pc.equal(hour, 12)), 0, hour)
    hour = pc.if_else(pc.and_(pc.equal(half, "PM"), pc.less(hour, 12)), pc.add(hour, 12), hour)
    fraction = pc.if_else(pc.equal(fraction, ""), "", _join(".", fraction))
    for old, new in (("^UTC$", "Z"), (r"^(.\d\d)$", r"\1:00"), (r"^(.\d\d)(\d\d)$", r"\1:\2")):
        zone = pc.replace_substring_regex(zone, old, new)
    return _join(_two_digits(hour), ":", _two_digits(minute), ":", _two_digits(second), fraction, zone)


def _two_digits(values: pa.Array) -> pa.Array:
    return pc.ascii_lpad(values.cast(pa.string()), 2, "0")


def _join(*pieces: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, "")
