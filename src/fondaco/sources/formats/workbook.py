"""Excel workbooks. The library holds a whole sheet in memory, and hands over Python objects."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from fondaco.sources.cells.blocks import BLOCK_CELLS, Block, Row, Typed
from fondaco.sources.cells.grid import Grid
from fondaco.sources.cells.header import SAMPLE_ROWS, choose_header
from fondaco.sources.errors import AmbiguousFile, UnreadableFile
from fondaco.sources.formats.opening import Source
from fondaco.sources.models import Kind, Layout
from fondaco.streams.parsing import Parsed

_KINDS: dict[type, Kind] = {bool: "boolean", int: "number", float: "number", date: "date", datetime: "timestamp"}


def read_workbook(source: Source, layout: Layout) -> Iterator[Parsed]:
    options = source.options
    try:
        # From a path, the library would go by the name's suffix.
        with source.binary() as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheet = _choose_sheet(workbook, options.sheet)
    except PasswordError:
        raise UnreadableFile("The workbook is encrypted. Save a copy without a password.") from None
    except CalamineError as error:
        raise UnreadableFile(f"The file is not readable as a workbook: {error}.") from None
    layout.sheet = sheet.name
    texts = (Row(line, [_text(cell) for cell in cells]) for line, cells in _rows(sheet, (options.header_row or 1) - 1))
    header = choose_header(list(islice((row for row in texts if any(row.cells)), SAMPLE_ROWS)), options.header_row)
    blocks = list(_blocks(sheet, header.line))
    return Grid(header, lambda: blocks, options, layout).events()


def _choose_sheet(workbook: CalamineWorkbook, chosen: str | None) -> CalamineSheet:
    sheets = [each for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if chosen is not None:
        names = [each.name for each in sheets if each.name.casefold() == chosen.casefold()]
        if not names:
            listed = ", ".join(repr(each.name) for each in sheets)
            raise UnreadableFile(f"--sheet names {chosen!r}, but the sheets are {listed}.")
    else:
        names = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    first, filled = None, []
    for name in names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.start is not None and any(_text(cell).strip() for _, cells in _rows(sheet, 0) for cell in cells):
            first = first or sheet
            filled.append(name)
    if first is None:
        raise UnreadableFile(f"The sheet {chosen!r} is empty." if chosen else "The workbook is empty.")
    if len(filled) > 1:
        raise AmbiguousFile(f"The sheets {', '.join(map(repr, filled))} all hold data. Choose one with --sheet.")
    return first


def _rows(sheet: CalamineSheet, above: int) -> Iterator[tuple[int, Sequence[Any]]]:
    return islice(enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True), 1), above, None)


def _blocks(sheet: CalamineSheet, above: int) -> Iterator[Block]:
    rows = _rows(sheet, above)
    while run := list(islice(rows, BLOCK_CELLS // sheet.width + 1)):
        texts, typed = [], {}
        for at, cells in enumerate(zip(*(cells for _, cells in run), strict=True)):
            spelled = pa.array([None if cell is None else _text(cell) for cell in cells], pa.string())
            if kinds := frozenset(_KINDS[each] for each in set(map(type, cells)) & _KINDS.keys()):
                is_typed, positions = np.array([type(cell) in _KINDS for cell in cells]), np.arange(len(cells))
                typed[at] = Typed(kinds, spelled.take(pa.array(positions, mask=~is_typed)))
                spelled = spelled.take(pa.array(positions, mask=is_typed))
            texts.append(spelled)
        yield Block(np.array([line for line, _ in run]), texts, typed)


def _text(cell: object) -> str:
    match cell:
        case str():
            return cell
        case float():
            # A workbook stores every number as a float.
            return str(int(cell)) if cell.is_integer() and abs(cell) < 2**63 else repr(cell)
        case None:
            return ""
        case bool():
            return str(cell).lower()
        case date() | time():
            return cell.isoformat()
        case timedelta():
            hours, rest = divmod(abs(cell), timedelta(hours=1))
            return f"{'-' if cell.days < 0 else ''}{hours:02}{str(rest)[1:]}"
        case CellError():
            return cell.value
    return str(cell)
