"""Decides what comes from the bucket: a small or hot file whole, into the cache, and of any other what is read."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import BinaryIO
from weakref import WeakValueDictionary

import pyarrow as pa

from fondaco.core.settings import MB
from fondaco.tables.file_cache import FileCache
from fondaco.tables.remote_file import RemoteFile
from fondaco.tables.s3 import S3
from fondaco.tables.storage import BucketUnavailable

_SMALL_BYTES = 4 * MB
_REMEMBERED_KEYS = 100_000
_WARMERS = 4


class Downloads:
    def __init__(self, s3: S3, cache: FileCache | None, location: Callable[[str], str]) -> None:
        self.has_missed = False
        self._s3 = s3
        self._cache = cache
        self._location = location
        self._guard = threading.Lock()
        self._locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._read_once: set[str] = set()
        self._warming: set[str] = set()
        self._warmers = ThreadPoolExecutor(_WARMERS, "warm")

    @staticmethod
    def is_cacheable(key: str) -> bool:
        """Only erasure changes a data file. Delta's own files, and drafts, have an underscore in front."""
        return key.endswith(".parquet") and "/_" not in key

    def is_cached(self, key: str) -> bool:
        return bool(self._cache and self._cache.holds(self._location(key)))

    def open(self, key: str, *, is_counted: bool = True) -> "pa.NativeFile | RemoteFile":
        if not (cache := self._cache) or not self.is_cacheable(key):
            return self._remote(key)
        with self._guard:
            lock = self._locks.setdefault(key, threading.Lock())
        with lock:
            if path := (cache.find if is_counted else cache.holds)(self._location(key)):
                with suppress(FileNotFoundError):
                    return pa.OSFile(path)
            file = None
            # A full disk does not keep the file from being read.
            with suppress(OSError), self._keeping(cache, key) as copy:
                if (remote := self._remote(key)).size() > _SMALL_BYTES:
                    return remote
                file = pa.BufferReader(data := remote.read_at(remote.size(), 0))
                copy.write(data)
            return file or self._remote(key)

    def note_query(self, key: str, size: int, among: int) -> None:
        """The second makes a file hot, unless the query's files together would only push each other out."""
        if not (cache := self._cache) or not cache.can_hold(among, size):
            return
        with self._guard:
            if len(self._read_once) > _REMEMBERED_KEYS:
                self._read_once.clear()
            if key in self._read_once and key not in self._warming:
                self._warming.add(key)
                self._warmers.submit(self._warm, cache, key)
            self._read_once.add(key)

    def close(self) -> None:
        self._warmers.shutdown(cancel_futures=True)

    def _warm(self, cache: FileCache, key: str) -> None:
        try:
            with suppress(OSError, BucketUnavailable), self._keeping(cache, key) as copy:
                if not self.is_cached(key):
                    remote = self._remote(key)
                    copy.writelines(remote.pieces(0, remote.size()))
        finally:
            self._read_once.discard(key)
            self._warming.discard(key)

    @contextmanager
    def _keeping(self, cache: FileCache, key: str) -> Iterator[BinaryIO]:
        with cache.draft() as draft:
            with draft.open("wb") as copy:
                yield copy
                is_written = copy.tell() > 0
            if is_written:
                cache.keep(draft, self._location(key))

    def _remote(self, key: str) -> RemoteFile:
        try:
            return RemoteFile(self._s3, key)
        except FileNotFoundError:
            self.has_missed = True
            raise
