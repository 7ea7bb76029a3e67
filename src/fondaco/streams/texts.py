"""Arrow arrays of JSON text, made from bytes and read as bytes without a Python object for each value."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Raw
from numpy.typing import NDArray

# JSON text cannot hold this control character, though it may hold newlines.
_SEPARATOR = b"\x1e"


def cut_at(data: bytes, ends: NDArray[np.integer]) -> pa.Array:
    """With no copy and no check."""
    offsets = np.zeros(len(ends) + 1, np.int32)
    offsets[1:] = ends
    return pa.Array.from_buffers(pa.string(), len(ends), [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def pack(texts: Iterable[bytes | Raw]) -> bytes:
    return _SEPARATOR.join([*texts, b""])


def unpack(data: bytes) -> pa.Array:
    """The texts of one or more packs."""
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == _SEPARATOR[0]) + 1
    return pc.ascii_rtrim(cut_at(data, ends), _SEPARATOR.decode())


def texts_of(values: Iterable[bytes | Raw]) -> pa.Array:
    return unpack(pack(values))


def offsets_of(texts: pa.Array) -> NDArray[np.int32]:
    return np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1, texts.offset * 4)


def first_bytes(texts: pa.Array) -> NDArray[np.uint8]:
    return np.frombuffer(texts.buffers()[2], np.uint8)[offsets_of(texts)[:-1]]


def joined_bytes(texts: pa.Array) -> memoryview:
    """The texts end to end."""
    offsets = offsets_of(texts)
    return memoryview(texts.buffers()[2])[offsets[0] : offsets[-1]]
