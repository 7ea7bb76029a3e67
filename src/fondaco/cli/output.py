"""Shows answers: as tables for people, or as JSON."""

import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal

import msgspec
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from fondaco.cli.text import note, visible, visible_json

# Past these, Rich is slow, or squeezes columns out of sight.
_MAX_FOLDED_ROWS = 1000
_MIN_FOLDED_WIDTH = 8
# One long value should not push every row's next column out of view.
_MAX_PADDED_WIDTH = 120


def print_json(value: object) -> None:
    text = visible_json(msgspec.json.encode(value).decode())
    # JSON is UTF-8 whatever the locale says.
    sys.stdout.buffer.write(text.encode() + b"\n")
    sys.stdout.flush()


def show(record: object, as_json: bool) -> None:
    """One answer, a field to a line."""
    if as_json:
        return print_json(record)
    fields = list(_fields(record))
    width = max(len(name) for name, _ in fields)
    for name, value in fields:
        print(f"{name:{width}}  {visible(_cell(value))}".rstrip())
    return None


def show_all(records: Iterable[msgspec.Struct], as_json: bool) -> None:
    """A list of answers, one to a row."""
    listed = list(records)
    if as_json:
        print_json(listed)
    elif not listed:
        note("None.")
    else:
        rows = [msgspec.structs.astuple(record) for record in listed]
        numeric = {at for row in rows for at, value in enumerate(row) if type(value) in (int, float, Decimal)}
        print_table(listed[0].__struct_fields__, [[_cell(value) for value in row] for row in rows], numeric)


def confirm(as_json: bool, action: str, subject: str) -> None:
    """For a change to which the server answers with nothing."""
    if as_json:
        print_json({action: subject})
    else:
        print(visible(f"{action.capitalize()} {subject}."))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], numeric: Collection[int]) -> None:
    """Every character of every cell is shown. Text is folded to fit a terminal; numbers never are."""
    lines = [[visible(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    console = Console()
    narrowest = sum(2 + (width if at in numeric else _MIN_FOLDED_WIDTH) for at, width in enumerate(widths))
    if sys.stdout.isatty() and len(lines) <= _MAX_FOLDED_ROWS and narrowest <= console.width:
        console.print(_folded(lines, numeric))
        return
    for line in lines:
        gaps = (
            " " * (min(width, _MAX_PADDED_WIDTH) - cell_len(cell)) for cell, width in zip(line, widths, strict=True)
        )
        cells = (gap + line[at] if at in numeric else line[at] + gap for at, gap in enumerate(gaps))
        print("  ".join(cells).rstrip(" "))


def _folded(lines: list[list[str]], numeric: Collection[int]) -> Table:
    # Rich reads markup in a string, but not in a Text.
    columns = (
        Column(Text(heading), justify="right" if at in numeric else "left", overflow="fold", no_wrap=at in numeric)
        for at, heading in enumerate(lines[0])
    )
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for line in lines[1:]:
        table.add_row(*map(Text, line))
    return table


def _fields(record: object) -> Iterator[tuple[str, object]]:
    fields = msgspec.structs.asdict(record) if isinstance(record, msgspec.Struct) else record
    assert isinstance(fields, dict)
    for name, value in fields.items():
        if isinstance(value, msgspec.Struct):
            yield from _fields(value)
        else:
            yield name, value


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case str():
            return value
        case float():
            return str(value).removesuffix(".0")
        case datetime():
            return value.isoformat(timespec="seconds").replace("+00:00", "Z")
        case date() | Decimal():
            return str(value)
        case list() if all(isinstance(each, str) for each in value):
            return ", ".join(value)
    return msgspec.json.encode(value).decode()
