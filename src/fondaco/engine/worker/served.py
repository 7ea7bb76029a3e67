"""The file system through which DuckDB reads files that are not on this machine. The server fetches the bytes."""

import os
import socket
import threading
from datetime import UTC, datetime
from typing import Any

from fsspec import AbstractFileSystem

from fondaco.engine.models import FILE_SIZE, RANGE, SERVED


class ServedFiles(AbstractFileSystem):  # type: ignore[misc]
    protocol = SERVED.partition(":")[0]
    cachable = False

    def __init__(self, requests: socket.socket) -> None:
        super().__init__()
        self._requests = requests

    def glob(self, path: str, **_: Any) -> list[str]:
        """Without a request, since DuckDB asks this of every file, also those that it never opens."""
        return [path]

    def isfile(self, path: str) -> bool:
        return True

    def isdir(self, path: str) -> bool:
        return False

    def size(self, path: str) -> int:
        return self.ask(path, 0, 0)[0]

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(0, UTC)

    def open(self, path: str, mode: str = "rb", **_: Any) -> "_File":
        if mode != "rb":
            raise PermissionError("Served files can only be read.")
        return _File(self, path)

    def ask(self, path: str, start: int, length: int) -> tuple[int, bytes]:
        ours, theirs = socket.socketpair()
        # As a file, so that its bytes count as read.
        with os.fdopen(ours.detach(), "rb") as answer:
            with theirs:
                request = RANGE.pack(int(path.rpartition("/")[2]), start, length)
                socket.send_fds(self._requests, [request], [theirs.fileno()])
            if len(header := answer.read(FILE_SIZE.size)) == FILE_SIZE.size:
                (size,), data = FILE_SIZE.unpack(header), answer.read(length)
                if len(data) == max(min(length, size - start), 0):
                    return size, data
        raise OSError("The server could not read the file.")


class _File(threading.local):
    """DuckDB seeks and then reads, and may do so from several threads."""

    def __init__(self, files: ServedFiles, path: str) -> None:
        self._files = files
        self._path = path
        self._position = 0

    def seek(self, position: int) -> None:
        self._position = position

    def tell(self) -> int:
        return self._position

    def read(self, length: int) -> bytes:
        data = self._files.ask(self._path, self._position, length)[1]
        self._position += len(data)
        return data

    def close(self) -> None:
        pass
