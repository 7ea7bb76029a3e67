"""The SQL that turns a JSON value into a column's value. For pinned types it follows `transformer.pins`."""

from decimal import Decimal

from fondaco.transformer.column_types import DECIMAL, EPOCHS, TIMESTAMPTZ
from fondaco.transformer.generated.dialect import Dialect
from fondaco.transformer.generated.numbers import unmarked_json, unmarked_scalar
from fondaco.transformer.model import Field
from fondaco.transformer.scalars import DAY, OFFSET

# Some engines take 24:00 and a 60th second, which the typed tables do not.
_TIME = r"[T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]+)?)?"
_PATTERNS = {
    "BIGINT": r"-?[0-9]{1,19}(\.0+)?",
    "DOUBLE": r"-?[0-9]{1,60}(\.[0-9]{1,60})?([eE][+-]?[0-9]{1,2})?",
    "DATE": DAY,
    "TIMESTAMP": f"{DAY}({_TIME})?",
    TIMESTAMPTZ: DAY + _TIME + OFFSET,
}
_EPOCH = r"-?[0-9]{1,19}(\.[0-9]{1,9})?"
_WITH_EXPONENT = r"-?[0-9]+(\.[0-9]+)?[eE][+-]?[0-9]{1,2}"
# The years 1 to 9999, in microseconds.
_EARLIEST, _LATEST = -62_135_596_800 * 10**6, 253_402_300_800 * 10**6
_DEFAULTS = {
    "VARCHAR": "",
    "BOOLEAN": "false",
    "JSON": "null",
    "DATE": "1970-01-01",
    "TIMESTAMP": "1970-01-01 00:00:00",
    TIMESTAMPTZ: "1970-01-01 00:00:00+00:00",
}


def converted(dialect: Dialect, field: Field, value: str, has_marks: bool) -> str:
    """`has_marks` says whether the numbers in `value` are marked strings."""
    if field.unfit:
        kept = dialect.cast(unmarked_json(dialect, value), "JSON")
        return f"CASE WHEN {_pinned(dialect, field.pin, value)} IS NULL THEN {kept} END"
    if field.pin:
        return _pinned(dialect, field.pin, value)
    text = dialect.scalar_text.format(value)
    if field.type == "VARCHAR":
        return text
    if field.type == "JSON":
        return dialect.cast(unmarked_json(dialect, value), "JSON")
    if field.type in ("BOOLEAN", "DATE"):
        return dialect.cast(text, field.type)
    if field.type.startswith("TIMESTAMP"):
        return dialect.cast(_in_full(dialect, text), field.type)
    if has_marks:
        return dialect.cast(unmarked_scalar(dialect, value), field.type)
    return dialect.cast(value if dialect.casts_numbers_directly else text, field.type)


def filled(dialect: Dialect, field: Field, expression: str) -> str:
    """With a default in place of NULL. An `unfit` column gets none: there NULL says that all is well."""
    if field.unfit:
        return expression
    default = dialect.cast(dialect.literal(_DEFAULTS.get(field.type, "0")), field.type)
    return f"COALESCE({expression}, {default})"


def _pinned(dialect: Dialect, pin: str, value: str) -> str:
    """NULL for a value that does not fit. A cast alone would round it, or read it more loosely."""
    text = unmarked_scalar(dialect, value)
    if pin == "VARCHAR":
        json_text = unmarked_json(dialect, value)
        return f"""CASE WHEN {json_text} LIKE '"%' THEN {dialect.scalar_text.format(value)} ELSE {json_text} END"""
    if pin == "BOOLEAN":
        return f"CASE WHEN LOWER({text}) IN ('true', '1') THEN TRUE WHEN LOWER({text}) IN ('false', '0') THEN FALSE END"
    if pin in EPOCHS:
        return _epoch(dialect, text, Decimal(EPOCHS[pin]))
    if decimal := DECIMAL.fullmatch(pin):
        return _decimal(dialect, text, int(decimal[1]), int(decimal[2]))
    fits = dialect.matches(text, _PATTERNS[pin])
    if pin == "BIGINT":
        text = dialect.substitute(text, r"\.0+$", "")
    elif pin.startswith("TIMESTAMP"):
        text = _in_full(dialect, dialect.substitute(text, r"(\.[0-9]{6})[0-9]+", r"\1"))
    return f"CASE WHEN {fits} THEN {dialect.cast_or_null(text, pin)} END"


def _epoch(dialect: Dialect, text: str, unit_microseconds: Decimal) -> str:
    number = dialect.cast_or_null(text, "DECIMAL(28,9)")
    unit = dialect.cast(f"'{unit_microseconds}'", "DECIMAL(4,3)") if unit_microseconds < 1 else unit_microseconds
    microseconds = f"{number} * {unit}"
    fits = f"{dialect.matches(text, _EPOCH)} AND {microseconds} >= {_EARLIEST} AND {microseconds} < {_LATEST}"
    return f"CASE WHEN {fits} THEN {dialect.from_microseconds.format(microseconds)} END"


def _decimal(dialect: Dialect, text: str, precision: int, scale: int) -> str:
    number = dialect.cast_or_null(text, f"DECIMAL({precision},{scale})")
    has_room = dialect.matches(text, rf"-?0*[0-9]{{1,{max(precision - scale, 1)}}}(\.[0-9]{{0,{scale}}}0*)?")
    # With an exponent the digits cannot be counted, so the cast is tried and compared.
    is_unchanged = f"{dialect.cast(number, 'DOUBLE')} = {dialect.cast_or_null(text, 'DOUBLE')}"
    is_number = dialect.matches(text, _PATTERNS["DOUBLE"])
    fits = f"{is_number} AND ({has_room} OR {dialect.matches(text, _WITH_EXPONENT)} AND {is_unchanged})"
    return f"CASE WHEN {fits} THEN {number} END"


def _in_full(dialect: Dialect, timestamp: str) -> str:
    """With seconds, and with a colon in the offset."""
    if dialect.reads_short_times:
        return timestamp
    with_seconds = dialect.substitute(timestamp, r"^(.{16})([Z+-]|$)", r"\1:00\2")
    return dialect.substitute(with_seconds, r"([+-][0-9]{2})([0-9]{2})$", r"\1:\2")
