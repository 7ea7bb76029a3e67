"""The forms in which the inbox holds rows, and the way back from each."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from fondaco.streams import texts
from fondaco.streams.datasets import RAW
from fondaco.tables.files import SYSTEM_FIELDS, DataFile, conform

Kind = Literal["events", "rows", "file", "removal"]
HTTP = "http"
_WORTH_COMPRESSING = 1024
_LZ4 = pa.Codec("lz4")


class Entry(NamedTuple):
    """It covers `positions` positions from `first_id`. `size` is the uncompressed size of its rows."""

    micros: int
    dataset: str
    previous_micros: int
    first_id: int
    positions: int
    kind: Kind
    sender: str
    size: int
    data: bytes

    @property
    def last_id(self) -> int:
        return self.first_id + self.positions - 1


def pack_events(events: Sequence[bytes]) -> tuple[int, bytes]:
    """The cheapest form, for the few events of single posts. Returns the size and the data."""
    data = texts.pack(events)
    if len(data) >= _WORTH_COMPRESSING and len(packed := _LZ4.compress(data, asbytes=True)) < len(data):
        return len(data), packed
    return len(data), data


def pack_rows(rows: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_stream(sink, rows.schema, options=options) as writer:
        writer.write_table(rows)
    return bytes(sink.getvalue())


def file_in(entry: Entry) -> DataFile:
    return msgspec.json.decode(entry.data, type=DataFile)


def rows_in(entry: Entry) -> pa.Table:
    return pa.ipc.open_stream(entry.data).read_all()


def number(rows: pa.Table, first_id: int, micros: int) -> pa.Table:
    """The rows with their `_id` and `_ingested_at`."""
    ids, at = SYSTEM_FIELDS
    rows = rows.add_column(0, ids, pa.array(np.arange(first_id, first_id + len(rows))))
    return rows.add_column(1, at, pa.repeat(pa.scalar(micros, at.type), len(rows)))


def unpack(entries: Sequence[Entry], schema: pa.Schema) -> Iterator[pa.Table]:
    """The rows that these entries hold inline, in order."""
    for kind, run in groupby(entries, lambda entry: entry.kind):
        if kind == "events":
            yield _unpack_events(list(run))
        elif kind == "rows":
            yield from (conform(number(rows_in(entry), entry.first_id, entry.micros), schema) for entry in run)


def _unpack_events(entries: Sequence[Entry]) -> pa.Table:
    data = b"".join(
        each.data if len(each.data) == each.size else _LZ4.decompress(each.data, each.size) for each in entries
    )
    counts = np.array([entry.positions for entry in entries])
    origin = np.repeat(np.arange(len(entries)), counts)
    first_ids = np.array([entry.first_id for entry in entries]) - (np.cumsum(counts) - counts)
    columns = {
        "_id": first_ids[origin] + np.arange(len(origin)),
        "_ingested_at": pa.array([entry.micros for entry in entries], SYSTEM_FIELDS[1].type).take(origin),
        "payload": texts.unpack(data),
        "_sender": pa.array([entry.sender for entry in entries]).take(origin),
        "_source": pa.repeat(HTTP, len(origin)),
    }
    return conform(pa.table(columns), RAW)
