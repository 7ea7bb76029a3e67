"""Reads a file as events, in this process and without a server."""

import os
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from fondaco.core.settings import MB, FileSettings, StreamSettings
from fondaco.sources.errors import FileTooLarge, UnreadableFile
from fondaco.sources.formats.delimited import read_delimited
from fondaco.sources.formats.json_text import JsonText
from fondaco.sources.formats.opening import Source
from fondaco.sources.formats.parquet import read_parquet
from fondaco.sources.formats.workbook import read_workbook
from fondaco.sources.models import ReadOptions
from fondaco.streams.datasets import Refusal
from fondaco.streams.parsing import Parsed, Parser

# As JSON, every row repeats the names of the columns.
_MAX_GROWTH = 4


def read_events(path: str | os.PathLike[str], options: ReadOptions | None = None) -> Iterator[pa.Array]:
    """The events that loading this file would store, in order, as string arrays of a few MB of JSON objects.

    Raises `AmbiguousFile` or `UnreadableFile` with the line and the option that settles it, or `FileTooLarge`.
    There is no quarantine here, so a broken NDJSON line is an error too.
    """
    for batch in Reading(Path(path), options or ReadOptions(), FileSettings(), StreamSettings()):
        if batch.refused:
            raise unusable(batch.refused[0])
        if len(batch.events):
            yield as_array(batch.events)


class Reading:
    """A file's events and refusals, with their lines. `layout` is complete once they have been read."""

    def __init__(self, path: Path, options: ReadOptions, files: FileSettings, streams: StreamSettings) -> None:
        self._max_bytes = int(files.max_file_mb * MB)
        self._streams = streams
        self._source = Source(path, options, self._max_bytes)
        self.layout = self._source.identify()

    def __iter__(self) -> Iterator[Parsed]:
        room = _MAX_GROWTH * self._max_bytes
        for batch in self._batches():
            batch.events = as_array(batch.events)
            room -= batch.events.nbytes + sum(len(each.payload) + len(each.reason) for each in batch.refused)
            if room < 0:
                limit_mb = _MAX_GROWTH * self._max_bytes / MB
                raise FileTooLarge(f"As events, a file may hold {limit_mb:g} MB. Split it.")
            yield batch

    def _batches(self) -> Iterator[Parsed]:
        match self.layout.format:
            case "json" | "ndjson":
                return JsonText(self._source, self.layout, self._streams).events()
            case "parquet":
                return map(self._within_limits, read_parquet(self._source))
            case "xlsx":
                return map(self._within_limits, read_workbook(self._source, self.layout))
            case "csv" | "tsv":
                return map(self._within_limits, read_delimited(self._source, self.layout))

    def _within_limits(self, batch: Parsed) -> Parsed:
        """JSON that was written here is valid, so only its size and depth can be at fault."""
        events, streams = as_array(batch.events), self._streams
        sizes = pc.binary_length(events)
        suspect = pc.greater(sizes, int(streams.max_event_mb * MB))
        if self.layout.format == "parquet" and pc.greater(sizes, 2 * streams.max_depth).true_count:
            brackets = pc.add(pc.count_substring(events, "{"), pc.count_substring(events, "["))
            suspect = pc.or_(suspect, pc.greater(brackets, streams.max_depth))
        if not suspect.true_count:
            return batch
        parser, texts = Parser(streams), events.view(pa.binary())
        faults = {at: parser.fault_in(texts[at].as_py()) for at in pc.indices_nonzero(suspect).to_pylist()}
        refused = [Refusal(batch.lines[at], *fault, texts[at].as_py()) for at, fault in faults.items() if fault]
        kept = [at for at in range(len(events)) if not faults.get(at)]
        return Parsed(events.take(pa.array(kept, pa.int64())), [batch.lines[at] for at in kept], refused)


def as_array(events: list[bytes] | pa.Array) -> pa.Array:
    return events if isinstance(events, pa.Array) else pa.array(events, pa.string())


def unusable(refusal: Refusal) -> UnreadableFile:
    advice = " Or name its encoding with --encoding." if refusal.code == "invalid_utf8" else ""
    return UnreadableFile(f"Line {refusal.line}: {refusal.reason}{advice}")
