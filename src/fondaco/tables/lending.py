"""Lends one query its files in the bucket. The worker links those that are cached, and asks for ranges of the rest."""

import threading
from collections import OrderedDict
from concurrent.futures import Future, ThreadPoolExecutor

import pyarrow as pa

from fondaco.core.errors import Unavailable
from fondaco.engine.models import SERVED
from fondaco.tables.bucket import Bucket
from fondaco.tables.remote_file import RemoteFile

# DuckDB opens one file for each of its threads, which would leave a query over many small ones waiting.
_AHEAD = 8
_OPEN_FILES = 64
_OPENERS = ThreadPoolExecutor(32, "fetch")


class BucketLoan:
    def __init__(self, bucket: Bucket) -> None:
        bucket.epoch()
        self._bucket = bucket
        self._keys: list[str] = []
        self._uncached: set[int] = set()
        self._noted: set[str] = set()
        self._open: OrderedDict[int, Future[pa.NativeFile | RemoteFile]] = OrderedDict()
        self._lock = threading.Lock()

    def is_remote(self, location: str) -> bool:
        return location.startswith(f"{self._bucket.url}/")

    def admit(self, location: str) -> str:
        number = len(self._keys)
        self._keys.append(self._bucket.key_of(location))
        if not (copy := self._bucket.cache and self._bucket.cache.find(location)):
            self._uncached.add(number)
        return f"{SERVED}{number}#{copy or ''}"

    def read(self, number: int, start: int, length: int) -> tuple[int, bytes]:
        with self._lock:
            opening = self._opening(number)
            for following in self._uncached.intersection(range(number + 1, number + 1 + _AHEAD)):
                self._opening(following)
        try:
            file, key = opening.result(), self._keys[number]
            size = file.size()
            if isinstance(file, RemoteFile) and key not in self._noted:
                self._noted.add(key)
                self._bucket.downloads.note_query(key, size, len(self._keys))
            return size, file.read_at(min(length, size - start), start) if length and start < size else b""
        except FileNotFoundError:
            raise Unavailable("The table changed while it was being read. Try again.") from None

    def _opening(self, number: int) -> "Future[pa.NativeFile | RemoteFile]":
        if number not in self._open:
            self._open[number] = _OPENERS.submit(self._bucket.downloads.open, self._keys[number], is_counted=False)
            self._uncached.discard(number)
            if len(self._open) > _OPEN_FILES:
                self._open.popitem(last=False)
        self._open.move_to_end(number)
        return self._open[number]
