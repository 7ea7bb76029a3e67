"""Parquet files of events, each a run of rows in the order of `_id`, and so of ingestion time."""

import secrets
from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

from fondaco.core.settings import MB
from fondaco.tables.storage import Storage

ID = "_id"
INGESTED_AT = "_ingested_at"
SYSTEM_FIELDS = (pa.field(ID, pa.int64()), pa.field(INGESTED_AT, pa.timestamp("us", "UTC")))
# DuckDB scans one row group to a thread, in units of this many rows.
_ROW_GROUP_ROWS = 122_880
_ROW_GROUP_BYTES = 48 * MB


# What a file is tuned for: to be small, to be written quickly, to be read quickly, or to be skipped through.
Style = Literal["settled", "fresh", "scanned", "clustered"]


class DataFile(Struct, frozen=True):
    name: str
    size: int
    rows: int
    first_id: int
    last_id: int
    first_micros: int
    last_micros: int

    def among(self, ids: NDArray[np.int64]) -> NDArray[np.int64]:
        """Those of these ids, which are in order, that fall in this file's range."""
        return ids[ids.searchsorted(self.first_id) : ids.searchsorted(self.last_id, "right")]


def write_file(
    storage: Storage,
    dataset: str,
    schema: pa.Schema,
    tables: Iterable[pa.Table],
    style: Style = "settled",
) -> DataFile | None:
    """Write rows to one durable file; None if there are none."""
    most_rows = {"scanned": 4 * _ROW_GROUP_ROWS, "clustered": _ROW_GROUP_ROWS // 4}.get(style, _ROW_GROUP_ROWS)
    groups = _row_groups(tables, most_rows)
    if (group := next(groups, None)) is None:
        return None
    first_id, first_micros = group[ID][0].as_py(), group[INGESTED_AT][0].value
    name, rows = f"{first_id:016d}-{secrets.token_hex(8)}.parquet", 0
    with storage.create(f"{dataset}/{name}") as sink:
        with pq.ParquetWriter(sink, schema, **_writer_options(schema, style)) as writer:
            while group is not None:
                writer.write_table(group)
                rows += len(group)
                last_id, last_micros = group[ID][-1].as_py(), group[INGESTED_AT][-1].value
                group = next(groups, None)
        size = sink.tell()
    return DataFile(name, size, rows, first_id, last_id, first_micros, last_micros)


def read_files(storage: Storage, dataset: str, files: Iterable[DataFile], schema: pa.Schema) -> Iterator[pa.Table]:
    """The rows of `files` with the columns of `schema`, one row group at a time."""
    for file in files:
        with storage.open(f"{dataset}/{file.name}") as source:
            parquet = pq.ParquetFile(source, pre_buffer=False)
            stored = set(parquet.schema_arrow.names)
            present = [name for name in schema.names if name in stored]
            for group in range(parquet.num_row_groups):
                yield conform(parquet.read_row_group(group, present, use_threads=False), schema)


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """The table with just these columns; one that was added since it was written is NULL."""
    stored = dict(zip(table.column_names, table.columns, strict=True))
    columns = [stored[f.name] if f.name in stored else pa.nulls(len(table), f.type) for f in schema]
    return pa.Table.from_arrays(columns, schema=schema)


def without_ids(table: pa.Table, ids: ArrayLike) -> pa.Table:
    return table.filter(pc.invert(pc.is_in(table[ID], pa.array(ids, pa.int64()))))


def _row_groups(tables: Iterable[pa.Table], most_rows: int) -> Iterator[pa.Table]:
    held: list[pa.Table] = []
    rows = size = 0
    for table in tables:
        row_bytes = table.get_total_buffer_size() // max(len(table), 1) + 1
        while len(table):
            room = max(min(most_rows - rows, (_ROW_GROUP_BYTES - size) // row_bytes), 1)
            held.append(table.slice(0, room))
            table = table.slice(room)
            rows += len(held[-1])
            size += len(held[-1]) * row_bytes
            if rows >= most_rows or size + row_bytes > _ROW_GROUP_BYTES:
                yield pa.concat_tables(held)
                held, rows, size = [], 0, 0
    if held:
        yield pa.concat_tables(held)


def _writer_options(schema: pa.Schema, style: Style) -> dict[str, object]:
    def repeats(field: pa.Field) -> bool:
        is_number = pa.types.is_primitive(field.type) or pa.types.is_decimal(field.type)
        return field.name not in (ID, "payload") and (style != "fresh" or not is_number)

    return {
        "compression": "zstd" if style == "settled" else "lz4",
        "use_dictionary": [field.name for field in schema if repeats(field)],
        "column_encoding": {ID: "DELTA_BINARY_PACKED"},
        "write_statistics": [name for name in schema.names if name != "payload"],
        "store_decimal_as_integer": True,
        "store_schema": False,
    }
