"""CSV and TSV. Arrow reads the stretches that are regular, and the csv module those that are not."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fondaco.core.settings import MB
from fondaco.sources.cells.blocks import BLOCK_CELLS, Block, Row, block_of, limit_columns
from fondaco.sources.cells.grid import Grid
from fondaco.sources.cells.header import SAMPLE_ROWS, choose_header, likely_header
from fondaco.sources.cells.spellings import holds
from fondaco.sources.errors import FileTooLarge, UnreadableFile
from fondaco.sources.formats.opening import Source
from fondaco.sources.models import Layout
from fondaco.streams.parsing import Parsed

# Of two that fit equally well, the comma is the likelier to be part of a value.
_DELIMITERS = "\t;|,"
_EXCEL_HINT = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|\Z)")
_STRETCH_CHARACTERS = 2 * MB
_MAX_LINE_CHARACTERS = 64 * MB
_LINES_IN_A_CELL = 200
_MAX_RESERVED_BYTES = 256 * MB


class Dialect(NamedTuple):
    delimiter: str
    quotes: bool
    # Written as `a, b, c`: the spaces belong to the delimiter.
    is_padded: bool = False


def read_delimited(source: Source, layout: Layout) -> Iterator[Parsed]:
    csv.field_size_limit(_MAX_LINE_CHARACTERS)
    options = source.options
    with source.text() as file:
        head = _stretch(file)
    # UTF-16 without a byte-order mark is valid UTF-8, with a zero beside each letter.
    if 4 * head[:100].count("\0") > len(head[:100]):
        raise source.undecodable(1, b"\0")
    hint = _EXCEL_HINT.match(head)
    if hint:
        head = "\n" + head[hint.end() :]
    delimiter = options.delimiter or (hint[1] if hint and hint[1].isascii() else None)
    layout.delimiter = delimiter = delimiter or _likely_delimiter(head, options.quotes, options.header_row)
    if options.format == "tsv" and not options.delimiter:
        layout.delimiter = delimiter = "\t"
    layout.format = "tsv" if delimiter == "\t" else "csv"
    dialect = Dialect(delimiter or _absent_delimiter(head), options.quotes)
    header = choose_header(_sample(head, dialect, options.header_row), options.header_row)
    if _is_padded(header):
        dialect = dialect._replace(is_padded=True)
        header = choose_header(_sample(head, dialect, header.line), header.line)
    above = _last_line(header) or bool(hint)
    return Grid(header, lambda: _blocks(source, dialect, above), options, layout).events()


def _stretch(file: TextIO) -> str:
    """Whole lines; empty at the end of the file."""
    text = file.read(_STRETCH_CHARACTERS)
    rest = file.readline(_MAX_LINE_CHARACTERS)
    if len(rest) == _MAX_LINE_CHARACTERS:
        raise FileTooLarge(f"The file has a line of over {_MAX_LINE_CHARACTERS // MB} MB. Is it CSV? See --format.")
    return text + rest


def _rows(lines: Iterable[str], dialect: Dialect, above: int, strict: bool) -> Iterator[tuple[Row, int]]:
    """Each with the number of its last line."""
    reader = csv.reader(
        lines,
        delimiter=dialect.delimiter,
        quoting=csv.QUOTE_MINIMAL if dialect.quotes else csv.QUOTE_NONE,
        skipinitialspace=dialect.is_padded,
        strict=strict,
    )
    line = above + 1
    try:
        for cells in reader:
            yield Row(line, cells), above + reader.line_num
            line = above + reader.line_num + 1
    except csv.Error:
        raise UnreadableFile(
            f"Line {line}: a cell opens with a double quote but does not end with one. Write a quote inside a cell "
            'as "", check --delimiter, or give --no-quotes if quotes mean nothing in this file.'
        ) from None


def _sample(head: str, dialect: Dialect, header_row: int | None) -> list[Row]:
    rows = (row for row, _ in _rows(io.StringIO(head, newline=""), dialect, 0, strict=False))
    return list(islice((row for row in rows if row.cells and row.line >= (header_row or 0)), SAMPLE_ROWS))


def _likely_delimiter(head: str, quotes: bool, header_row: int | None) -> str | None:
    """The one that cuts the rows as it cuts the header; None for a single column.

    `csv.Sniffer` is misled by titles and decimal commas, and its patterns can take minutes.
    """
    scores: dict[str, tuple[float, int]] = {}
    for delimiter in _DELIMITERS:
        sample = _sample(head, Dialect(delimiter, quotes), header_row)
        header = likely_header(sample) if header_row is None else next(iter(sample), None)
        if header and (width := len(header.cells)) > 1:
            widths = [len(row.cells) for row in sample if row.line >= header.line]
            # Below a line that it does not cut, a lone row or a comma with a space is likelier to be prose.
            follows_text = any(row.line == header.line - 1 and len(row.cells) == 1 for row in sample)
            if not (follows_text and (len(widths) == 1 or _is_padded(header))):
                scores[delimiter] = (sum((each == width) + (each > 1) for each in widths) / len(sample), width)
    return max(scores, key=scores.__getitem__, default=None)


def _absent_delimiter(head: str) -> str:
    """For a single column, whose values may hold any of the usual ones."""
    return next((sign for sign in "\x1f\x1e\x1d" if sign not in head), "\x1c")


def _is_padded(header: Row) -> bool:
    later = [cell for cell in header.cells[1:] if cell]
    return bool(later) and all(cell.startswith(" ") for cell in later)


def _last_line(row: Row) -> int:
    return row.line + sum(len(re.findall(r"\r\n?|\n", cell)) for cell in row.cells)


def _blocks(source: Source, dialect: Dialect, above: int) -> Iterator[Block]:
    with source.text() as file:
        for _ in range(above):
            file.readline()
        while text := _stretch(file):
            if dialect.quotes and text.count('"') % 2:
                text += _until_quotes_pair(file)
            regular = _regular_block(text, dialect, above)
            for block, last_line in [regular] if regular else _irregular_blocks(text, file, dialect, above):
                above = last_line
                if dialect.is_padded:
                    block = block._replace(texts=[pc.ascii_trim(cells, " ") for cells in block.texts])
                yield block


def _until_quotes_pair(file: TextIO) -> str:
    """The lines that close a quoted cell. Only speed depends on it, as a lone quote may also stand for inches."""
    lines = []
    for line in islice(file, _LINES_IN_A_CELL):
        lines.append(line)
        if line.count('"') % 2:
            break
    return "".join(lines)


def _regular_block(text: str, dialect: Dialect, above: int) -> tuple[Block, int] | None:
    """The stretch, if its rows are equally wide and soundly quoted."""
    if text.startswith("\ufeff"):
        # Arrow would drop it as a byte-order mark.
        return None
    data = text.encode()
    if dialect.quotes and '"' in text:
        # Arrow passes over a stray quote in silence, and may then join rows.
        sign = f"\\x{ord(dialect.delimiter):02x}"
        bare = f'[^"{sign}\r\n][^{sign}\r\n]*' if not dialect.is_padded else f'[^"{sign}\r\n]+'
        cell = f'(?:"(?:[^"]|"")*"|{bare})?'
        if not pc.match_substring_regex(pa.scalar(data), f"^{cell}(?:[{sign}\r\n]{cell})*$").as_py():
            return None
    first, _ = next(_rows((line[0] for line in _LINE.finditer(text)), dialect, above, strict=False))
    limit_columns(len(first.cells), first.line)
    names = [str(at) for at in range(len(first.cells) or 1)]
    if len(names) * len(data) > _MAX_RESERVED_BYTES:
        # Arrow reserves the size of the whole stretch for each column.
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char='"' if dialect.quotes else False,
                newlines_in_values=True,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    texts = [column.combine_chunks() for column in table.columns]
    heights = np.ones(len(table), np.int64)
    for cells in texts:
        if holds(cells, "\r"):
            heights += pc.count_substring_regex(cells, r"\r\n?|\n").to_numpy()
        elif holds(cells, "\n"):
            heights += pc.count_substring(cells, "\n").to_numpy()
    last_lines = above + np.cumsum(heights)
    return Block(last_lines - heights + 1, texts, {}), int(last_lines[-1])


def _irregular_blocks(text: str, rest: TextIO, dialect: Dialect, above: int) -> Iterator[tuple[Block, int]]:
    """The stretch's rows. If it ends inside quotes, its last row is read on from the file."""
    stretch = io.StringIO(text, newline="").readlines()
    end = above + len(stretch)
    lines: list[int] = []
    rows = []
    width = 1
    for row, last_line in _rows(chain(stretch, rest), dialect, above, strict=True):
        lines.append(row.line)
        rows.append(row.cells)
        width = max(width, len(row.cells))
        if last_line >= end or len(rows) * width >= BLOCK_CELLS:
            yield block_of(lines, rows), last_line
            lines, rows, width = [], [], 1
        if last_line >= end:
            return
