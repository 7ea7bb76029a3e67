"""A result as text to show. Values never pass through a float, so numbers keep their digits."""

import re
from typing import NamedTuple

import msgspec

from fondaco.engine.models import ResultColumn

MOST_ROWS, LONGEST_CELL = 1000, 2000
# A browser lays out about so many in a moment.
_MOST_CELLS = 30_000
_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM|FLOAT|DOUBLE|DECIMAL\(\d+, ?\d+\)")


class _Result(msgspec.Struct):
    columns: list[ResultColumn]
    rows: list[list[msgspec.Raw]]


class Grid(NamedTuple):
    columns: list[ResultColumn]
    numeric: list[bool]
    rows: list[list[str | None]]
    has_more: bool
    has_cut_cells: bool


def grid_of(document: bytes | bytearray) -> Grid:
    result = msgspec.json.decode(document, type=_Result)
    most = min(MOST_ROWS, max(_MOST_CELLS // len(result.columns), 1))
    rows = [[_text(bytes(value)) for value in row] for row in result.rows[:most]]
    return Grid(
        result.columns,
        [bool(_NUMERIC.fullmatch(each.type)) for each in result.columns],
        rows,
        has_more=len(result.rows) > most,
        has_cut_cells=any(cell and len(cell) > LONGEST_CELL for row in rows for cell in row),
    )


def short_type(name: str) -> str:
    return name.replace(" WITH TIME ZONE", "TZ")


def _text(value: bytes) -> str | None:
    if value == b"null":
        return None
    text = msgspec.json.decode(value, type=str) if value.startswith(b'"') else value.decode()
    return text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}…"
