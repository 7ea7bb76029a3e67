"""The narrowest type that holds exactly everything seen at a path."""

import re

import pyarrow as pa

from fondaco.transformer import shape
from fondaco.transformer.scalars import DOUBLE_DIGITS
from fondaco.transformer.shape import Node

TIMESTAMPTZ = "TIMESTAMP WITH TIME ZONE"
# Microseconds in each unit.
EPOCHS = {
    "epoch_seconds": "1000000",
    "epoch_milliseconds": "1000",
    "epoch_microseconds": "1",
    "epoch_nanoseconds": "0.001",
}
DECIMAL = re.compile(r"DECIMAL\((\d+),(\d+)\)")
_MOMENTS = {shape.DATE: "DATE", shape.INSTANT: TIMESTAMPTZ, shape.LOCAL_TIME: "TIMESTAMP"}
_DECIMAL_DIGITS = 38
_BIGNUM_DIGITS = 1000
_ARROW = {
    "BOOLEAN": pa.bool_(),
    "BIGINT": pa.int64(),
    "DOUBLE": pa.float64(),
    "DATE": pa.date32(),
    "TIMESTAMP": pa.timestamp("us"),
    TIMESTAMPTZ: pa.timestamp("us", "UTC"),
}


def type_of(node: Node) -> str | None:
    """None for an object or an array, whose values are in other columns."""
    if node.pin:
        return TIMESTAMPTZ if node.pin in EPOCHS else node.pin
    if node.traits & shape.WHOLE:
        return "JSON"
    if node.kinds in (shape.OBJECT, shape.ARRAY):
        return None
    if node.kinds in (0, shape.STRING):
        return _MOMENTS.get(node.traits & (shape.DATE | shape.INSTANT | shape.LOCAL_TIME | shape.TEXT), "VARCHAR")
    if node.kinds == shape.BOOLEAN:
        return "BOOLEAN"
    # Only JSON tells 5 from "5" and true from "true".
    return "JSON" if node.kinds & ~shape.NUMBER else _number_type(node)


def _number_type(node: Node) -> str:
    if node.kinds == shape.INTEGER:
        if not node.traits & shape.NOT_BIGINT:
            return "BIGINT"
        if node.digits > _DECIMAL_DIGITS:
            return "BIGNUM" if node.digits <= _BIGNUM_DIGITS else "JSON"
    elif node.scale <= 2 and node.digits + 2 <= DOUBLE_DIGITS:
        return "DECIMAL(18,2)"  # Amounts of money, whose sums must be exact.
    elif not node.traits & shape.NOT_DOUBLE:
        return "DOUBLE"
    return f"DECIMAL({_DECIMAL_DIGITS},{node.scale})" if node.digits + node.scale <= _DECIMAL_DIGITS else "JSON"


def arrow_type(sql_type: str) -> pa.DataType:
    """How the cache stores it. VARCHAR, JSON and BIGNUM are text."""
    if decimal := DECIMAL.fullmatch(sql_type):
        return pa.decimal128(*map(int, decimal.groups()))
    return _ARROW.get(sql_type, pa.string())
