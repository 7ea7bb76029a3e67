"""The dialects of DuckDB, Snowflake, BigQuery and Spark."""

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from fondaco.core.errors import InvalidRequest
from fondaco.transformer.column_types import DECIMAL, TIMESTAMPTZ
from fondaco.transformer.generated.dialect import ACTIVE_SIGNS, Dialect, Keys

# The JSON types of the other engines round long numbers, so there JSON stays text.
_AS_TEXT = dict.fromkeys(("VARCHAR", "JSON", "BIGNUM"), "STRING")
_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_MOST_SEPARATE_READS = 16


class DuckDB(Dialect):
    name = "DuckDB"
    types: ClassVar[Mapping[str, str]] = {}
    parse = "CAST({} AS JSON)"
    json_text = "CAST({} AS VARCHAR)"
    scalar_text = "({} ->> '$')"
    reads_short_times = True
    takes_first_of_equal_keys = True
    unnest = ("", "UNNEST(RANGE(LEN(JSON_EXTRACT({}, '$[*]'))))", "UNNEST(JSON_EXTRACT({}, '$[*]'))")
    from_microseconds = "MAKE_TIMESTAMPTZ(CAST(TRUNC({}) AS BIGINT))"
    regex_match = "REGEXP_FULL_MATCH({}, {})"
    regex_replace = "REGEXP_REPLACE({}, {}, {}, 'g')"
    quote = '"'

    def member(self, value: str, keys: Keys) -> str:
        return self._follow(value, self._steps(keys))

    def members(self, value: str, paths: Sequence[Keys]) -> tuple[str | None, list[str]]:
        """Each call parses the event and keeps a copy of it, so a wide table makes one call for all its paths."""
        if len(paths) <= _MOST_SEPARATE_READS:
            return super().members(value, paths)
        routes = [self._steps(keys) or ["'$'"] for keys in paths]
        listed = ",\n".join(f"      /* {at} */ {route[0]}" for at, route in enumerate(routes, 1))
        values = [self._follow(f"_values[{at}]", route[1:]) for at, route in enumerate(routes, 1)]
        return f"JSON_EXTRACT({value}, [\n{listed}\n    ]) AS _values", values

    def literal(self, text: str) -> str:
        pieces = ACTIVE_SIGNS.split(text.replace("'", "''"))
        return " || ".join(f"CHR({ord(piece)})" if at % 2 else f"'{piece}'" for at, piece in enumerate(pieces))

    def _steps(self, keys: Keys) -> list[str]:
        """A JSON pointer can spell any key, but it would also take a key of digits for an index into an array."""
        pointers = ["/" + key.replace("~", "~0").replace("/", "~1") for key in keys]
        if not any(key.isdecimal() for key in keys):
            return [self.literal("".join(pointers))] if keys else []
        steps = (f'$."{key}"' if key.isdecimal() else pointer for key, pointer in zip(keys, pointers, strict=True))
        return [self.literal(step) for step in steps]

    def _follow(self, value: str, steps: list[str]) -> str:
        for step in steps:
            value = f"JSON_EXTRACT({value}, {step})"
        return value


class Snowflake(Dialect):
    name = "Snowflake"
    types: ClassVar[Mapping[str, str]] = {**_AS_TEXT, "TIMESTAMP": "TIMESTAMP_NTZ", TIMESTAMPTZ: "TIMESTAMP_TZ"}
    # With 'd' the last of two equal keys wins, as in the typed tables.
    parse = "PARSE_JSON({}, 'd')"
    json_text = "TO_JSON({})"
    casts_numbers_directly = True
    unnest = (", LATERAL FLATTEN(INPUT => AS_ARRAY({}), MODE => 'ARRAY') AS _each", "_each.index", "_each.value")
    from_microseconds = "TO_TIMESTAMP_TZ(CAST(TRUNC({}) AS BIGINT), 6)"
    regex_match = "REGEXP_LIKE({}, {})"
    quote = '"'

    def member(self, value: str, keys: Keys) -> str:
        if "" in keys:
            raise InvalidRequest(
                "Snowflake cannot look up an empty key, and the events have one. Rename the key, "
                "or give the object that holds it the type JSON."
            )
        return super().member(value, keys)

    def identifier(self, *parts: str) -> str:
        """Snowflake reads an unquoted name as upper case, so only in upper case can it be used without quotes."""
        return super().identifier(*(part.upper() if _WORD.fullmatch(part) else part for part in parts))


class BigQuery(Dialect):
    name = "BigQuery"
    types: ClassVar[Mapping[str, str]] = {
        **_AS_TEXT,
        "BOOLEAN": "BOOL",
        "BIGINT": "INT64",
        "DOUBLE": "FLOAT64",
        "TIMESTAMP": "DATETIME",
        TIMESTAMPTZ: "TIMESTAMP",
    }
    # Otherwise a long number would stop even the queries that do not read it. Those that do have put it in quotes.
    parse = "PARSE_JSON({}, wide_number_mode => 'round')"
    json_text = "TO_JSON_STRING({})"
    scalar_text = "JSON_VALUE({}, '$')"
    takes_first_of_equal_keys = True
    unnest = (" CROSS JOIN UNNEST(JSON_QUERY_ARRAY({}, '$')) AS _each WITH OFFSET AS _at", "_at", "_each")
    from_microseconds = "TIMESTAMP_MICROS(CAST(TRUNC({}) AS INT64))"
    try_cast = "SAFE_CAST({} AS {})"
    regex_match = "REGEXP_CONTAINS({}, {})"
    anchored = "^({})$"

    def type(self, sql_type: str) -> str:
        """A cast takes no precision or scale. NUMERIC has 29 digits before the point and 9 after it."""
        if decimal := DECIMAL.fullmatch(sql_type):
            precision, scale = map(int, decimal.groups())
            return "NUMERIC" if scale <= 9 and precision - scale <= 29 else "BIGNUMERIC"
        return super().type(sql_type)


class Spark(Dialect):
    name = "Spark 4"
    types: ClassVar[Mapping[str, str]] = {**_AS_TEXT, "TIMESTAMP": "TIMESTAMP_NTZ", TIMESTAMPTZ: "TIMESTAMP"}
    parse = "PARSE_JSON({})"
    json_text = "TO_JSON({})"
    unnest = (" LATERAL VIEW POSEXPLODE(TRY_CAST({} AS ARRAY<VARIANT>)) AS _at, _each", "CAST(_at AS BIGINT)", "_each")
    from_microseconds = "TIMESTAMP_MICROS(CAST({} AS BIGINT))"
    regex_match = "REGEXP_LIKE({}, {})"
    # In Java `$` also matches before a final line break, and a repetition that may backtrack overflows the stack.
    anchored = r"^({})\z"
    any_number_of = "*+"
    group_sign = "$"

    def member(self, value: str, keys: Keys) -> str:
        if keys and all(map(_WORD.fullmatch, keys)):
            return f"VARIANT_GET({value}, '$.{'.'.join(keys)}')"
        # Its paths have no escapes, but a map takes any key.
        for key in keys:
            value = f"TRY_ELEMENT_AT(TRY_CAST({value} AS MAP<STRING, VARIANT>), {self.literal(key)})"
        return value


DUCKDB = DuckDB()
DIALECTS: dict[str, Dialect] = {"duckdb": DUCKDB, "snowflake": Snowflake(), "bigquery": BigQuery(), "spark": Spark()}
