"""Masks in Spark SQL, equal to those of `governed/mask_sql.py`. None can fail, since an error would show the value."""

from fondaco.engine.json_masking import BANDED_BELOW, EMAIL, EMBEDDED_JSON, HASH_CHARACTERS, ISO_DAY, REDACTED, tag_of
from fondaco.engine.models import MaskRule
from fondaco.governed import mask_sql
from fondaco.governed.sight import Treatment
from fondaco.spark.column_types import INSTANT, on_spark
from fondaco.spark.dialect import literal
from fondaco.spark.translation.values import MOMENTS, Unequal, digits_of

_STARS = literal(REDACTED)
_DAY_PARTS = {"year": "left({}, 4) || '-01-01'", "month": "left({}, 7) || '-01'", "day": "left({}, 10)"}
# With more decimals, DuckDB cannot compare a number with the bounds of the bands.
_MAX_BANDED_SCALE = 19


def treated(column: str, sql_type: str, treatment: Treatment) -> str:
    if treatment == "within":
        raise Unequal("a mask or a grant reaches into its JSON text")
    if treatment == "unless_json":
        return f"CASE WHEN regexp_like({column}, {_pattern(EMBEDDED_JSON)}) THEN {_STARS} ELSE {column} END"
    if treatment.method in ("hash", "partial"):
        return (_hash if treatment.method == "hash" else mask_sql.partial)(_as_text(column, sql_type), treatment)
    if treatment.method == "generalise" and mask_sql.can_be_generalised(sql_type):
        return _generalised(column, sql_type, treatment)
    if treatment.method == "redact" and sql_type == "VARCHAR":
        return f"CASE WHEN {column} IS NOT NULL THEN {_STARS} END"
    return f"CAST(NULL AS {on_spark(sql_type)})"


def _pattern(pattern: str) -> str:
    """Java's `$` also matches before a last line end, and its `\\s` a vertical tab."""
    return literal(pattern.replace("$", r"\z").replace(r"\s", r"\t\n\f\r "))


def _as_text(column: str, sql_type: str) -> str:
    if sql_type in ("VARCHAR", "UUID", "BIGNUM"):
        return column
    if sql_type in MOMENTS:
        moment = _in_calendar(column, sql_type)
        if sql_type == INSTANT:
            moment = f"TIMESTAMP_NTZ '1970-01-01 00:00:00' + INTERVAL '0.000001' SECOND * unix_micros({moment})"
        return f"(replace(CAST({moment} AS STRING), ' ', 'T') || {literal('Z' * (sql_type == INSTANT))})"
    digits, text = digits_of(sql_type), f"CAST({column} AS STRING)"
    if sql_type == "BOOLEAN" or (digits and not digits.scale):
        return text
    if not digits or not digits.whole:
        raise Unequal(f"its mask works on the text of a {sql_type[:100]}, which Spark spells differently")
    return f"regexp_replace({text}, {_pattern('([.][0-9]*[1-9])0+$|[.]0+$')}, {literal('$1')})"


def _in_calendar(column: str, sql_type: str) -> str:
    """Beyond these years the engines spell a moment differently, and Spark's arithmetic can overflow."""
    kind, zone = on_spark(sql_type), "Z" * (sql_type == INSTANT)
    first, last = (f"CAST('{each}{zone}' AS {kind})" for each in ("0001-01-01 00:00:00", "9999-12-31 23:59:59.999999"))
    return f"(CASE WHEN {column} BETWEEN {first} AND {last} THEN {column} END)"


def _hash(text: str, rule: MaskRule) -> str:
    tag = tag_of(rule)
    hashed = f"left(sha2({literal(rule.secret)} || {text}, 256), {HASH_CHARACTERS - len(tag)}) || '{tag}'"
    return f"CASE WHEN endswith({text}, '{tag}') AND length({text}) = {HASH_CHARACTERS} THEN {text} ELSE {hashed} END"


def _generalised(column: str, sql_type: str, rule: MaskRule) -> str:
    if sql_type == "VARCHAR":
        day = f"WHEN regexp_like({column}, {_pattern(ISO_DAY)}) THEN {_DAY_PARTS[rule.unit].format(column)}"
        return f"CASE {day} ELSE {_STARS} || regexp_extract({column}, {_pattern(EMAIL)}, 1) END"
    if sql_type in MOMENTS:
        day = f"CAST({_in_calendar(column, sql_type)} AS DATE)"
        return f"CAST({day if rule.unit == 'day' else f'trunc({day}, {literal(rule.unit)})'} AS {on_spark(sql_type)})"
    digits = digits_of(sql_type)
    if sql_type != "DOUBLE" and (not digits or digits.scale > _MAX_BANDED_SCALE):
        raise Unequal(f"Spark rounds a {sql_type[:100]} differently")
    whole = f"try_cast({column if digits and not digits.scale else f'floor({column})'} AS BIGINT)"
    band = f"try_cast(try_subtract({whole}, pmod({whole}, {rule.step})) AS {on_spark(sql_type)})"
    return f"CASE WHEN {column} > -{BANDED_BELOW} AND {column} < {BANDED_BELOW} THEN {band} END"
