"""Storage in an S3 bucket, which has no folders, and whose files appear whole or not at all."""

import io
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path

import pyarrow as pa
from pyarrow import fs

from fondaco.core.settings import MB, S3Settings
from fondaco.tables.downloads import Downloads
from fondaco.tables.file_cache import FileCache
from fondaco.tables.remote_file import Cursor, RemoteFile
from fondaco.tables.s3 import S3
from fondaco.tables.storage import Storage, writing_to_disk

_AT_ONCE = 16
_REMEMBERED_KEYS = 200_000


class Bucket(Storage):
    is_local = False

    def __init__(self, url: str, settings: S3Settings, cache: FileCache | None = None) -> None:
        self.url = url.rstrip("/")
        self.cache = cache
        # A hook, for `epoch`.
        self.present_epoch: Callable[[], int] = lambda: 0
        self._settings = settings
        self._s3 = S3(self.url, settings)
        self.downloads = Downloads(self._s3, cache, self.location)
        self.delta_options = self._s3.delta_options
        self._threads = ThreadPoolExecutor(_AT_ONCE, "bucket")
        self._seen: set[str] = set()

    def __reduce__(self) -> tuple[object, ...]:
        return _once_in_process, (self.url, self._settings, self.cache and (self.cache.folder, self.cache.limit_bytes))

    @cached_property
    def uncached(self) -> "Bucket":
        return Bucket(self.url, self._settings) if self.cache else self

    def epoch(self) -> int:
        return self.present_epoch()

    def reaching(self) -> AbstractContextManager[None]:
        return self._s3.reaching()

    def check(self) -> None:
        self._s3.check()

    def close(self) -> None:
        self.downloads.close()

    def exists(self, key: str) -> bool:
        with suppress(FileNotFoundError), self.reaching():
            self._s3.quick.head(key)
            return True
        return False

    def has_files(self, folder: str) -> bool:
        return next(self.walk(folder), None) is not None

    def lost(self, keys: Sequence[str]) -> set[str]:
        """Each is looked for once, and again only after a read has missed some file."""
        if self.downloads.has_missed or len(self._seen) > _REMEMBERED_KEYS:
            self.downloads.has_missed, self._seen = False, set()
        new = [key for key in keys if key not in self._seen and not self.downloads.is_cached(key)]
        lost = {key for key, is_there in zip(new, self._threads.map(self.exists, new), strict=True) if not is_there}
        self._seen.update(set(new) - lost)
        return lost

    def list(self, key: str) -> list[fs.FileInfo]:
        with self.reaching():
            found = self._s3.quick.list_with_delimiter(key)
        return [fs.FileInfo(each, fs.FileType.Directory) for each in found["common_prefixes"]] + [
            fs.FileInfo(each["path"], fs.FileType.File, mtime=each["last_modified"], size=each["size"])
            for each in found["objects"]
        ]

    def walk(self, key: str) -> Iterator[tuple[str, int]]:
        with self.reaching():
            pages = self._s3.quick.list(key, chunk_size=1000)
        while True:
            with self.reaching():
                page = next(pages, None)
            if page is None:
                return
            yield from ((each["path"], each["size"]) for each in page)

    def read(self, key: str) -> bytes:
        with self.reaching():
            return bytes(self._s3.quick.get(key).bytes())

    def open(self, key: str) -> pa.NativeFile:
        file = self.downloads.open(key)
        # Reading ahead spares a wide table one request for each column.
        return pa.PythonFile(io.BufferedReader(Cursor(file), MB), "r") if isinstance(file, RemoteFile) else file

    @contextmanager
    def create(self, key: str) -> Iterator[pa.NativeFile]:
        with writing_to_disk(), self._draft(key) as draft, draft.open("w+b") as file:
            # By its descriptor, since the cache may be emptied meanwhile.
            with pa.BufferedOutputStream(pa.OSFile(os.dup(file.fileno()), "wb"), MB) as sink:
                yield sink
            file.seek(0)
            self._s3.upload(file, os.fstat(file.fileno()).st_size, key)

    def take(self, local_path: str, key: str) -> None:
        try:
            with writing_to_disk(), self._draft(key) as draft, Path(local_path).open("rb") as file:
                with suppress(OSError):
                    draft.hardlink_to(local_path)
                self._s3.upload(file, os.fstat(file.fileno()).st_size, key)
        finally:
            Path(local_path).unlink(missing_ok=True)

    def rename(self, pairs: Sequence[tuple[str, str]]) -> None:
        def copy(pair: tuple[str, str]) -> None:
            with self.reaching():
                self._s3.patient.copy(*pair)
            if self.cache:
                self.cache.drop(self.location(pair[1]))
                self.cache.rename(*map(self.location, pair))

        for _ in self._threads.map(copy, pairs):
            pass
        self._delete([source for source, _ in pairs])

    def replace(self, draft: str, key: str) -> None:
        """A bucket gives it a new time."""
        self.rename([(draft, key)])

    def delete(self, key: str) -> None:
        self._delete([key])

    def delete_folder(self, key: str) -> None:
        self._delete([each for each, _ in self.walk(key)])

    def _delete(self, keys: Sequence[str]) -> None:
        self._seen.difference_update(keys)
        if self.cache:
            for key in keys:
                self.cache.drop(self.location(key))
        if keys:
            with self.reaching():
                self._s3.quick.delete(keys)

    @contextmanager
    def _draft(self, key: str) -> Iterator[Path]:
        """A path for what is uploaded in the block, which then goes into the cache."""
        if self.cache is None:
            with tempfile.TemporaryDirectory() as folder:
                yield Path(folder, "draft")
            return
        with self.cache.draft() as draft:
            yield draft
            if self.downloads.is_cacheable(key):
                self.cache.keep(draft, self.location(key))


@cache
def _once_in_process(url: str, settings: S3Settings, cached: tuple[Path, int] | None) -> Bucket:
    """A client keeps its connections."""
    return Bucket(url, settings, cached and FileCache(*cached))
