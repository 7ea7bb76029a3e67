"""Decodes every file under a data directory, whatever its format, and says which hold a marker."""

import json
import re
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq

from fondaco.core.settings import S3Settings
from fondaco.tables.bucket import Bucket
from tests import shapes


def remains(data, *markers):
    def holds(texts):
        return any(marker in text.lower().replace(b"\0", b"") for text in texts for marker in wanted)

    wanted = [each.lower().encode() for each in markers]
    found = [name for name, cells in _elsewhere(shapes.settings_for(data)) if holds(cells)]
    for path in sorted(data.rglob("*")):
        with suppress(FileNotFoundError, IsADirectoryError):
            if holds(decoded(path)):
                found.append(str(path.relative_to(data)))
    return found


def _elsewhere(settings):
    """The bucket's files and the rows of PostgreSQL's tables."""
    if not settings:
        return
    bucket = Bucket(settings["storage_url"], S3Settings(**settings["s3"]))
    for key, _ in bucket.walk(""):
        with suppress(FileNotFoundError):
            yield key, _unpacked(bucket.read(key))
    with psycopg.connect(settings["database_url"], autocommit=True) as db:
        for place in db.execute("SELECT schemaname, tablename FROM pg_tables WHERE schemaname ~ '^fondaco'").fetchall():
            yield ".".join(place), _cells(place[1], db.execute('SELECT * FROM "{}"."{}"'.format(*place)))


def _cells(table, rows):
    for row in rows:
        size = row[-2] if table == "entries" else None
        for cell in row:
            yield from _unpacked(cell if isinstance(cell, bytes) else str(cell).encode(), size)


def decoded(path):
    # In a process that has the database open, closing any handle to it would drop SQLite's locks.
    is_database = path.suffix in (".db", ".db-wal", ".db-shm")
    data = _read_apart(path) if is_database else path.read_bytes()
    yield from _unpacked(data)
    if path.suffix == ".db":
        with tempfile.TemporaryDirectory() as folder:
            for each in (path, path.with_suffix(".db-wal")):
                Path(folder, each.name).write_bytes(_read_apart(each))
            with closing(sqlite3.connect(Path(folder, path.name))) as db:
                for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                    yield from _cells(table, db.execute(f'SELECT * FROM "{table}"'))


def _read_apart(path):
    return subprocess.run([shutil.which("cat"), path], capture_output=True, check=False).stdout


def _unpacked(data, size=None):
    yield data
    if b"\\u" in data:
        yield re.sub(rb"\\+u00([0-7][0-9a-fA-F])", lambda found: bytes([int(found[1], 16)]), data)
    table = None
    if data.startswith(b"PAR1") and data.endswith(b"PAR1") and len(data) > 8:
        table = pq.read_table(pa.BufferReader(data))
    elif data.startswith(b"ARROW1"):
        table = pa.ipc.open_file(data).read_all()
    elif data.startswith(b"\xff\xff\xff\xff"):
        table = pa.ipc.open_stream(data).read_all()
    elif size and len(data) < size:
        with suppress(OSError):
            yield pa.Codec("lz4").decompress(data, size, asbytes=True)
    if table is not None:
        # Python has no infinite date, and no marker is a time.
        table = table.drop_columns([each.name for each in table.schema if pa.types.is_temporal(each.type)])
        cells = json.dumps(table.to_pydict(), default=lambda each: str(each).replace("\\x00", ""), ensure_ascii=False)
        yield from _unpacked(cells.encode(errors="replace"))
