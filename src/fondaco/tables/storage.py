"""The files under the storage URL. A dataset is one Delta table, such as `<table id>/raw`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import pyarrow as pa
from pyarrow import fs

from fondaco.core.errors import StorageFailed
from fondaco.core.settings import S3Settings


class Storage:
    def __init__(self, url: str, s3: S3Settings | None = None) -> None:
        """A folder's path, or with `s3` a bucket's URL."""
        self.url = url.rstrip("/")
        self.delta_options = _delta_options(s3) if s3 else None
        self._s3 = s3
        self.is_local = self._is_local = s3 is None
        self._fs, self._root = _bucket_system(s3) if s3 else fs.LocalFileSystem(), self.url.removeprefix("s3://")
        if self._is_local:
            self._fs.create_dir(self._root)

    def __reduce__(self) -> tuple[object, ...]:
        return storage_at if self._s3 else Storage, (self.url, self._s3)

    def location(self, key: str) -> str:
        """What a Delta or Parquet reader opens."""
        return f"{self.url}/{key}"

    def exists(self, key: str) -> bool:
        return bool(self._fs.get_file_info(f"{self._root}/{key}").type != fs.FileType.NotFound)

    def list(self, key: str) -> list[fs.FileInfo]:
        return list(self._fs.get_file_info(fs.FileSelector(f"{self._root}/{key}", allow_not_found=True)))

    def weigh(self, key: str) -> tuple[int, int]:
        """The bytes and the number of all files beneath it."""
        found = self._fs.get_file_info(fs.FileSelector(f"{self._root}/{key}", allow_not_found=True, recursive=True))
        sizes = [each.size for each in found if each.is_file]
        return sum(sizes), len(sizes)

    def open(self, key: str) -> pa.NativeFile:
        return self._fs.open_input_file(f"{self._root}/{key}")

    @contextmanager
    def create(self, key: str) -> Iterator[pa.NativeFile]:
        """A new file that has reached the disk when the block ends, or else is gone."""
        path = f"{self._root}/{key}"
        try:
            self._make_folder(key.rpartition("/")[0])
            with self._fs.open_output_stream(path, compression=None, buffer_size=1 << 20) as sink:
                yield sink
            self._sync(path)
            self._sync(path.rpartition("/")[0])
        except BaseException as error:
            self.delete(key)
            if isinstance(error, OSError):
                reason = os.strerror(error.errno) if error.errno else "I/O error"
                raise StorageFailed(f"The server could not write a data file: {reason}.") from error
            raise

    def take(self, local_path: str, key: str) -> None:
        """Move a file of this machine in. It is not yet durable: `move` makes it so."""
        self._make_folder(key.rpartition("/")[0])
        if self._is_local:
            self._fs.move(local_path, f"{self._root}/{key}")
        else:
            fs.copy_files(local_path, f"{self._root}/{key}", destination_filesystem=self._fs)

    def move(self, keys: Sequence[str], folder: str) -> None:
        """They have reached the disk, under their own names in `folder`, when this returns."""
        self._make_folder(folder)
        for key in keys:
            self._sync(f"{self._root}/{key}")
            self._fs.move(f"{self._root}/{key}", f"{self._root}/{folder}/{key.rpartition('/')[2]}")
        if keys:
            self._sync(f"{self._root}/{folder}")

    def replace(self, draft: str, key: str) -> None:
        """Put a durable file in another's place, in one step. It keeps the time, by which Delta dates a version."""
        source, target = f"{self._root}/{draft}", f"{self._root}/{key}"
        if self._is_local:
            was = Path(target).stat()
            os.utime(source, ns=(was.st_atime_ns, was.st_mtime_ns))
        self._fs.move(source, target)
        self._sync(target.rpartition("/")[0])

    def delete(self, key: str) -> None:
        with suppress(FileNotFoundError, NotADirectoryError):
            self._fs.delete_file(f"{self._root}/{key}")

    def delete_folder(self, key: str) -> None:
        with suppress(FileNotFoundError):
            self._fs.delete_dir(f"{self._root}/{key}")

    def _make_folder(self, key: str) -> None:
        if self._is_local and key and not self.exists(key):
            parent = key.rpartition("/")[0]
            self._make_folder(parent)
            self._fs.create_dir(f"{self._root}/{key}")
            self._sync(f"{self._root}/{parent}")

    def _sync(self, path: str) -> None:
        if self._is_local:
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


@cache
def storage_at(url: str, s3: S3Settings) -> Storage:
    """One for each process, since a client takes a while to make and keeps its connections."""
    return Storage(url, s3)


def _bucket_system(s3: S3Settings) -> fs.FileSystem:
    secret_key = s3.secret_key and s3.secret_key.get_secret_value()
    return fs.S3FileSystem(
        access_key=s3.access_key, secret_key=secret_key, region=s3.region, endpoint_override=s3.endpoint
    )


def _delta_options(s3: S3Settings) -> dict[str, str]:
    options = {
        "aws_endpoint_url": s3.endpoint,
        "aws_region": s3.region,
        "aws_access_key_id": s3.access_key,
        "aws_secret_access_key": s3.secret_key and s3.secret_key.get_secret_value(),
        "aws_allow_http": str((s3.endpoint or "").startswith("http:")).lower(),
        "aws_conditional_put": "etag",
    }
    return {name: value for name, value in options.items() if isinstance(value, str)}
