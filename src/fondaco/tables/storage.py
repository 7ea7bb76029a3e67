"""The files under the storage URL. A dataset is one Delta table, such as `<table id>/raw`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

import pyarrow as pa
from pyarrow import fs

from fondaco.core.errors import FondacoError, StorageFailed, Unavailable


class BucketUnavailable(Unavailable):
    def __init__(self, message: str = "The server cannot reach its storage just now. Try again.") -> None:
        super().__init__(message)


class UnfitBucket(FondacoError):
    code = "cannot_start"


class Storage:
    """A folder of this machine. `Bucket` is the other kind."""

    is_local = True
    delta_options: dict[str, str] | None = None

    def __init__(self, url: str) -> None:
        self.url = self._root = url.rstrip("/")
        self._fs = fs.LocalFileSystem()
        self._fs.create_dir(self._root)

    def __reduce__(self) -> tuple[object, ...]:
        return Storage, (self.url,)

    @property
    def uncached(self) -> "Storage":
        """The same files, with no copy read or kept."""
        return self

    def epoch(self) -> int:
        """What was read in another one may have been rewritten since."""
        return 0

    def reaching(self) -> AbstractContextManager[None]:
        """Goes around `deltalake`, so that an outage is a `BucketUnavailable` there too."""
        return nullcontext()

    def check(self) -> None:
        """Raises `UnfitBucket`, with what to do about it."""

    def close(self) -> None:
        """Give up the work that it does in the background."""

    def location(self, key: str) -> str:
        """What a Delta or Parquet reader opens."""
        return f"{self.url}/{key}"

    def key_of(self, location: str) -> str:
        return location.removeprefix(f"{self.url}/")

    def exists(self, key: str) -> bool:
        """For a file."""
        return bool(self._fs.get_file_info(f"{self._root}/{key}").type != fs.FileType.NotFound)

    def has_files(self, folder: str) -> bool:
        """A folder on disk counts even while it is empty."""
        return self.exists(folder)

    def lost(self, keys: Sequence[str]) -> set[str]:
        """Of files that should be there."""
        return {key for key in keys if not self.exists(key)}

    def list(self, key: str) -> list[fs.FileInfo]:
        return list(self._fs.get_file_info(fs.FileSelector(f"{self._root}/{key}", allow_not_found=True)))

    def walk(self, key: str) -> Iterator[tuple[str, int]]:
        """The key and the size of each file beneath it."""
        beneath = fs.FileSelector(f"{self._root}/{key}".rstrip("/"), allow_not_found=True, recursive=True)
        return ((self.key_of(each.path), each.size) for each in self._fs.get_file_info(beneath) if each.is_file)

    def weigh(self, key: str) -> tuple[int, int]:
        """The bytes and the number of all files beneath it."""
        sizes = [size for _, size in self.walk(key)]
        return sum(sizes), len(sizes)

    def read(self, key: str) -> bytes:
        return Path(self._root, key).read_bytes()

    def open(self, key: str) -> pa.NativeFile:
        return self._fs.open_input_file(f"{self._root}/{key}")

    @contextmanager
    def create(self, key: str) -> Iterator[pa.NativeFile]:
        """A new file that has reached the disk when the block ends, or else is gone."""
        path = f"{self._root}/{key}"
        try:
            with writing_to_disk():
                self._make_folder(key.rpartition("/")[0])
                with self._fs.open_output_stream(path, compression=None, buffer_size=1 << 20) as sink:
                    yield sink
                self._sync(path)
                self._sync(path.rpartition("/")[0])
        except BaseException:
            self.delete(key)
            raise

    def take(self, local_path: str, key: str) -> None:
        """Move a file of this machine in. It is not yet durable: `move` makes it so."""
        self._make_folder(key.rpartition("/")[0])
        self._fs.move(local_path, f"{self._root}/{key}")

    def move(self, keys: Sequence[str], folder: str) -> None:
        """They are durable, under their own names in `folder`, when this returns."""
        self._make_folder(folder)
        self.rename([(key, f"{folder}/{key.rpartition('/')[2]}") for key in keys])

    def rename(self, pairs: Sequence[tuple[str, str]]) -> None:
        """They are durable, under their new keys, when this returns."""
        folders = {target.rpartition("/")[0] for _, target in pairs}
        for folder in folders:
            self._make_folder(folder)
        for source, target in pairs:
            self._sync(f"{self._root}/{source}")
            self._fs.move(f"{self._root}/{source}", f"{self._root}/{target}")
        for folder in folders:
            self._sync(f"{self._root}/{folder}")

    def replace(self, draft: str, key: str) -> None:
        """Put a durable file in another's place, in one step. It keeps the time, by which Delta dates a version."""
        was = Path(self._root, key).stat()
        os.utime(f"{self._root}/{draft}", ns=(was.st_atime_ns, was.st_mtime_ns))
        self.rename([(draft, key)])

    def delete(self, key: str) -> None:
        with suppress(FileNotFoundError, NotADirectoryError):
            self._fs.delete_file(f"{self._root}/{key}")

    def delete_folder(self, key: str) -> None:
        with suppress(FileNotFoundError):
            self._fs.delete_dir(f"{self._root}/{key}")

    def _make_folder(self, key: str) -> None:
        if self.is_local and key and not self.exists(key):
            parent = key.rpartition("/")[0]
            self._make_folder(parent)
            self._fs.create_dir(f"{self._root}/{key}")
            self._sync(f"{self._root}/{parent}")

    def _sync(self, path: str) -> None:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def writing_to_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else "I/O error"
        raise StorageFailed(f"The server could not write a data file: {reason}.") from error
