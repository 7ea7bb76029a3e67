"""Masks on typed columns, as SQL. They give what `engine/json_masking.py` gives in a payload."""

import re

from fondaco.engine.json_masking import BANDED_BELOW, EMAIL, EMBEDDED_JSON, HASH_CHARACTERS, ISO_DAY, REDACTED, tag_of
from fondaco.engine.models import MaskRule
from fondaco.engine.quoting import literal

_GENERALISED = re.compile(r"VARCHAR|DATE|TIMESTAMP|DECIMAL|DOUBLE|FLOAT|BIGNUM|U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER")
_STARS = literal(REDACTED)
_DAY_PARTS = {"year": "left({}, 4) || '-01-01'", "month": "left({}, 7) || '-01'", "day": "left({}, 10)"}


def is_container(sql_type: str) -> bool:
    """Whether a value of it can hold fields in a form that no mask can be put into."""
    return sql_type.endswith("]") or sql_type.startswith(
        ("STRUCT", "MAP", "UNION", "TUPLE", "VARIANT", "BLOB", "BIT", "ENUM")
    )


def can_be_generalised(sql_type: str) -> bool:
    return not is_container(sql_type) and bool(_GENERALISED.match(sql_type))


def masked_type(sql_type: str, rule: MaskRule) -> str:
    return "VARCHAR" if rule.method in ("hash", "partial") else sql_type


def masked(column: str, sql_type: str, rule: MaskRule) -> str:
    """An expression that cannot fail, since its error would show the value."""
    if rule.method in ("hash", "partial"):
        return (_hash if rule.method == "hash" else partial)(_as_text(column, sql_type), rule)
    if rule.method == "generalise" and can_be_generalised(sql_type):
        return _generalised(column, sql_type, rule)
    if rule.method == "redact" and sql_type == "VARCHAR":
        return f"CASE WHEN {column} IS NOT NULL THEN {_STARS} END"
    return f"NULL::{sql_type}"


def without_embedded_json(column: str) -> str:
    return f"CASE WHEN regexp_matches({column}, {literal(EMBEDDED_JSON)}) THEN {_STARS} ELSE {column} END"


def _as_text(column: str, sql_type: str) -> str:
    """The spelling that the value most likely had in its event."""
    if sql_type == "VARCHAR":
        return column
    if sql_type.startswith("TIMESTAMP"):
        zone = " || 'Z'" if "ZONE" in sql_type else ""
        return f"(replace(make_timestamp(epoch_us({column}))::VARCHAR, ' ', 'T'){zone})"
    if sql_type == "DOUBLE" or (sql_type.startswith("DECIMAL") and not sql_type.endswith(",0)")):
        return f"regexp_replace({column}::VARCHAR, '([.][0-9]*[1-9])0+$|[.]0+$', '\\1')"
    return f"{column}::VARCHAR"


def _hash(text: str, rule: MaskRule) -> str:
    tag = tag_of(rule)
    hashed = f"left(sha256({literal(rule.secret)} || {text}), {HASH_CHARACTERS - len(tag)}) || '{tag}'"
    return f"CASE WHEN suffix({text}, '{tag}') AND length({text}) = {HASH_CHARACTERS} THEN {text} ELSE {hashed} END"


def partial(text: str, rule: MaskRule) -> str:
    """At most half of a value is shown. Spark reads this SQL in the same way."""
    pieces = [f"left({text}, {rule.keep_first})"] * bool(rule.keep_first) + [_STARS]
    pieces += [f"right({text}, {rule.keep_last})"] * bool(rule.keep_last)
    is_long = f"length({text}) >= {2 * (rule.keep_first + rule.keep_last)}"
    length = rule.keep_first + len(REDACTED) + rule.keep_last
    is_masked = f"(length({text}) = {length} AND substr({text}, {rule.keep_first + 1}, {len(REDACTED)}) = {_STARS})"
    return f"CASE WHEN {is_long} OR {is_masked} THEN {' || '.join(pieces)} WHEN {text} IS NOT NULL THEN {_STARS} END"


def _generalised(column: str, sql_type: str, rule: MaskRule) -> str:
    if sql_type == "VARCHAR":
        day = f"WHEN regexp_matches({column}, {literal(ISO_DAY)}) THEN {_DAY_PARTS[rule.unit].format(column)}"
        return f"CASE {day} ELSE {_STARS} || regexp_extract({column}, {literal(EMAIL)}, 1) END"
    if sql_type == "DATE" or sql_type.startswith("TIMESTAMP"):
        return f"try(date_trunc('{rule.unit}', {column})::{sql_type})"
    whole = column if sql_type == "BIGINT" else f"floor({column})::BIGINT"
    band = f"{whole} - (({whole} % {rule.step}) + {rule.step}) % {rule.step}"
    return f"try(CASE WHEN {column} > -{BANDED_BELOW} AND {column} < {BANDED_BELOW} THEN ({band})::{sql_type} END)"
