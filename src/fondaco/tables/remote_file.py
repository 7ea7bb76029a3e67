"""One state of a file in a bucket, read by byte ranges."""

import io
from collections.abc import Iterator
from typing import Any

from obstore.exceptions import GenericError

from fondaco.core.metrics import BUCKET_READ_BYTES
from fondaco.core.settings import MB
from fondaco.tables.s3 import S3

# One request tells the size, and brings a small file whole or a large one's footer.
_TAIL_BYTES = MB // 2


class RemoteFile:
    def __init__(self, s3: S3, key: str) -> None:
        self._s3 = s3
        self._key = key
        with s3.reaching():
            try:
                found = s3.quick.get(key, options={"range": {"suffix": _TAIL_BYTES}})
            except GenericError as error:
                if "416 Range Not Satisfiable" not in str(error):
                    raise
                # It is empty.
                found = s3.quick.get(key)
            self._size, self._tag = found.meta["size"], found.meta["e_tag"]
            self._tail = bytes(found.bytes())
        self._tail_start = self._size - len(self._tail)
        BUCKET_READ_BYTES.inc(len(self._tail))

    def size(self) -> int:
        return self._size

    def read_at(self, length: int, start: int) -> bytes:
        return b"".join(self.pieces(start, start + length))

    def pieces(self, start: int, end: int) -> Iterator[bytes]:
        if start < (before_tail := min(end, self._tail_start)):
            with self._s3.reaching():
                # Erasure can put another file in its place, whose bytes must not be mixed with these.
                found = self._s3.quick.get(self._key, options={"range": (start, before_tail), "if_match": self._tag})
                for piece in found.stream(8 * MB):
                    BUCKET_READ_BYTES.inc(len(piece))
                    yield piece
        if end > self._tail_start:
            yield self._tail[max(start - self._tail_start, 0) : end - self._tail_start]


class Cursor(io.RawIOBase):
    def __init__(self, file: RemoteFile) -> None:
        self._file = file
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file.size())[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._file.read_at(len(buffer), self._position)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
