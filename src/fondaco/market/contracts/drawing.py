"""The contract that publishing makes by itself."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import msgspec
from sqlalchemy import Connection

from fondaco.governed.sight import Sight
from fondaco.market.columns import Offering
from fondaco.market.contracts import odcs
from fondaco.market.contracts.clauses import Reading
from fondaco.market.contracts.odcs import Document
from fondaco.market.lookup import Entry
from fondaco.streams.references import resolve
from fondaco.streams.service import schema_text
from fondaco.tables import heads
from fondaco.tables.paths import Path
from fondaco.transformer.model import Field

# Whether a column is required, and the values that it may have.
_Bounds = tuple[bool, list[Any] | None]


def drawn(db: Connection, product: Entry, asset: str, offered: Offering) -> Document:
    sight, bounds, hours = (
        Sight((), offered.paths),
        _bounds_in(db, offered),
        product.listed.service_levels.freshness_hours,
    )
    objects = [
        {
            "name": offered.table.name.rpartition(".")[2] + table.suffix,
            "physicalName": offered.table.name + table.suffix,
            "logicalType": "object",
            "properties": [
                _property(field, field.description or offered.descriptions.get(field.name, ""), bounds(field.path))
                for field in table.fields
                if field.has_values and not field.unfit and sight.shows(field)
            ],
        }
        for table in offered.model.tables
        if sight.shows_table(table)
    ]
    return {
        "apiVersion": "v3.1.0",
        "kind": "DataContract",
        "id": f"urn:fondaco:{product.name}:{asset}",
        "name": asset,
        "version": "1.0.0",
        "status": "active" if product.state == "published" else product.state,
        "tenant": product.name.partition(".")[0],
        "dataProduct": product.name,
        "schema": objects,
    } | ({"slaProperties": [{"property": "latency", "value": hours, "unit": "h"}]} if hours else {})


def carried_over(declared: Document, old_table: str, fresh: Document, asset: str, offered: Offering) -> Document:
    """An owner's contract, for the table that succeeds its own. Columns that differ or are new are drawn afresh."""
    document, stem = deepcopy(declared), old_table.rpartition(".")[2]
    for each in document["schema"]:
        name = each.get("physicalName", each["name"]).lower().rpartition(".")[2]
        if name == stem or name.startswith(f"{stem}__"):
            each["physicalName"] = offered.table.name + name.removeprefix(stem)
    reading = Reading(document, asset, offered)
    gone = [each for each in reading.clauses if not each.is_listed or (each.is_column and not each.holds)]
    reading = Reading(reading.without(gone), asset, offered)
    described = {each.field for each in reading.clauses}
    objects = {table.suffix: each for each, table in reading.objects if table}
    for new in Reading(fresh, asset, offered).clauses:
        if new.table and new.table.suffix in objects and new.field not in described:
            objects[new.table.suffix].setdefault("properties", []).append(new.described)
    return reading.document


def _property(field: Field, description: str, bounds: _Bounds) -> Document:
    is_required, values = bounds
    described = {
        "name": field.name,
        "logicalType": odcs.logical_type(field.type),
        "physicalType": field.type,
        "description": description,
        "required": is_required,
        "quality": values and [{"metric": "invalidValues", "arguments": {"validValues": values}, "mustBe": 0}],
    }
    return {key: value for key, value in described.items() if value}


def _bounds_in(db: Connection, offered: Offering) -> Callable[[Path], _Bounds]:
    if offered.table.kind == "stream":
        schema = msgspec.json.decode(schema_text(db, offered.table) or "{}")
        return lambda path: _declared(schema, path)
    required = {(each.key,) for each in heads.head_of(db, offered.table).definition.columns if each.not_null}
    return lambda path: (path in required, None)


def _declared(schema: Document, path: Path) -> _Bounds:
    """What a stream's JSON Schema plainly says. A field in an array is required of each element."""

    def mapping(part: Any) -> Document:
        if isinstance(part, dict) and isinstance(part.get("$ref"), str):
            part = resolve(schema, part["$ref"])
        return part if isinstance(part, dict) else {}

    part, is_required = mapping(schema), True
    for step in path:
        names = part.get("required")
        is_required = step is None or (is_required and isinstance(names, list) and step in names)
        part = mapping(part.get("items") if step is None else mapping(part.get("properties")).get(step))
        kinds = part.get("type") or ["null"] * (None in part.get("enum", [None]))
        is_required &= "null" not in kinds
    return is_required, [each for each in part.get("enum", ()) if isinstance(each, str | int | float)] or None
