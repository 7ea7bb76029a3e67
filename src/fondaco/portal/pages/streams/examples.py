"""An event to try a stream with."""

import json
from typing import Any

_BY_TYPE = {"string": "test", "boolean": True, "array": [], "null": None}
_BY_FORMAT = {"date": "2030-01-01", "date-time": "2030-01-01T00:00:00Z", "email": "test@example.com"}
_DEEPEST = 8


def example_event(schema: dict[str, Any] | None) -> str:
    """It has what the schema requires, as far as types and examples tell. Patterns and references are not followed."""
    return json.dumps({"test": True} if schema is None else _example(schema, 0))


def _example(schema: object, depth: int) -> Any:
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return None
    for keyword in ("examples", "enum"):
        if isinstance(listed := schema.get(keyword), list) and listed:
            return listed[0]
    for keyword in ("const", "default"):
        if keyword in schema:
            return schema[keyword]
    kind = schema.get("type", "object")
    kind = kind[0] if isinstance(kind, list) else kind
    if kind == "object":
        return {key: _example(schema.get("properties", {}).get(key), depth + 1) for key in schema.get("required", ())}
    if kind in ("integer", "number"):
        return schema.get("minimum", schema.get("maximum", 1))
    return _BY_FORMAT.get(str(schema.get("format")), _BY_TYPE.get(kind))
