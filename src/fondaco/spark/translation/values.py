"""Translated expressions with their types, and the types that both engines bring together alike."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from fondaco.spark.column_types import INSTANT, on_spark
from fondaco.spark.dialect import literal

NULL, TEXTS = "NULL", "VARCHAR[]"
MOMENTS = ("DATE", "TIMESTAMP", INSTANT)
MAX_DIGITS = 38
# A double holds any number of so many digits.
_DOUBLE_DIGITS = 15
_INTEGERS = {
    **dict.fromkeys(("TINYINT", "UTINYINT"), 3),
    **dict.fromkeys(("SMALLINT", "USMALLINT"), 5),
    **dict.fromkeys(("INTEGER", "UINTEGER"), 10),
    "BIGINT": 19,
    "UBIGINT": 20,
    "HUGEINT": MAX_DIGITS,
}
_DECIMAL = re.compile(r"DECIMAL\((\d+),(\d+)\)")
_DAY, _TIME = r"[0-9]{4}-[0-9]{2}-[0-9]{2}", r"[ T][0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,6})?"
_SPELLINGS = {
    "DATE": _DAY,
    "TIMESTAMP": f"{_DAY}({_TIME})?",
    INSTANT: f"{_DAY}({_TIME}(Z|[+-][01][0-9](:[0-9]{{2}})?)?)?",
}


class Unequal(Exception):
    """Spark could give another answer. The text says why."""


class Value(NamedTuple):
    sql: str
    # DuckDB's name for it.
    type: str
    can_fail: bool = False
    # Of a literal, as written.
    text: str | None = None


class Digits(NamedTuple):
    whole: int
    scale: int

    @property
    def type(self) -> str:
        return f"DECIMAL({min(self.whole + self.scale, MAX_DIGITS)},{self.scale})"


def made_of(sql: str, sql_type: str, *parts: Value, can_fail: bool = False) -> Value:
    return Value(f"({sql})", sql_type, can_fail or any(each.can_fail for each in parts))


def digits_of(sql_type: str) -> Digits | None:
    """None unless it is an exact number's."""
    if found := _DECIMAL.fullmatch(sql_type):
        return Digits(int(found[1]) - int(found[2]), int(found[2]))
    return Digits(_INTEGERS[sql_type], 0) if sql_type in _INTEGERS else None


def is_integer(value: Value) -> bool:
    return _INTEGERS.get(value.type, MAX_DIGITS) <= _INTEGERS["BIGINT"]


def alike(values: Sequence[Value]) -> list[Value]:
    """All in one type, which both engines compare in the same way."""
    types = {each.type for each in values if each.type != NULL}
    fixed = {each.type for each in values if each.type != NULL and each.text is None} or types
    digits = [each for each in map(digits_of, types) if each]
    if len(types) <= 1 and (digits or types <= {"VARCHAR", "BOOLEAN", "DOUBLE", *MOMENTS}):
        return [cast(each, min(types, default="BOOLEAN")) for each in values]
    if len(digits) == len(types):
        common = Digits(max(each.whole for each in digits), max(each.scale for each in digits))
        if sum(common) <= MAX_DIGITS:
            return [
                cast(each, "BIGINT" if common <= (19, 0) and types <= _INTEGERS.keys() else common.type)
                for each in values
            ]
    elif "DOUBLE" in types and all(each.type in ("DOUBLE", NULL) or _is_short_number(each) for each in values):
        return [cast(each, "DOUBLE") for each in values]
    elif len(moments := fixed & {*MOMENTS}) == 1 and types <= {"VARCHAR", "DATE", *moments}:
        (kind,) = moments
        return [cast(each, kind) if each.type in (kind, NULL) else moment(each, kind) for each in values]
    raise Unequal(f"it compares or combines values of {' and '.join(sorted(types))[:200]}")


def cast(value: Value, sql_type: str) -> Value:
    """For a conversion that loses nothing."""
    if value.type == sql_type:
        return value
    return Value(f"CAST({value.sql} AS {on_spark(sql_type)})", sql_type, value.can_fail)


def moment(value: Value, sql_type: str) -> Value:
    try:
        if value.text and re.fullmatch(_SPELLINGS[sql_type], value.text) and datetime.fromisoformat(value.text):
            return Value(f"CAST({literal(value.text)} AS {on_spark(sql_type)})", sql_type, text=value.text)
    except ValueError:
        pass
    raise Unequal(f"it makes a {sql_type} of something other than an ISO 8601 literal")


def _is_short_number(value: Value) -> bool:
    return bool(digits_of(value.type)) and (is_integer(value) or 0 < len(value.text or "") <= _DOUBLE_DIGITS)
