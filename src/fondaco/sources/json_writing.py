"""Writes JSON a column at a time. A null in these arrays is a JSON null that is not spelled out yet."""

from collections.abc import Sequence

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# The backslash goes first, as the other escapes add more of them.
_ESCAPES = {code: msgspec.json.encode(chr(code))[1:-1].decode() for code in (ord("\\"), ord('"'), *range(32))}


def strings(texts: pa.Array) -> pa.Array:
    data = np.frombuffer(texts.buffers()[2] or b"", np.uint8)
    special = data[(data < 32) | (data == ord('"')) | (data == ord("\\"))]
    present = np.bincount(special, minlength=128)
    for code, escape in _ESCAPES.items():
        if present[code]:
            texts = pc.replace_substring(texts, chr(code), escape)
    return pc.binary_join_element_wise('"', texts, '"', "")


def objects(names: Sequence[str], values: Sequence[pa.Array]) -> pa.Array:
    """One for each row of `values`, which holds JSON text. There is at least one name."""
    pieces: list[pa.Array | str] = []
    for name, column in zip(names, values, strict=True):
        pieces += [f"{',' if pieces else '{'}{msgspec.json.encode(name).decode()}:", column]
    return pc.binary_join_element_wise(*pieces, "}", "", null_handling="replace", null_replacement="null")


def arrays(offsets: pa.Array, elements: pa.Array, brackets: str = "[]") -> pa.Array:
    joined = pc.binary_join(pa.LargeListArray.from_arrays(offsets, elements.fill_null("null")), ",")
    return pc.binary_join_element_wise(brackets[0], joined, brackets[1], "")
