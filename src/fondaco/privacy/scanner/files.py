"""Scans a file in this process, with no server."""

import heapq
import os
import zlib
from collections.abc import Sequence
from pathlib import Path

import msgspec
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from fondaco.core.errors import InvalidRequest
from fondaco.core.settings import FileSettings, StreamSettings
from fondaco.privacy.scanner.fields import fields_of
from fondaco.privacy.scanner.judging import MAX_VALUES, judge
from fondaco.privacy.scanner.models import Detection, Sample
from fondaco.privacy.scanner.rulebook import Rulebook, rulebook
from fondaco.sources.models import ReadOptions
from fondaco.sources.reading import Reading, read_events
from fondaco.tables.paths import Keys

_MAX_FIELDS = 10_000


def scan_file(
    path: str | os.PathLike[str],
    more_rules: Sequence[str] = (),
    model: str | None = None,
    options: ReadOptions | None = None,
) -> list[Detection]:
    """Reads the whole file, and every sheet of a workbook. Raises what `read_events` raises."""
    file, book = Path(path), rulebook(tuple(more_rules))
    detections: dict[Keys, Detection] = {}
    for each in _readings(file, options or ReadOptions()):
        for detection in judge(each.sheet or file.name.partition(".")[0], _sample(file, each, book), more_rules, model):
            detections.setdefault(detection.path, detection)
    return list(detections.values())


def _readings(file: Path, options: ReadOptions) -> list[ReadOptions]:
    found = Reading(file, options, FileSettings(), StreamSettings()).layout.format
    if found in ("csv", "tsv", "xlsx"):
        # As written, so that leading zeros and plus signs stay, and no date is ambiguous.
        options = options.model_copy(update={"text": ["*"]})
    sheets = _filled_sheets(file) if found == "xlsx" and options.sheet is None else []
    return [options.model_copy(update={"sheet": sheet}) for sheet in sheets] or [options]


def _filled_sheets(file: Path) -> list[str]:
    """Hidden ones too. Of a damaged workbook there are none, and its reader says what is wrong."""
    try:
        with file.open("rb") as content, CalamineWorkbook.from_filelike(content) as workbook:
            names = [each.name for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
            return [
                name for name in names if workbook.get_sheet_by_name(name, load_merged_cells=False).start is not None
            ]
    except CalamineError:
        return []


def _sample(file: Path, options: ReadOptions, book: Rulebook) -> list[Sample]:
    """The values with the lowest hashes, so that neither its place in the file nor repetition favours a value."""
    kept: dict[Keys, list[str]] = {}
    for batch in read_events(file, options):
        events = [msgspec.json.decode(event) for event in batch.to_pylist()]
        for path, texts in fields_of([Sample((), events)], book).items():
            kept[path] = heapq.nsmallest(MAX_VALUES, {*kept.get(path, ()), *texts}, key=_rank)
        if len(kept) > _MAX_FIELDS:
            raise InvalidRequest(f"A scan takes {_MAX_FIELDS:,} fields, and the file has more. Split it.")
    return [Sample(path, texts) for path, texts in kept.items()]


def _rank(text: str) -> int:
    return zlib.crc32(text.encode())
