"""Looks at a column of strings or numbers, and notes what a type must hold."""

import re
from contextlib import suppress
from decimal import Decimal, InvalidOperation

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fondaco.transformer import shape
from fondaco.transformer.shape import Node

DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
TIME = r"[T ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,6})?)?"
OFFSET = r"(Z|[+-][0-9]{2}(:?[0-9]{2})?)"
_MOMENTS = {
    shape.DATE: (DAY, pa.date32()),
    shape.INSTANT: (DAY + TIME + OFFSET, pa.timestamp("us", "UTC")),
    shape.LOCAL_TIME: (DAY + TIME, pa.timestamp("us")),
}
_GEOMETRIES = ("Point", "MultiPoint", "LineString", "MultiLineString", "Polygon", "MultiPolygon", "GeometryCollection")
# Any number of this many digits survives a double.
DOUBLE_DIGITS = 15
# More digits than any type holds; counting stops here.
BEYOND_ANY_TYPE = 10_000


def note_strings(node: Node, key: str | None, strings: pa.Array) -> None:
    if key == "type" and pc.any(pc.is_in(strings, pa.array(_GEOMETRIES))).as_py():
        node.traits |= shape.GEOMETRY_NAME
    if node.traits & shape.TEXT or strings.null_count == len(strings):
        return
    node.traits |= _look_of(strings.drop_null())


def _look_of(strings: pa.Array) -> int:
    first = strings[0].as_py()
    for look, (pattern, arrow_type) in _MOMENTS.items():
        if re.fullmatch(pattern, first) and pc.all(pc.match_substring_regex(strings, f"^{pattern}$")).as_py():
            with suppress(pa.ArrowInvalid):
                strings.cast(arrow_type)
                return shape.TEXT if pc.any(pc.starts_with(strings, "0000")).as_py() else look
    return shape.TEXT


def note_integers(node: Node, integers: pa.Array) -> None:
    least, most = pc.min_max(integers).as_py().values()
    if most is not None:
        digits = len(str(max(-least, most)).lstrip("0"))
        node.digits = max(node.digits, digits)
        if digits > DOUBLE_DIGITS and not node.traits & shape.NOT_DOUBLE:
            _note_long(node, integers.drop_null().cast(pa.string()))


def note_numbers(node: Node, texts: pa.Array) -> pa.Array:
    """`texts` are JSON numbers, with no null. Returns them without exponents or needless zeros."""
    has_exponent = _has_exponent(texts)
    point = pc.find_substring(texts, ".").to_numpy()
    is_integer = (point < 0) & ~has_exponent
    node.kinds |= (shape.INTEGER if is_integer.any() else 0) | (0 if is_integer.all() else shape.FRACTION)
    length = pc.binary_length(texts).to_numpy()
    if (odd := has_exponent | ((length > 38) & ~is_integer)).any():
        plain = [_without_exponent(node, text) for text in texts.filter(odd).to_pylist()]
        texts = pc.replace_with_mask(texts, pa.array(odd), pa.array(plain, pa.string()))
        point, length = pc.find_substring(texts, ".").to_numpy(), pc.binary_length(texts).to_numpy()
    lead = length - pc.binary_length(pc.ascii_ltrim(texts, "-0")).to_numpy()
    digits = np.where(point < 0, length, point) - lead
    scale = np.where(point < 0, 0, pc.binary_length(pc.ascii_rtrim(texts, "0")).to_numpy() - point - 1)
    node.digits = max(node.digits, min(int(digits.max()), BEYOND_ANY_TYPE))
    node.scale = max(node.scale, min(int(scale.max()), BEYOND_ANY_TYPE))
    if (long := digits + scale > DOUBLE_DIGITS).any() and not node.traits & shape.NOT_DOUBLE:
        _note_long(node, texts.filter(long))
    if (large := is_integer & (digits >= 19)).any():
        try:
            texts.filter(large).cast(pa.int64())
        except pa.ArrowInvalid:
            node.traits |= shape.NOT_BIGINT
    return texts


def _has_exponent(texts: pa.Array) -> NDArray[np.bool_]:
    # In a number, only the exponent's letter lies above the digits.
    if not (np.frombuffer(texts.buffers()[2], np.uint8) > ord("9")).any():
        return np.zeros(len(texts), bool)
    return np.asarray(pc.match_substring(texts, "e", ignore_case=True))


def _without_exponent(node: Node, text: str) -> str:
    with suppress(InvalidOperation):
        if not (number := Decimal(text)):
            return "0"
        if abs(number.adjusted()) <= 400:
            plain = format(number, "f")
            return plain.rstrip("0").rstrip(".") if "." in plain else plain
    node.digits = BEYOND_ANY_TYPE
    node.traits |= shape.NOT_DOUBLE
    return "0"


def _note_long(node: Node, texts: pa.Array) -> None:
    """A double holds a number if it prints as that number again."""
    printed = texts.cast(pa.float64()).cast(pa.string())
    differs = pc.not_equal(printed, texts)
    pairs = zip(printed.filter(differs).to_pylist(), texts.filter(differs).to_pylist(), strict=True)
    if any(Decimal(back) != Decimal(text) for back, text in pairs):
        node.traits |= shape.NOT_DOUBLE
