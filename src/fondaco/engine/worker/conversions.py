"""SQL expressions that bring a value into the form that an output format needs."""

import re
from collections.abc import Callable
from typing import Any

from duckdb.sqltypes import DuckDBPyType

from fondaco.engine.quoting import identifier, literal

# Takes an expression and its type, which has no members; returns the expression to write.
Rule = Callable[[str, DuckDBPyType], str]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NEEDS_QUOTES = r'^$|[",\r\n]'
_NESTED = {"list", "array", "map", "struct", "tuple", "union"}

# DuckDB would export these rounded, without their offset, or as bytes that only it can read.
_EXPORTED_AS_TEXT = {"uhugeint", "bignum", "bit", "time with time zone", "geometry", "type"}
_MAY_HOLD_ANY_TEXT = {"varchar", "enum", "blob", "union", "variant"}


def for_json(value: str, type_: DuckDBPyType) -> str:
    match type_.id:
        case "double" | "float":
            # By way of its text, the float 0.1 stays 0.1 and does not become 0.10000000149.
            number = value if type_.id == "double" else f"{value}::VARCHAR::DOUBLE"
            word = f"CASE WHEN isnan({value}) THEN 'NaN' WHEN {value} > 0 THEN 'Infinity' ELSE '-Infinity' END"
            return f"CASE WHEN NOT isfinite({value}) THEN to_json({word}) ELSE to_json({number}) END"
        case "blob":
            return f"to_base64({value})"
        case "variant":
            return f"{value}::JSON::VARCHAR"
        case "varchar" if str(type_) == "JSON":
            return f"{value}::VARCHAR"
        case "geometry" | "type":
            return f"{value}::VARCHAR"
        case kind if kind.startswith("timestamp"):
            iso = f"replace(replace({value}::VARCHAR, ' ', 'T'), '+00', 'Z')"
            return f"replace({iso}, 'T(BC)T', ' (BC) ')"
    return value


def for_arrow(value: str, type_: DuckDBPyType) -> str:
    if type_.id == "hugeint":
        # The few values with 39 digits fail the cast, where DuckDB would write an invalid decimal.
        return f"{value}::DECIMAL(38, 0)"
    if type_.id == "variant":
        return f"{value}::JSON"
    return f"{value}::VARCHAR" if type_.id in _EXPORTED_AS_TEXT else value


def for_parquet(value: str, type_: DuckDBPyType) -> str:
    # Parquet's own intervals have neither microseconds nor a sign.
    return f"{value}::VARCHAR" if type_.id == "interval" else for_arrow(value, type_)


def csv_cell(value: str, type_: DuckDBPyType) -> str:
    """NULL is nothing, empty text is `""`, and text that would run as a formula gets an apostrophe."""
    text = f"{value}::VARCHAR"
    if type_.id in _MAY_HOLD_ANY_TEXT:
        starts = ", ".join(str(ord(character)) for character in _FORMULA_STARTS)
        text = f"CASE WHEN unicode({text}) IN ({starts}) THEN '''' || {text} ELSE {text} END"
    elif type_.id not in _NESTED | {"geometry", "type"}:
        return text
    quoted = f"""'"' || replace({text}, '"', '""') || '"'"""
    return f"CASE WHEN regexp_matches({text}, '{_NEEDS_QUOTES}') THEN {quoted} ELSE {text} END"


def csv_heading(name: str) -> str:
    if name.startswith(_FORMULA_STARTS):
        name = "'" + name
    return identifier(name) if re.search(_NEEDS_QUOTES, name) else name


def throughout(rule: Rule, value: str, type_: DuckDBPyType, depth: int = 0) -> str:
    """Apply the rule to a value, or to every member of a nested one."""
    if type_.id not in _NESTED:
        return rule(value, type_)
    members: list[tuple[str, Any]] = type_.children
    item = f"item{depth}"
    match type_.id:
        case "list" | "array":
            members, originals = members[:1], [item]
        case "map":
            originals = [f"{item}['key']", f"{item}['value']"]
        case "union":
            members = members[1:]
            originals = [f"union_extract({value}, {literal(name)})" for name, _ in members]
        case _:
            originals = [f"struct_extract_at({value}, {i + 1})" for i in range(len(members))]
    converted = [
        throughout(rule, original, member_type, depth + 1)
        for original, (_, member_type) in zip(originals, members, strict=True)
    ]
    if converted == originals:
        return value
    match type_.id:
        case "list" | "array":
            return f"list_transform({value}, lambda {item}: {converted[0]})"
        case "map":
            entry = f"{{'key': {converted[0]}, 'value': {converted[1]}}}"
            return f"map_from_entries(list_transform(map_entries({value}), lambda {item}: {entry}))"
        case "union":
            cases = " ".join(
                f"WHEN {literal(name)} THEN json_object({literal(name)}, {member})"
                for (name, _), member in zip(members, converted, strict=True)
            )
            return f"CASE union_tag({value}) {cases} END"
        case "tuple":
            return f"CASE WHEN {value} IS NOT NULL THEN row({', '.join(converted)}) END"
    fields = (f"{identifier(name)} := {each}" for (name, _), each in zip(members, converted, strict=True))
    return f"CASE WHEN {value} IS NOT NULL THEN struct_pack({', '.join(fields)}) END"
