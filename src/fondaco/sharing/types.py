"""The protocol has fewer types than Delta. Each column is cast to one, so that a file agrees with its schema."""

from collections.abc import Sequence
from typing import Any

import msgspec

from fondaco.engine.models import ResolvedColumn
from fondaco.engine.quoting import identifier

# Its other names, such as `date` and `decimal(9,2)`, are also DuckDB's.
_IN_SQL = {"byte": "TINYINT", "short": "SMALLINT", "long": "BIGINT", "binary": "BLOB", "timestamp": "TIMESTAMPTZ"}


def schema_of(columns: Sequence[ResolvedColumn]) -> str:
    fields = [
        {"name": each.name, "type": _shared(each.delta_type), "nullable": True, "metadata": {}} for each in columns
    ]
    return msgspec.json.encode({"type": "struct", "fields": fields}).decode()


def select_list(columns: Sequence[ResolvedColumn]) -> str:
    named = ((identifier(each.name), _in_sql(_shared(each.delta_type))) for each in columns)
    return ", ".join(f"{name}::{type_} AS {name}" for name, type_ in named)


def _shared(delta: Any) -> Any:
    if not isinstance(delta, dict):
        return {None: "string", "timestamp_ntz": "timestamp"}.get(delta, delta)
    if delta["type"] == "struct":
        return delta | {"fields": [each | {"type": _shared(each["type"])} for each in delta["fields"]]}
    return delta | {key: _shared(each) for key, each in delta.items() if key.endswith("Type")}


def _in_sql(shared: Any) -> str:
    if isinstance(shared, str):
        return _IN_SQL.get(shared, shared)
    if shared["type"] == "struct":
        members = (f"{identifier(each['name'])} {_in_sql(each['type'])}" for each in shared["fields"])
        return f"STRUCT({', '.join(members)})"
    if shared["type"] == "map":
        return f"MAP({_in_sql(shared['keyType'])}, {_in_sql(shared['valueType'])})"
    return f"{_in_sql(shared['elementType'])}[]"
