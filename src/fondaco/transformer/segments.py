"""The cache's unit: the typed rows of one range of ids, as a Parquet file for each table."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import pyarrow as pa
import pyarrow.parquet as pq
from msgspec import Struct
from msgspec.structs import replace

from fondaco.core.models import new_id
from fondaco.core.settings import MB
from fondaco.tables.files import ID, INGESTED_AT, DataFile, Style, read_files, write_file
from fondaco.tables.storage import Storage
from fondaco.transformer.clustering import Order, in_order
from fondaco.transformer.layout import stored_table
from fondaco.transformer.shape import Shape
from fondaco.transformer.shredder import Shredded

_SLICE_BYTES = 32 * MB
_SHREDDED = [ID, INGESTED_AT, "payload"]
Range = tuple[int, int]


class Segment(Struct, frozen=True, array_like=True):
    id: str
    first_id: int
    last_id: int
    # By the table's stored name. A table with no rows here has no file.
    files: dict[str, DataFile]
    # Stored columns and tables whose type has widened since, so that this segment cannot supply them.
    outdated: frozenset[str] = frozenset()
    # Of the events, where it is not that of their ids.
    order: Order = ()

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files.values())

    @property
    def events(self) -> DataFile | None:
        return self.files.get(stored_table(()))


class Slice(Struct):
    """A range of ids that fits in memory, and the row groups of raw files that hold it."""

    first_id: int
    last_id: int
    groups: list[tuple[str, int]] = []
    size: int = 0

    @property
    def is_whole(self) -> bool:
        return self.size >= _SLICE_BYTES


def folder_of(table_id: str) -> str:
    return f"{table_id}/typed"


def gaps(segments: Sequence[Segment], first_id: int, last_id: int) -> list[Range]:
    """The ranges from `first_id` to `last_id` that these segments, which are in order, leave out."""
    edges = [(0, first_id - 1), *((each.first_id, each.last_id) for each in segments), (last_id + 1, 0)]
    found = [(max(left[1] + 1, first_id), min(right[0] - 1, last_id)) for left, right in pairwise(edges)]
    return [(first, last) for first, last in found if first <= last]


def slices(storage: Storage, dataset: str, files: Sequence[DataFile], wanted: Range) -> Iterator[Slice]:
    """Together they cover `wanted` exactly."""
    first, last = wanted
    current = Slice(first, last)
    for file in (each for each in files if each.last_id >= first and each.first_id <= last):
        with storage.open(f"{dataset}/{file.name}") as source:
            metadata = pq.read_metadata(source)
        for number in range(metadata.num_row_groups):
            ids = (group := metadata.row_group(number)).column(0).statistics
            if ids.max < first or ids.min > last:
                continue
            if current.is_whole or (current.groups and current.size + group.total_byte_size > 2 * _SLICE_BYTES):
                yield Slice(current.first_id, ids.min - 1, current.groups, current.size)
                current = Slice(ids.min, last)
            current.groups.append((f"{dataset}/{file.name}", number))
            current.size += group.total_byte_size
    yield current


def read_slice(storage: Storage, part: Slice) -> Iterator[pa.Table]:
    for key, number in part.groups:
        with storage.open(key) as source:
            rows = pq.ParquetFile(source, pre_buffer=False).read_row_group(number, _SHREDDED, use_threads=False)
        yield between(rows, part.first_id, part.last_id)


def between(rows: pa.Table, first_id: int, last_id: int) -> pa.Table:
    """Of raw rows in the order of their ids, what shredding needs."""
    start, end = rows[ID].to_numpy().searchsorted((first_id, last_id + 1))
    return rows.select(_SHREDDED).slice(start, end - start)


def build(source: Storage, part: Slice, known: bytes, target: Storage, folder: str) -> tuple[Segment, bytes]:
    """Shred a slice into a new segment. Also returns the shape that it was written under."""
    shredded = Shredded(Shape.decode(known), read_slice(source, part))
    segment_id, files = new_id(), {}
    for table in shredded.tables:
        schema = shredded.schema(table)
        files[stored_table(table)] = _write(
            target, f"{folder}/{segment_id}", schema, shredded.rows(table, schema), "fresh"
        )
    return Segment(segment_id, part.first_id, part.last_id, files), shredded.shape.encode()


def merge(
    storage: Storage, folder: str, run: Sequence[Segment], kept: set[str], order: Order, target: Storage
) -> Segment:
    """One segment for several neighbours. `kept` has the stored tables and columns that still exist."""
    segment_id, files = new_id(), {}
    for table in kept & {table for segment in run for table in segment.files}:
        sources = [(f"{folder}/{each.id}", each.files[table]) for each in run if table in each.files]
        types: dict[str, pa.DataType] = {}
        for dataset, file in sources:
            with storage.open(f"{dataset}/{file.name}") as source:
                types |= {field.name: field.type for field in pq.read_schema(source)}
        schema = pa.schema({name: each for name, each in types.items() if name in kept or name.startswith("_")})
        rows = (rows for dataset, file in sources for rows in read_files(storage, dataset, [file], schema))
        if order and table == stored_table(()):
            file = _write(target, f"{folder}/{segment_id}", schema, in_order(rows, order), "clustered")
        else:
            file = _write(target, f"{folder}/{segment_id}", schema, rows, "scanned")
        # Its ends are those of its ids, which need not be its first and last rows.
        first, last = sources[0][1], sources[-1][1]
        files[table] = replace(
            file,
            first_id=first.first_id,
            last_id=last.last_id,
            first_micros=first.first_micros,
            last_micros=last.last_micros,
        )
    return Segment(segment_id, run[0].first_id, run[-1].last_id, files, order=order)


def _write(storage: Storage, dataset: str, schema: pa.Schema, rows: Iterable[pa.Table], style: Style) -> DataFile:
    file = write_file(storage, dataset, schema, rows, style)
    assert file is not None
    return file
