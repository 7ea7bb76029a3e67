"""The Open Data Contract Standard, version 3: whether a document keeps to it, and its words for types."""

import json
import re
from functools import cache
from importlib.resources import files
from typing import Any

import jsonschema_rs

from fondaco.core.errors import InvalidRequest

Document = dict[str, Any]
_MAX_BYTES = 1_000_000
_MAX_DEPTH = 24
_LOGICAL_TYPES = {
    "array": r".*\]",
    "object": r"(STRUCT|MAP|UNION)\(.*",
    "integer": r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM",
    "number": r"DECIMAL\(\d+,\d+\)|DOUBLE|FLOAT",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "timestamp": r"TIMESTAMP(_[MN]?S| WITH TIME ZONE)?",
    "time": r"TIME( WITH TIME ZONE)?",
    "string": "VARCHAR|UUID",
}
# Before 3.1, `date` was the only word for a time.
_ALSO = {"number": ("integer",), "date": ("timestamp", "time"), "map": ("object",), "vector": ("array",)}


class InvalidContract(InvalidRequest):
    code = "invalid_contract"


def unknown_parts(document: Document) -> list[str]:
    """Refuses a document that goes against the standard. Keys that the standard lacks are only pointed out."""
    _require_small(document)
    if not str(document.get("apiVersion")).startswith("v3."):
        raise InvalidContract("A contract is an ODCS 3 document, with an apiVersion such as v3.1.0.")
    unknown = []
    for error in _validator().iter_errors(document):
        place = "/" + "/".join(map(str, error.instance_path))
        if keys := getattr(error.kind, "unexpected", None):
            # One unknown key makes the validator disown its neighbours too.
            strange = (key for key in keys if f'"{key}":' not in _standard() and key != "validValues")
            unknown += [f"{place.rstrip('/')}/{key}" for key in strange]
        elif not _is_former(error.instance, error.instance_path):
            raise InvalidContract(f"The contract is not valid ODCS at {place[:300]}: {error.message[-300:]}")
    return sorted(set(unknown))[:200]


def logical_type(sql_type: str) -> str | None:
    return next((name for name, pattern in _LOGICAL_TYPES.items() if re.fullmatch(pattern, sql_type, re.S)), None)


def fits(described: Document, sql_type: str) -> bool:
    """A physical type binds if it is written as Fondaco writes it. Any other is taken for another engine's."""
    physical, wanted, actual = described.get("physicalType", ""), described.get("logicalType"), logical_type(sql_type)
    if physical != sql_type and (physical == "JSON" or logical_type(physical)):
        return False
    return wanted is None or actual is None or actual in (wanted, *_ALSO.get(wanted, ()))


def _is_former(part: object, path: list[str | int]) -> bool:
    """As 3.0 wrote a rule of the library, or a bound that is exclusive."""
    if isinstance(part, bool):
        return path[-1] in ("exclusiveMinimum", "exclusiveMaximum")
    return isinstance(part, dict) and "rule" in part and "quality" in path


def _require_small(document: Document) -> None:
    level: list[Any] = [document]
    for _ in range(_MAX_DEPTH):
        held = (each.values() if isinstance(each, dict) else each for each in level)
        level = [part for parts in held for part in parts if isinstance(part, dict | list)]
    try:
        if level or len(json.dumps(document, allow_nan=False, ensure_ascii=False).encode()) > _MAX_BYTES:
            raise InvalidContract(f"A contract may hold {_MAX_BYTES:,} bytes, nested {_MAX_DEPTH} deep.")
    except ValueError:
        raise InvalidContract("A contract holds only finite numbers and valid Unicode.") from None


@cache
def _standard() -> str:
    return files("open_data_contract_standard").joinpath("schema.json").read_text("utf-8")


@cache
def _validator() -> jsonschema_rs.Validator:
    schema = json.loads(_standard())
    # As published, it takes a property that has no logical type for a map, and misses the map's parts.
    for branch in schema["$defs"]["SchemaBaseProperty"]["allOf"]:
        if "map" in branch.get("then", {}).get("required", ()):
            branch["if"]["required"] = ["logicalType"]
    return jsonschema_rs.validator_for(schema, validate_formats=False)
