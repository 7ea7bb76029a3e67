"""Carries numbers through an engine's JSON parser unharmed.

Every engine rounds some numbers as it parses. So where a table needs all the digits, each number is first
made a marked string, and the mark comes off when a column is read.
"""

from fondaco.transformer.column_types import DECIMAL
from fondaco.transformer.generated.dialect import Dialect
from fondaco.transformer.model import Field

_MARK = "fondaco-number:"
# Inferred only for numbers that survive a double.
_MONEY = "DECIMAL(18,2)"


def needs_every_digit(field: Field) -> bool:
    is_long_decimal = field.type != _MONEY and DECIMAL.fullmatch(field.type)
    return bool(field.pin or is_long_decimal or field.type in ("JSON", "BIGNUM"))


def parse_with_marks(dialect: Dialect, json_text: str) -> str:
    # A match runs from one number to the next, over whole strings. A last number at the very end leaves no
    # remainder, in which the search would start again inside a string.
    wrapped = f"""'{{"event":' || {json_text} || ',"end":0}}'"""
    strings_and_signs = r'("([^"\\]|\\.)*"|[^"0-9-])*'.replace("*", dialect.any_number_of)
    marked = dialect.substitute(wrapped, f"({strings_and_signs})([-0-9][-+.0-9eE]*)", rf'\1"{_MARK}\4"')
    return dialect.member(dialect.parse.format(marked), ["event"])


def unmarked_scalar(dialect: Dialect, value: str) -> str:
    return f"REPLACE({dialect.scalar_text.format(value)}, '{_MARK}', '')"


def unmarked_json(dialect: Dialect, value: str) -> str:
    """The value's JSON text, and NULL for JSON's null."""
    text = dialect.substitute(dialect.json_text.format(value), f'"{_MARK}([-+.0-9eE]+)"', r"\1")
    return f"NULLIF({text}, 'null')"
