"""Measures the structure of JSON text without building it."""

import numpy as np
from numpy.typing import NDArray

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))
_STEP = np.zeros(256, np.int8)
_STEP[list(b"[{")] = 1
_STEP[list(b"]}")] = -1


def depth_of(text: bytes) -> int:
    return int(_depths(_structure(text)).max(initial=0))


def elements_in(array: bytes) -> int:
    structure = _structure(array)
    return int(np.count_nonzero((structure == ord(",")) & (_depths(structure) == 1))) + 1


def _structure(text: bytes) -> NDArray[np.uint8]:
    """The brackets and commas that stand outside strings."""
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    signs = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
    outside: NDArray[np.uint8] = signs[~np.logical_xor.accumulate(signs == ord('"'))]
    return outside


def _depths(structure: NDArray[np.uint8]) -> NDArray[np.int32]:
    return np.cumsum(_STEP[structure], dtype=np.int32)
