"""Parquet files, with every value written out exactly."""

import base64
import uuid
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import types

from fondaco.core.settings import MB
from fondaco.sources import json_writing
from fondaco.sources.cells.blocks import Row
from fondaco.sources.cells.header import column_names
from fondaco.sources.errors import UnreadableFile
from fondaco.sources.formats.opening import Source
from fondaco.streams.parsing import Parsed

_BATCH_BYTES = 8 * MB
_MAX_BATCH_ROWS = 32_768
_TRIAL_ROWS = 64


def read_parquet(source: Source) -> Iterator[Parsed]:
    row = 1
    try:
        with pq.ParquetFile(source.path, buffer_size=MB, pre_buffer=False, page_checksum_verification=True) as file:
            for group in range(file.num_row_groups):
                for batch in file.iter_batches(_batch_rows(file, group), [group], use_threads=False):
                    batch.validate(full=True)
                    yield Parsed(_as_json(batch.to_struct_array()), range(row, row + len(batch)))
                    row += len(batch)
    except MemoryError:
        raise
    except (OSError, pa.ArrowException) as error:
        reason = str(error).partition("\n")[0].replace(str(source.path), "the file").rstrip(".")
        raise UnreadableFile(f"The file is not readable as Parquet: {reason}.") from None


def _batch_rows(file: pq.ParquetFile, group: int) -> int:
    """The stored size understates rows that repeat a long value, so the first few are measured too."""
    stored = file.metadata.row_group(group)
    row_bytes = stored.total_byte_size // max(stored.num_rows, 1)
    if row_bytes < _BATCH_BYTES // _TRIAL_ROWS:
        trial = next(file.iter_batches(_TRIAL_ROWS, [group], use_threads=False), None)
        if trial:
            row_bytes = max(row_bytes, _as_json(trial.to_struct_array()).nbytes // len(trial))
    return int(min(_BATCH_BYTES // (row_bytes + 1) + 1, _MAX_BATCH_ROWS))


def _as_json(values: pa.Array) -> pa.Array:
    kind = values.type
    if isinstance(kind, pa.UuidType):
        return _each(values.storage, lambda value: str(uuid.UUID(bytes=value)))
    if isinstance(kind, pa.BaseExtensionType):
        return _as_json(values.storage)
    if types.is_dictionary(kind):
        return _as_json(values.dictionary_decode())
    if types.is_nested(kind):
        return pc.if_else(values.is_valid(), _nested(values), None) if values.null_count else _nested(values)
    if types.is_floating(kind):
        return _floats(values)
    if types.is_decimal(kind):
        return _decimals(values)
    if types.is_integer(kind) or types.is_boolean(kind) or types.is_null(kind):
        return values.cast(pa.string())
    if types.is_timestamp(kind):
        return json_writing.strings(_timestamps(values))
    if types.is_duration(kind):
        return json_writing.strings(_durations(values))
    if "binary" in str(kind):
        return _each(values, lambda value: base64.b64encode(value).decode())
    return json_writing.strings(values.cast(pa.string()))


def _nested(values: pa.Array) -> pa.Array:
    kind = values.type
    if types.is_struct(kind):
        names = [field.name for field in kind]
        if len(set(names)) < len(names):
            names = column_names(Row(0, names), len(names))
        fields = [_as_json(field) for field in values.flatten()]
        return json_writing.objects(names, fields) if fields else pa.repeat("{}", len(values))
    if types.is_map(kind):
        values = values.cast(pa.list_(pa.struct([kind.key_field, kind.item_field])))
    lengths = pc.list_value_length(values).fill_null(0).to_numpy()
    offsets, elements = pa.array(np.append(0, np.cumsum(lengths, dtype=np.int64))), pc.list_flatten(values)
    if not types.is_map(kind):
        return json_writing.arrays(offsets, _as_json(elements))
    keys, items = map(_as_json, elements.flatten())
    keys = pc.if_else(pc.starts_with(keys, '"'), keys, json_writing.strings(keys))
    return json_writing.arrays(offsets, pc.binary_join_element_wise(keys, items.fill_null("null"), ":"), "{}")


def _decimals(values: pa.Array) -> pa.Array:
    texts = values.cast(pa.string())
    # Arrow writes the smallest with an exponent, which would make them floats.
    if not (has_exponent := pc.match_substring(texts, "E").fill_null(False)).true_count:
        return texts
    plain = [format(value, "f") for value in values.filter(has_exponent).to_pylist()]
    return pc.replace_with_mask(texts, has_exponent, pa.array(plain, pa.string()))


def _floats(values: pa.Array) -> pa.Array:
    """The shortest digits that give the same float. A whole one keeps its `.0`, and so its type."""
    if types.is_float16(values.type):
        values = values.cast(pa.float32())
    texts = values.cast(pa.string())
    is_whole = pc.and_not(pc.equal(pc.floor(values), values), pc.match_substring(texts, "e"))
    if is_whole.true_count:
        texts = pc.if_else(is_whole, pc.binary_join_element_wise(texts, ".0", ""), texts)
    if (is_finite := pc.is_finite(values)).false_count:
        infinity = pc.if_else(pc.less(values, 0), '"-Infinity"', '"Infinity"')
        texts = pc.if_else(is_finite, texts, pc.if_else(pc.is_nan(values), '"NaN"', infinity))
    return texts


def _timestamps(values: pa.Array) -> pa.Array:
    unit, zone = values.type.unit, values.type.tz
    texts = pc.replace_substring(values.cast(pa.timestamp(unit)).cast(pa.string()), " ", "T")
    if unit == "ns":
        # Many writers store nanoseconds that are always zero, and a typed column holds only microseconds.
        texts = pc.if_else(pc.ends_with(texts, "000"), pc.utf8_slice_codeunits(texts, 0, -3), texts)
    return pc.binary_join_element_wise(texts, "Z", "") if zone else texts


def _durations(values: pa.Array) -> pa.Array:
    """ISO 8601, in seconds."""
    places = {"s": 0, "ms": 3, "us": 6, "ns": 9}[values.type.unit]
    counts = values.cast(pa.int64())
    digits = pc.ascii_lpad(pc.ascii_ltrim(counts.cast(pa.string()), "-"), places + 1, "0")
    if places:
        digits = pc.utf8_replace_slice(digits, -places, -places, ".")
    return pc.binary_join_element_wise(pc.if_else(pc.less(counts, 0), "-PT", "PT"), digits, "S", "")


def _each(values: pa.Array, spell: Callable[[Any], str]) -> pa.Array:
    """For the forms that Arrow has no kernel to write."""
    texts = [None if value is None else spell(value) for value in values.to_pylist()]
    return json_writing.strings(pa.array(texts, pa.string()))
