"""Converts values to a type that the owner chose. A value that does not fit becomes NULL here."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from fondaco.transformer.column_types import DECIMAL, EPOCHS, TIMESTAMPTZ, arrow_type
from fondaco.transformer.scalars import DAY, OFFSET, TIME

_NUMBER = r"-?[0-9]{1,60}(\.[0-9]{1,60})?([eE][+-]?[0-9]{1,3})?"
_PATTERNS = {
    "BOOLEAN": "(?i:true|false|0|1)",
    "BIGINT": r"-?[0-9]{1,19}",
    "DOUBLE": _NUMBER,
    "DATE": DAY,
    "TIMESTAMP": f"{DAY}({TIME})?",
    TIMESTAMPTZ: DAY + TIME + OFFSET,
}
# The years 1 to 9999, in microseconds.
_EARLIEST, _LATEST = Decimal(-62_135_596_800 * 10**6), Decimal(253_402_300_800 * 10**6)


def convert(texts: pa.Array, pin: str) -> pa.Array:
    """`texts` has strings without their quotes, and any other value as its JSON."""
    if pin == "VARCHAR":
        return texts
    if pin in EPOCHS:
        numbers = _cast_or_null(_matching(texts, r"-?[0-9]{1,19}(\.[0-9]{1,9})?"), pa.decimal128(28, 9))
        micros = pc.multiply(numbers, Decimal(EPOCHS[pin]))
        in_range = pc.and_(pc.greater_equal(micros, _EARLIEST), pc.less(micros, _LATEST))
        return pc.if_else(in_range, micros, None).cast(pa.int64(), safe=False).cast(arrow_type(TIMESTAMPTZ))
    if decimal := DECIMAL.fullmatch(pin):
        # Arrow's parser wraps around silently, so it only gets what is sure to fit its widest type.
        short = _matching(texts, r"-?[0-9]{1,38}(\.[0-9]{1,38})?|-?[0-9](\.[0-9]{1,18})?[eE][+-]?[01]?[0-9]")
        return _cast_or_null(_cast_or_null(short, pa.decimal256(76, int(decimal[2]))), arrow_type(pin))
    if pin == "BIGINT":
        texts = pc.replace_substring_regex(texts, r"\.0+$", "")
    elif pin.startswith("TIMESTAMP"):
        texts = pc.replace_substring_regex(texts, r"(\.[0-9]{6})[0-9]+", r"\1")
    values = _cast_or_null(_matching(texts, _PATTERNS[pin]), arrow_type(pin))
    return pc.if_else(pc.is_finite(values), values, None) if pin == "DOUBLE" else values


def _matching(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(texts, f"^({pattern})$"), texts, None)


def _cast_or_null(texts: pa.Array, target: pa.DataType) -> pa.Array:
    """Arrow casts all or nothing, so the few values that pass the pattern and still fail are found by halving."""
    try:
        return texts.cast(target)
    except pa.ArrowInvalid:
        if len(texts) == 1:
            return pa.nulls(1, target)
        half = len(texts) // 2
        return pa.concat_arrays([_cast_or_null(texts[:half], target), _cast_or_null(texts[half:], target)])
