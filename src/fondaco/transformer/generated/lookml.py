"""A LookML view of each typed table, and an explore that joins the tables of arrays to their parents."""

import hashlib
from collections.abc import Sequence
from itertools import count
from typing import Any

from fondaco.transformer.column_types import TIMESTAMPTZ
from fondaco.transformer.generated.conversions import filled
from fondaco.transformer.generated.describing import as_template, description_of, keys_of, parents
from fondaco.transformer.generated.engines import DUCKDB
from fondaco.transformer.model import Field, Model, TypedTable

_DAYS = ("raw", "date", "week", "month", "quarter", "year")
_MOMENTS = ("raw", "time", *_DAYS[1:])
_TIMEFRAMES = {"DATE": _DAYS, "TIMESTAMP": _MOMENTS, TIMESTAMPTZ: _MOMENTS}
_TYPES = {"VARCHAR": "string", "JSON": "string", "BOOLEAN": "yesno"}

Block = dict[str, Any]


class _Names:
    """LookML's names are ASCII, and a dimension group takes one more for each of its timeframes."""

    def __init__(self, columns: Sequence[str], reserved: Sequence[str] = ()) -> None:
        self._columns, self._taken = set(columns), set(reserved)

    def take(self, column: str, timeframes: Sequence[str] = ()) -> str:
        stem = column
        if not column.isascii():
            letters = column.encode("ascii", "ignore").decode().strip("_")
            stem = f"{letters if letters[:1].isalpha() else 'field'}_{hashlib.sha256(column.encode()).hexdigest()[:6]}"
        for number in count(1):
            name = stem if number == 1 else f"{stem}_{number}"
            needed = {name, *(f"{name}_{timeframe}" for timeframe in timeframes)}
            if not needed & self._taken and not (needed - {column}) & self._columns:
                break
        self._taken |= needed
        return name


def lookml_files(model: Model, stream: list[str], fills: bool) -> dict[str, str]:
    import lkml

    names = _Names([stream[-1] + table.suffix for table in model.tables])
    views = {table.suffix: names.take(stream[-1] + table.suffix) for table in model.tables}
    files: dict[str, Block] = {}
    for table in model.tables:
        source = DUCKDB.identifier(*stream[:-1], stream[-1] + table.suffix)
        view = {"name": views[table.suffix], "sql_table_name": source, **_fields(table, fills)}
        files[f"{views[table.suffix]}.view.lkml"] = {"views": [view]}
    parent_of = parents(model)
    joins = [_join(table, parent_of[table.suffix], views) for table in model.tables if table.path]
    files[f"{views['']}.explore.lkml"] = {"includes": list(files), "explores": [{"name": views[""], "joins": joins}]}
    return {name: lkml.dump(content).strip() + "\n" for name, content in files.items()}


def _fields(table: TypedTable, fills: bool) -> Block:
    names = _Names([field.name for field in table.fields], reserved=["count"])
    dimensions, groups = _keys(table), []
    if not table.path:
        arrival = Field("_ingested_at", (), TIMESTAMPTZ, "", "When the event arrived.")
        groups.append(_dimension(arrival, names, fills=False))
    for field in table.fields:
        (groups if field.type in _TIMEFRAMES else dimensions).append(_dimension(field, names, fills))
    return {"dimensions": dimensions, "dimension_groups": groups, "measures": [{"name": "count", "type": "count"}]}


def _keys(table: TypedTable) -> list[Block]:
    keys = keys_of(table)
    dimensions: list[Block] = [
        {"name": name, "description": _quotable(description), "type": "number", "sql": _column(name)}
        for name, description in keys.items()
    ]
    if not table.path:
        return [dimensions[0] | {"primary_key": "yes"}]
    # Looker takes one dimension as the key, and needs it to count rightly across joins.
    whole_key = " || '-' || ".join(f"CAST({_column(name)} AS VARCHAR)" for name in keys)
    return [{"name": "_key", "primary_key": "yes", "hidden": "yes", "type": "string", "sql": whole_key}, *dimensions]


def _dimension(field: Field, names: _Names, fills: bool) -> Block:
    timeframes = _TIMEFRAMES.get(field.type, ())
    block: Block = {"name": names.take(field.name, timeframes)}
    if block["name"] != field.name:
        block["label"] = field.name.replace("_", " ").title()
    block["description"] = _quotable(description_of(field))
    if timeframes:
        block |= {"type": "time", "timeframes": list(timeframes)}
        if field.type != TIMESTAMPTZ:
            block |= {"datatype": "date" if field.type == "DATE" else "timestamp", "convert_tz": "no"}
    else:
        block["type"] = _TYPES.get(field.type, "number")
    sql = filled(DUCKDB, field, _column(field.name)) if fills else _column(field.name)
    return block | {"sql": DUCKDB.cast(sql, "VARCHAR") if field.type == "JSON" else sql}


def _join(child: TypedTable, parent: TypedTable, views: dict[str, str]) -> Block:
    # The child's keys are its parent's and one more.
    pairs = zip(keys_of(child), keys_of(parent), strict=False)
    same = (f"${{{views[child.suffix]}.{own}}} = ${{{views[parent.suffix]}.{theirs}}}" for own, theirs in pairs)
    name = views[child.suffix]
    return {"name": name, "type": "left_outer", "relationship": "one_to_many", "sql_on": " AND ".join(same)}


def _column(name: str) -> str:
    return f"${{TABLE}}.{DUCKDB.identifier(name)}"


def _quotable(text: str) -> str:
    """On one line. `lkml` leaves backslashes to its caller, and one of them could end the string early."""
    printable = "".join(sign if sign.isprintable() else " " for sign in text)
    return as_template(printable).replace("\\", "\\\\").replace('"', '\\"')
