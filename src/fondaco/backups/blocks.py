"""Files as runs of blocks, so that none has to fit in memory."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from fondaco.core.settings import MB
from fondaco.tables.storage import Storage

T = TypeVar("T")
R = TypeVar("R")
_BLOCK_BYTES = 8 * MB
_FILES_AT_ONCE = 4


def blocks_of(storage: Storage, key: str) -> Iterator[bytes]:
    with storage.open(key) as source:
        while block := source.read(min(_BLOCK_BYTES, source.size() - source.tell())):
            yield block


def checksum(blocks: Iterable[bytes], write: Callable[[bytes], object] = len) -> tuple[int, str]:
    """Their size and SHA-256."""
    size, digest = 0, hashlib.sha256()
    for block in blocks:
        write(block)
        digest.update(block)
        size += len(block)
    return size, digest.hexdigest()


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    return iter(lambda: list(islice(rest, size)), [])


def side_by_side(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Most of a small file's time is spent waiting for the disk or the bucket."""
    with ThreadPoolExecutor(_FILES_AT_ONCE, "copy") as threads:
        for batch in batches(items, 256):
            yield from threads.map(work, batch)
