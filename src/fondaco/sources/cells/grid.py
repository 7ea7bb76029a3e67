"""Reads a grid twice: once to learn its columns, and once to write its rows as events."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fondaco.sources import json_writing
from fondaco.sources.cells.blocks import Block, Row, Typed
from fondaco.sources.cells.header import column_names, reach_of
from fondaco.sources.cells.kinds import Decision, Judge, Profile, spellings_for
from fondaco.sources.cells.spellings import DATE_LENGTH
from fondaco.sources.errors import UnreadableFile
from fondaco.sources.models import Column, Layout, ReadOptions
from fondaco.streams.parsing import Parsed

_BATCH_BYTES = 8 * 1024 * 1024
_MOST_NOTES = 10
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe:?|gesamt:?|totale:?", re.IGNORECASE)


class Grid:
    """`blocks` gives the rows below the header, each time it is called."""

    def __init__(
        self, header: Row, blocks: Callable[[], Iterable[Block]], options: ReadOptions, layout: Layout
    ) -> None:
        self._header = header
        self._blocks = blocks
        self._options = options
        self._layout = layout
        self._nulls = pa.array(["", *options.null], pa.string())

    def events(self) -> Iterator[Parsed]:
        columns = self._decide(self._survey())
        names = [name for name, _ in columns.values()]
        # Every row repeats the names, so a block of short cells can grow many times over.
        step = max(_BATCH_BYTES // (sum(map(len, names)) + 8 * len(names) + 1), 1)
        for block in self._blocks():
            block, trimmed = self._tidy(block)
            values = [_as_json(block, trimmed, at, decision) for at, (_, decision) in columns.items()]
            for start in range(0, len(block.lines), step):
                events = json_writing.objects(names, [each[start : start + step] for each in values])
                yield Parsed(events, block.lines[start : start + step].tolist())

    def _survey(self) -> list[Profile]:
        layout, spellings = self._layout, spellings_for(self._options)
        layout.header_row = self._header.line or None
        layout.skipped_rows = max(self._header.line - 1, 0)
        named = reach_of(self._header)
        profiles = [Profile(spellings) for _ in range(named)]
        long_rows, first_long_line, total_line = 0, None, None
        for whole in self._blocks():
            block, trimmed = self._tidy(whole)
            layout.skipped_rows += len(whole.lines) - len(block.lines)
            if 0 < named < len(trimmed) and (is_long := _any_filled(block, trimmed, named)).true_count:
                long_rows += is_long.true_count
                first_long_line = first_long_line or block.lines[pc.index(is_long, True).as_py()]
            if len(block.lines):
                label = next(filter(None, (cells[-1].as_py() for cells in trimmed)), "")
                total_line = block.lines[-1] if _TOTAL.fullmatch(label) else None
            profiles += [Profile(spellings) for _ in range(len(trimmed) - len(profiles))]
            for profile, cells in zip(profiles, trimmed, strict=False):
                profile.add(block.lines, cells)
            for at, typed in block.typed.items():
                profiles[at].add_typed(typed)
        if long_rows:
            self._note(
                f"Line {first_long_line} has more cells than the header (rows like it: {long_rows:,}). "
                "They are kept as column_N."
            )
        if total_line:
            self._note(f"Line {total_line} looks like a total, and is loaded as a row. See --skip-line.")
        return profiles

    def _note(self, text: str) -> None:
        if len(self._layout.notes) < _MOST_NOTES:
            self._layout.notes.append(text)

    def _decide(self, profiles: list[Profile]) -> dict[int, tuple[str, Decision]]:
        """By position. A column with neither a name nor a value is left out."""
        names = column_names(self._header, len(profiles))
        as_text = set(names if self._options.text == ["*"] and "*" not in names else self._options.text)
        if unknown := sorted(as_text - set(names)):
            listed = ", ".join(map(repr, names[:50]))
            raise UnreadableFile(f"--text names {unknown[0]!r}, but the columns are {listed}.")
        undecided = [profile for name, profile in zip(names, profiles, strict=True) if name not in as_text]
        judge = Judge(undecided, self._options, self._layout.delimiter)
        named = {at for at, cell in enumerate(self._header.cells) if cell.strip()}
        columns = {
            at: (name, Decision("text") if name in as_text else judge.decide(name, profile))
            for at, (name, profile) in enumerate(zip(names, profiles, strict=True))
            if at in named or not profile.is_empty
        }
        self._layout.columns = [Column(name=name, kind=decision.kind) for name, decision in columns.values()]
        for at, (name, decision) in columns.items():
            if decision.kind == "text" and name not in as_text and (line := profiles[at].odd_line):
                self._note(f"Column {name!r} is text because of line {line}. See --null, --skip-line and --text.")
        return columns

    def _tidy(self, block: Block) -> tuple[Block, list[pa.Array]]:
        """Its rows that hold data, and their texts without padding, null where empty."""
        trimmed = [self._trim(cells) for cells in block.texts]
        keep = _any_filled(block, trimmed, 0)
        if self._options.skip_line:
            keep = pc.and_not(keep, pa.array(np.isin(block.lines, self._options.skip_line)))
        if (repeats := self._repeats_of_header(trimmed)) is not None:
            keep = pc.and_not(keep, repeats)
        if not keep.false_count:
            return block, trimmed
        kept = Block(
            block.lines[keep.to_numpy(zero_copy_only=False)],
            [cells.filter(keep) for cells in block.texts],
            {at: Typed(typed.kinds, typed.cells.filter(keep)) for at, typed in block.typed.items()},
        )
        return kept, [cells.filter(keep) for cells in trimmed]

    def _trim(self, cells: pa.Array) -> pa.Array:
        cells = pc.utf8_trim_whitespace(cells)
        is_null = pc.is_in(cells, self._nulls) if self._options.null else pc.equal(pc.binary_length(cells), 0)
        return pc.if_else(is_null, None, cells) if is_null.true_count else cells

    def _repeats_of_header(self, trimmed: list[pa.Array]) -> pa.Array | None:
        """Files that were joined end to end, and printed reports, have them."""
        names = {at: cell.strip() for at, cell in enumerate(self._header.cells) if cell.strip()}
        if len(names) < 2 or max(names) >= len(trimmed):
            return None
        repeats = pa.repeat(True, len(trimmed[0]))
        for at, cells in enumerate(trimmed):
            same = pc.is_in(cells, pa.array([names[at], f"\ufeff{names[at]}"])) if at in names else cells.is_null()
            if not (repeats := pc.and_(repeats, same)).true_count:
                return None
        return repeats


def _any_filled(block: Block, trimmed: list[pa.Array], first_column: int) -> pa.Array:
    columns = [*trimmed[first_column:], *(typed.cells for at, typed in block.typed.items() if at >= first_column)]
    return reduce(pc.or_, (cells.is_valid() for cells in columns), pa.array(np.zeros(len(block.lines), bool)))


def _as_json(block: Block, trimmed: list[pa.Array], at: int, decision: Decision) -> pa.Array:
    if at >= len(trimmed):
        return pa.nulls(len(block.lines), pa.string())
    cells = trimmed[at]
    if decision.spelling is None:
        cells = pc.if_else(cells.is_valid(), block.texts[at], None) if cells.null_count else block.texts[at]
    elif cells.null_count < len(cells):
        cells = decision.spelling.standard(cells)
    if at in block.typed:
        cells = pc.coalesce(block.typed[at].cells, cells)
    if decision.kind == "timestamp" and (is_date := pc.equal(pc.binary_length(cells), DATE_LENGTH)).true_count:
        cells = pc.if_else(is_date, pc.binary_join_element_wise(cells, "T00:00:00", ""), cells)
    return cells if decision.kind in ("number", "boolean") else json_writing.strings(cells)
