"""Applies a judge to Arrow tables. Only the rows that pass the sieve become Python objects."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fondaco.engine.json_masking import REDACTED
from fondaco.privacy.erasure.judging import Judge, Verdict
from fondaco.privacy.erasure.sieve import Array, Sieve

_AT_ONCE = 2000


def verdicts(judge: Judge, rows: pa.Table) -> dict[int, Verdict]:
    """By the row's place."""
    searched = [name for name in rows.column_names if name in judge.layout.columns]
    places = candidates(judge.terms.sieve, rows.select(searched))
    if not len(places):
        return {}
    personal = {keys[0].lower() for keys, _ in judge.layout.personal if keys and not judge.layout.is_stream}
    rows = rows.select([name for name in rows.column_names if name in searched or name.lower() in personal])
    found = {}
    for some in np.array_split(places, len(places) // _AT_ONCE + 1):
        for at, row in zip(some.tolist(), rows.take(some).to_pylist(), strict=True):
            if verdict := judge.verdict(row):
                found[at] = verdict
    return found


def candidates(sieve: Sieve, rows: pa.Table) -> Array:
    found = [np.empty(0, np.int64)]
    for column in rows.columns:
        start = 0
        for chunk in column.chunks:
            found += [start + places for places in _passing(sieve, chunk)]
            start += len(chunk)
    return np.unique(np.concatenate(found))


def applied(rows: pa.Table, found: Mapping[int, Verdict], required: Collection[str] = ()) -> pa.Table:
    """`required` names the columns that may not be NULL."""
    cells = {at: each.cells for at, each in found.items() if each.cells}
    for name in {name for each in cells.values() for name in each}:
        new = {at: each[name] for at, each in cells.items() if name in each}
        rows = with_cells(rows, name, new, is_required=name in required)
    kept = np.ones(len(rows), bool)
    kept[[at for at, each in found.items() if each.cells is None]] = False
    return rows if kept.all() else rows.filter(kept)


def with_cells(rows: pa.Table, name: str, cells: Mapping[int, Any], *, is_required: bool = False) -> pa.Table:
    column, order = rows[name], np.arange(len(rows))
    order[list(cells)] = len(rows) + np.arange(len(cells))
    stand_in = (REDACTED if _is_text(column.type) else 0) if is_required and not column.type.num_fields else None
    new = pa.array([stand_in if each is None else each for each in cells.values()], column.type)
    joined = pa.chunked_array([*column.chunks, new]).take(order)
    return rows.set_column(rows.column_names.index(name), rows.field(name), joined)


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def _passing(sieve: Sieve, array: pa.Array) -> Iterator[Array]:
    kind = array.type
    if array.null_count == len(array):
        return
    if isinstance(array, pa.ExtensionArray):
        yield from _passing(sieve, array.storage)
    elif pa.types.is_dictionary(kind):
        for places in filter(len, _passing(sieve, array.dictionary)):
            yield np.flatnonzero(np.isin(array.indices.fill_null(-1).to_numpy(), places))
    elif pa.types.is_struct(kind):
        for member in array.flatten():
            yield from _passing(sieve, member)
    elif pa.types.is_map(kind) or pa.types.is_list(kind) or pa.types.is_large_list(kind):
        edges = array.offsets.to_numpy()
        for places in _passing(sieve, array.values.slice(edges[0], edges[-1] - edges[0])):
            yield edges.searchsorted(places + edges[0], "right") - 1
    elif _is_text(kind):
        yield sieve.passing(array)
    elif pa.types.is_floating(kind):
        yield sieve.passing(pc.cast(array, pa.int64(), safe=False).cast(pa.string()))
    elif pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        yield sieve.passing(array.cast(pa.string()))
