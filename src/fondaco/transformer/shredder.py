"""Turns raw rows into the rows of the typed tables."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal, DecimalException
from functools import cache

import msgspec
import numpy as np
import pyarrow as pa

from fondaco.core.settings import MB
from fondaco.streams.texts import offsets_of
from fondaco.tables.files import ID, INGESTED_AT
from fondaco.tables.paths import Path
from fondaco.transformer import shape
from fondaco.transformer.column_types import arrow_type, type_of
from fondaco.transformer.layout import CONTENT, index_names, outdated, stored_name
from fondaco.transformer.shape import Shape
from fondaco.transformer.walker import Frame, Rows, Walker

# A batch should stay in the processor's cache, yet be large enough to repay a few calls for each path.
_BATCH_BYTES_PER_PATH = 24 * 1024
_BATCH_BYTES = (512 * 1024, 32 * MB)
_DENSE_CELLS = 8_000_000
_EXACT = Context(MAX_PREC, Emin=MIN_EMIN, Emax=MAX_EMAX)


@dataclass
class _Piece:
    """One batch's rows of one table. Each column lists the rows that it has values for."""

    system: dict[str, pa.Array]
    columns: dict[str, tuple[Rows, pa.Array]]


class Shredded:
    """The typed rows of some events, under the shape that they extend."""

    def __init__(self, known: Shape, raw: Iterable[pa.Table]) -> None:
        walker = Walker(known.copy())
        self.shape = walker.shape
        done: list[tuple[pa.RecordBatch, Shape, dict[Path, _Piece]]] = []
        for batch in _batches(raw, self.shape):
            pieces = self._pieces(walker, batch)
            unchanged = done and done[-1][1] == self.shape
            done.append((batch, done[-1][1] if unchanged else self.shape.copy(), pieces))
        self._tables: dict[Path, list[_Piece]] = {}
        for batch, then, pieces in done:
            # A later batch may have widened a type. The shape is final now, so once more is enough.
            is_current = then is done[-1][1] or not outdated(then, self.shape)
            for table, piece in (pieces if is_current else self._pieces(walker, batch)).items():
                self._tables.setdefault(table, []).append(piece)

    @property
    def tables(self) -> list[Path]:
        return [table for table in self._tables if table in self.shape.nodes]

    def schema(self, table: Path) -> pa.Schema:
        """Only the columns that have a value."""
        pieces = self._tables[table]
        types = {name: values.type for name, values in pieces[0].system.items()}
        for piece in pieces:
            types |= {name: values.type for name, (_, values) in piece.columns.items()}
        return pa.schema(types)

    def rows(self, table: Path, schema: pa.Schema) -> Iterator[pa.Table]:
        """In slices, since a sparse table takes far more memory once its gaps are filled."""
        nulls, step = cache(pa.nulls), max(_DENSE_CELLS // len(schema), 1)
        for piece in self._tables[table]:
            total = len(piece.system[ID])
            for start in range(0, total, step):
                count = min(step, total - start)
                columns = [
                    piece.system[name].slice(start, count)
                    if name in piece.system
                    else _dense(*piece.columns[name], start, count)
                    if name in piece.columns
                    else nulls(count, column_type)
                    for name, column_type in zip(schema.names, schema.types, strict=True)
                ]
                yield pa.Table.from_arrays(columns, schema=schema)

    def _pieces(self, walker: Walker, batch: pa.RecordBatch) -> dict[Path, _Piece]:
        return {table: self._piece(table, frame, batch) for table, frame in walker.walk(batch["payload"]).items()}

    def _piece(self, table: Path, frame: Frame, batch: pa.RecordBatch) -> _Piece:
        system = {name: batch[name].take(frame.events) if table else batch[name] for name in (ID, INGESTED_AT)}
        system |= {name: pa.array(index) for name, index in zip(index_names(table), frame.indexes, strict=True)}
        if self.shape.hashes_content and not table:
            system[CONTENT] = pa.array(map(_content_hash, batch["payload"].to_pylist()), pa.string(), size=len(batch))
        columns = {}
        for path, leaf in frame.leaves.items():
            node = self.shape.nodes[path]
            if (sql_type := type_of(node)) is None:
                continue
            values = leaf.json if sql_type == "JSON" else leaf.values
            assert values is not None
            columns[stored_name(path)] = leaf.rows, values.cast(arrow_type(sql_type))
            if node.traits & shape.UNFIT and leaf.unfit is not None:
                columns[f"{stored_name(path)}u"] = leaf.rows, leaf.unfit
        return _Piece(system, columns)


def _batches(raw: Iterable[pa.Table], known: Shape) -> Iterator[pa.RecordBatch]:
    """Their size follows the shape as it grows."""
    tables = [table for table in raw if len(table)]
    if not tables:
        return
    (rows,) = pa.concat_tables(tables).combine_chunks().to_batches()
    offsets, start = offsets_of(rows["payload"]), 0
    while start < len(rows):
        size = min(max(len(known.nodes) * _BATCH_BYTES_PER_PATH, _BATCH_BYTES[0]), _BATCH_BYTES[1])
        end = max(int(np.searchsorted(offsets, int(offsets[start]) + size, "right")) - 1, start + 1)
        yield rows.slice(start, end - start)
        start = end


def _dense(rows: Rows, values: pa.Array, start: int, count: int) -> pa.Array:
    first, last = np.searchsorted(rows, (start, start + count))
    if last - first == count:
        return values.slice(first, count)
    sources = np.full(count, -1)
    sources[rows[first:last] - start] = np.arange(first, last)
    return values.take(pa.array(sources, mask=sources < 0))


def _same_number(text: str) -> Decimal | int:
    number = _EXACT.normalize(Decimal(text))
    return int(number) if number.adjusted() < 100 and number == number.to_integral_value() else number


_CANONICAL_IN = msgspec.json.Decoder(float_hook=_same_number)
_CANONICAL_OUT = msgspec.json.Encoder(order="deterministic", decimal_format="number")


def _content_hash(payload: str) -> str:
    """Equal for events that differ only in the order of keys, in spacing, or in how a value is spelled."""
    try:
        canonical = _CANONICAL_OUT.encode(_CANONICAL_IN.decode(payload))
    except (msgspec.ValidationError, DecimalException):
        canonical = payload.encode()  # A number of thousands of digits.
    return hashlib.blake2b(canonical, digest_size=16).hexdigest()
