"""A JSON Schema that the events behind a model satisfy.

The model does not record which fields were always there, so each is optional and may be null.
"""

import json
from typing import Any

from fondaco.tables.paths import Path
from fondaco.transformer.column_types import TIMESTAMPTZ
from fondaco.transformer.model import Field, Model

_TYPES = {"BOOLEAN": "boolean", "BIGINT": "integer", "BIGNUM": "integer"}
_TYPES |= dict.fromkeys(("VARCHAR", "DATE", "TIMESTAMP", TIMESTAMPTZ), "string")
_FORMATS = {"DATE": "date", TIMESTAMPTZ: "date-time"}

Schema = dict[str, Any]


def json_schema_files(model: Model, stream: list[str]) -> dict[str, str]:
    root = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": ".".join(stream), "type": "object"}
    fields = {field.path: field for table in model.tables for field in table.fields if not field.unfit}
    parts: dict[Path, Schema] = {(): root}
    for path in (*fields, *(table.path for table in model.tables)):
        for length, step in enumerate(path):
            above, here = path[:length], path[: length + 1]
            if here in parts:
                continue
            parts[here] = _of_field(fields[here]) if here in fields else {}
            # What has a column as well as parts is of mixed kinds.
            if above not in fields:
                parts[above].setdefault("type", ["array" if step is None else "object", "null"])
            if step is None:
                parts[above]["items"] = parts[here]
            else:
                parts[above].setdefault("properties", {})[step] = parts[here]
    return {f"{stream[-1]}.schema.json": json.dumps(root, indent=2, ensure_ascii=False) + "\n"}


def _of_field(field: Field) -> Schema:
    schema: Schema = {"description": field.description} if field.description else {}
    # A pin says what values become, and not what they were.
    if field.has_values and not field.pin and field.type != "JSON":
        schema["type"] = [_TYPES.get(field.type, "number"), "null"]
        if field.type in _FORMATS:
            schema["format"] = _FORMATS[field.type]
    return schema
