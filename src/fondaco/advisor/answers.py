"""Tells whether two results are the same answer. SQL promises no order of rows, nor of the terms of a sum."""

import numpy as np
import pyarrow as pa


def are_same(one: bytes, other: bytes) -> bool:
    """Each is an Arrow stream."""
    if one == other:
        return True
    left, right = (pa.ipc.open_stream(each).read_all() for each in (one, other))
    if left.schema != right.schema or len(left) != len(right):
        return False
    return all(map(_are_close, _in_order(left).columns, _in_order(right).columns))


def _in_order(rows: pa.Table) -> pa.Table:
    rows = rows.rename_columns([str(at) for at in range(rows.num_columns)])
    exact_first = sorted(rows.schema, key=lambda field: pa.types.is_floating(field.type))
    try:
        return rows.sort_by([(field.name, "ascending") for field in exact_first])
    except pa.ArrowException:
        # Arrow sorts neither lists nor intervals.
        texts = [repr(row) for row in rows.select([field.name for field in exact_first]).to_pylist()]
        return rows.take(pa.array(sorted(range(len(texts)), key=texts.__getitem__), pa.int64()))


def _are_close(one: pa.ChunkedArray, other: pa.ChunkedArray) -> bool:
    if not pa.types.is_floating(one.type):
        return bool(one.equals(other))
    is_close = np.allclose(one.to_numpy(), other.to_numpy(), rtol=1e-9, atol=0, equal_nan=True)
    return is_close and bool(one.is_null().equals(other.is_null()))
