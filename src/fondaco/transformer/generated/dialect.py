"""What the generator must know of a SQL engine. The defaults are those that most engines share."""

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

# Control characters, and what a templating tool or a splitter of scripts would act on even inside quotes.
ACTIVE_SIGNS = re.compile(r"([\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069;]|\{(?=[{%#])|(?<=[$@])\{)")

Keys = Sequence[str]


class Dialect:
    """A "value" is an expression of the engine's own JSON type. Each `{}` in a template takes an expression."""

    name: str
    # Its name for each of DuckDB's types that it spells otherwise, or cannot hold exactly.
    types: ClassVar[Mapping[str, str]]
    # From JSON text to a value, and back.
    parse: str
    json_text: str
    # A scalar value as text: a string without its quotes, and NULL for JSON's null.
    scalar_text = "CAST({} AS STRING)"
    # Whether a number is cast as it is, because the engine would shorten it on the way to text.
    casts_numbers_directly = False
    # Whether it reads times without seconds, and offsets without a colon.
    reads_short_times = False
    # Whether it reads the first value of a key that an object has twice, where the typed tables have the last.
    takes_first_of_equal_keys = False
    # What follows FROM to make a row of each element of an array value; then that row's index and element.
    unnest: tuple[str, str, str]
    # A timestamp from a decimal number of microseconds, cut towards zero.
    from_microseconds: str
    try_cast = "TRY_CAST({} AS {})"
    regex_match: str
    regex_replace = "REGEXP_REPLACE({}, {}, {})"
    # How a pattern is made to match all of a text, to repeat without limit, and to recall a group.
    anchored = "{}"
    any_number_of = "*"
    group_sign = "\\"
    quote = "`"

    def member(self, value: str, keys: Keys) -> str:
        """The value under these keys, or NULL if one of them is missing or is asked of something that is no object."""
        return value + "".join(f"[{self.literal(key)}]" for key in keys)

    def members(self, value: str, paths: Sequence[Keys]) -> tuple[str | None, list[str]]:
        """The value at each path, after a column that they all need, if there is one."""
        return None, [self.member(value, keys) for keys in paths]

    def literal(self, text: str) -> str:
        escaped = text.replace("\\", "\\\\").replace("'", "\\'")
        return "'" + ACTIVE_SIGNS.sub(lambda sign: f"\\u{ord(sign[0]):04x}", escaped) + "'"

    def identifier(self, *parts: str) -> str:
        """Names hold only letters, digits, `_` and `-`, so there is nothing to escape."""
        return ".".join(f"{self.quote}{part}{self.quote}" for part in parts)

    def type(self, sql_type: str) -> str:
        return self.types.get(sql_type, sql_type)

    def cast(self, expression: str, sql_type: str) -> str:
        return f"CAST({expression} AS {self.type(sql_type)})"

    def cast_or_null(self, text: str, sql_type: str) -> str:
        return self.try_cast.format(text, self.type(sql_type))

    def matches(self, text: str, pattern: str) -> str:
        return self.regex_match.format(text, self.literal(self.anchored.format(pattern)))

    def substitute(self, text: str, pattern: str, replacement: str) -> str:
        """Every match. `replacement` recalls a group as `\\1`."""
        recalled = replacement.replace("\\", self.group_sign)
        return self.regex_replace.format(text, self.literal(pattern), self.literal(recalled))
