"""Uploads a file for the server to read."""

import os
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import BinaryIO, TypedDict

from fondaco.client.batches import Problem
from fondaco.client.connection import Connection, Fields, decode, path
from fondaco.client.errors import InvalidInput
from fondaco.client.records import Record

_CHUNK_BYTES = 1024 * 1024


class ReadOptions(TypedDict, total=False):
    """Each settles something that the server otherwise takes from the file."""

    name: str | None
    format: str | None
    encoding: str | None
    delimiter: str | None
    quotes: bool | None
    header_row: int | None
    skip_line: list[int] | None
    sheet: str | None
    decimal: str | None
    date_format: str | None
    text: list[str] | None
    null: list[str] | None


class FileColumn(Record, frozen=True):
    name: str
    kind: str


class FileLayout(Record, frozen=True):
    """How the file was read."""

    format: str
    compression: str | None
    delimiter: str | None
    sheet: str | None
    header_row: int | None
    skipped_rows: int
    columns: tuple[FileColumn, ...]
    notes: tuple[str, ...]


class LoadReceipt(Record, frozen=True):
    """`problems` names the first few of the quarantined events."""

    stream: str
    created: bool
    accepted: int
    quarantined: int
    problems: tuple[Problem, ...]
    layout: FileLayout


def name_of(file: str | os.PathLike[str]) -> str:
    return os.fsencode(PurePath(file).name).decode(errors="replace")


def load(
    api: Connection, stream: str, file: BinaryIO, query: Fields, key: str | None, on_progress: Callable[[int], None]
) -> LoadReceipt:
    if key is not None and not (key and key.isascii() and key.isprintable() and key == key.strip()):
        raise InvalidInput("An idempotency key is printable ASCII with no space at either end.")

    def chunks() -> Iterator[bytes]:
        sent_bytes = 0
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
            sent_bytes += len(chunk)
            on_progress(sent_bytes)

    headers = {} if key is None else {"Idempotency-Key": key}
    return decode(api.upload(path("streams", stream, "files"), chunks(), headers, query), LoadReceipt)
