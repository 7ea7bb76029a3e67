"""Between DuckDB's types, in which every table is declared, and Spark's."""

from functools import lru_cache
from typing import Any, NamedTuple

from sqlglot import exp
from sqlglot.errors import SqlglotError

from fondaco.engine import quoting
from fondaco.engine.errors import SqlNotAllowed
from fondaco.spark.dialect import identifier

INSTANT = "TIMESTAMP WITH TIME ZONE"
_T = exp.DType
# Spark's values of the type are just the values of DuckDB's.
_SAME = {
    **{_T(name): name for name in ("BOOLEAN", "TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE", "DATE")},
    **dict.fromkeys((_T.TEXT, _T.VARCHAR), "STRING"),
    **dict.fromkeys((_T.TIMESTAMP, _T.TIMESTAMPNTZ), "TIMESTAMP_NTZ"),
    _T.TIMESTAMPTZ: "TIMESTAMP",
    _T.VARBINARY: "BINARY",
    _T.INT128: "DECIMAL(38,0)",
}
# Stored in a wider type, as `engine/worker/storing.py` has it. Any other is stored as text.
_WIDER = {
    _T.UTINYINT: "SMALLINT",
    _T.USMALLINT: "INT",
    _T.UINT: "BIGINT",
    _T.UBIGINT: "DECIMAL(20,0)",
    **dict.fromkeys((_T.TIMESTAMP_S, _T.TIMESTAMP_MS), "TIMESTAMP_NTZ"),
}
# By the name in Spark Connect's messages, which is also Delta's.
_DECLARED = {
    **{name: name.upper() for name in ("boolean", "integer", "float", "double", "date")},
    "byte": "TINYINT",
    "short": "SMALLINT",
    "long": "BIGINT",
    "string": "VARCHAR",
    "binary": "BLOB",
    "timestamp": INSTANT,
    "timestamp_ntz": "TIMESTAMP",
}
_ALIKE = {"null": "integer", "char": "string", "var_char": "string"}


class Declared(NamedTuple):
    type: str
    # None if a table cannot hold it.
    delta: Any


@lru_cache(maxsize=1024)
def on_spark(sql_type: str, *, to_write: bool = False) -> str:
    """The type of its stored values. `to_write` refuses one of which Spark could store an invalid value."""

    def spelled(kind: exp.DataType) -> str:
        inner = kind.expressions
        if kind.this in _SAME or kind.this == _T.DECIMAL:
            return _SAME.get(kind.this) or f"DECIMAL({','.join(each.name for each in inner) or '18,3'})"
        if kind.this == _T.STRUCT:
            return f"STRUCT<{', '.join(f'{identifier(each.name)}: {spelled(each.kind)}' for each in inner)}>"
        if kind.this in (_T.ARRAY, _T.MAP) and not (to_write and kind.args.get("values")):
            return f"{kind.this.name}<{', '.join(map(spelled, inner))}>"
        if to_write:
            raise SqlNotAllowed(f"Spark cannot write a column of the type {sql_type[:200]}. Use another warehouse.")
        return _WIDER.get(kind.this, "STRING")

    try:
        return spelled(exp.DataType.build(sql_type, dialect="duckdb", udt=True))
    except SqlglotError:
        raise SqlNotAllowed(f"Spark has nothing for the type {sql_type[:200]}. Use another warehouse.") from None


def declared(message: Any) -> Declared:
    """For a `DataType` of Spark Connect."""
    kind = message.WhichOneof("kind")
    if (plain := _ALIKE.get(kind, kind)) in _DECLARED:
        return Declared(_DECLARED[plain], plain)
    if kind == "decimal":
        spelled = f"DECIMAL({message.decimal.precision},{message.decimal.scale})"
        return Declared(spelled, spelled.lower())
    if kind == "day_time_interval":
        return Declared("INTERVAL", None)
    if kind == "array":
        element = declared(message.array.element_type)
        delta = {"type": "array", "elementType": element.delta, "containsNull": True}
        return Declared(f"{element.type}[]", element.delta and delta)
    if kind == "map":
        key, value = declared(message.map.key_type), declared(message.map.value_type)
        delta = {"type": "map", "keyType": key.delta, "valueType": value.delta, "valueContainsNull": True}
        return Declared(f"MAP({key.type}, {value.type})", key.delta and value.delta and delta)
    if kind == "struct" and 0 < len(message.struct.fields) == len({f.name.lower() for f in message.struct.fields}):
        members = {each.name: declared(each.data_type) for each in message.struct.fields}
        fields = [
            {"name": name, "type": each.delta, "nullable": True, "metadata": {}} for name, each in members.items()
        ]
        spelled = ", ".join(f"{quoting.identifier(name)} {each.type}" for name, each in members.items())
        is_storable = all(each.delta for each in members.values())
        return Declared(f"STRUCT({spelled})", {"type": "struct", "fields": fields} if is_storable else None)
    raise SqlNotAllowed(f"A result cannot hold this {kind.replace('_', ' ')}. Cast it to STRING, or use to_json.")
