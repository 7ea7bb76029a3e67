"""A database's rows as files: one for each table that has any, of compressed MessagePack frames."""

import struct
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

import msgspec
import pyarrow as pa

from fondaco.backups.blocks import batches, checksum
from fondaco.backups.manifest import CopiedDatabase, CopiedTable, Stored
from fondaco.backups.place import Place
from fondaco.backups.rows import DatabaseRows, Row, TableRows

_FRAME_ROWS = 100
# A frame's size, compressed and not.
_HEAD = struct.Struct("<QQ")


def dump(databases: Mapping[str, DatabaseRows], place: Place, backup_id: str) -> dict[str, CopiedDatabase]:
    copied = {name: CopiedDatabase(database.format, []) for name, database in databases.items()}
    for name, database in databases.items():
        for table in database.tables:
            frames = _frames(table.rows)
            if first := next(frames, None):
                stored = place.put(f"databases/{backup_id}/{name}.{table.name}", chain([first], frames))
                copied[name].tables.append(CopiedTable(table.name, table.columns, stored))
    return copied


def dumped(copied: Mapping[str, CopiedDatabase], place: Place) -> dict[str, DatabaseRows]:
    return {
        name: DatabaseRows(each.format, [TableRows(t.name, t.columns, _rows(place, t.rows)) for t in each.tables])
        for name, each in copied.items()
    }


def _frames(rows: Iterable[Row]) -> Iterator[bytes]:
    for batch in batches(rows, _FRAME_ROWS):
        data = msgspec.msgpack.encode(batch)
        packed = pa.compress(data, "zstd", asbytes=True)
        yield _HEAD.pack(len(packed), len(data)) + packed


def _rows(place: Place, stored: Stored) -> Iterator[Row]:
    # Damage is found before any of it is decoded.
    checksum(place.blocks(stored))
    held = bytearray()
    for block in place.blocks(stored):
        held += block
        while len(held) >= _HEAD.size and len(held) >= (end := _HEAD.size + _HEAD.unpack_from(held)[0]):
            data = pa.decompress(bytes(held[_HEAD.size : end]), _HEAD.unpack_from(held)[1], "zstd", asbytes=True)
            del held[:end]
            yield from msgspec.msgpack.decode(data)
