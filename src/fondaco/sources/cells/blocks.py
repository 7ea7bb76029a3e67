"""Runs of rows, as the readers of CSV files and sheets hand them over."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fondaco.sources.errors import FileTooLarge
from fondaco.sources.models import Kind

MAX_COLUMNS = 16_384
# A block that is built from Python objects ends at about this many cells.
BLOCK_CELLS = 500_000


class Typed(NamedTuple):
    """The cells of a column that a workbook stores as numbers, dates or truth values, in their standard spelling."""

    kinds: frozenset[Kind]
    cells: pa.Array


class Block(NamedTuple):
    """`texts` has an array for each column. A cell that is in `typed` is null there."""

    lines: NDArray[np.int64]
    texts: list[pa.Array]
    typed: dict[int, Typed]


class Row(NamedTuple):
    line: int
    cells: Sequence[str]


def block_of(lines: Sequence[int], rows: Sequence[Sequence[str]]) -> Block:
    """From rows of any lengths."""
    lists = pa.array(rows, pa.list_(pa.string()))
    offsets = lists.offsets.to_numpy()
    starts, widths = offsets[:-1], np.diff(offsets)
    limit_columns(widths.max(), lines[widths.argmax()])
    texts = [lists.values.take(pa.array(starts + at, mask=widths <= at)) for at in range(widths.max())]
    return Block(np.array(lines), texts, {})


def limit_columns(width: int, line: int) -> None:
    if width > MAX_COLUMNS:
        raise FileTooLarge(f"Line {line} has {width:,} cells, and a table may have {MAX_COLUMNS:,} columns.")
