"""Finds the table and the column that each part of a document speaks of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from fondaco.engine.quoting import fold
from fondaco.governed.sight import Sight
from fondaco.market.columns import Offering
from fondaco.market.contracts import metrics, odcs
from fondaco.market.contracts.odcs import Document
from fondaco.market.contracts.promises import Promise
from fondaco.tables.paths import Path
from fondaco.transformer.model import Field, TypedTable


class Clause(NamedTuple):
    """One property."""

    label: str
    described: Document
    # The object that it is in.
    within: Document
    is_required: bool
    is_listed: bool
    # Both are None if there is no such column.
    table: TypedTable | None = None
    field: Field | None = None
    # False for a group of a stream's fields, a part of a column, and a property of an object that is no table here.
    is_column: bool = True

    @property
    def holds(self) -> bool:
        return self.field is not None and odcs.fits(self.described, self.field.type)

    @property
    def allowed(self) -> tuple[Any, ...] | None:
        if listed := self.described.get("enum"):
            return tuple(each["value"] for each in listed)
        for rule in map(metrics.in_present_form, self.described.get("quality", ())):
            values = rule["arguments"].get("validValues")
            if rule["metric"] == "invalidValues" and rule.get("mustBe") == 0 and isinstance(values, list):
                return tuple(each for each in values if not isinstance(each, dict | list))
        return None


@dataclass
class Reading:
    """A document, laid against its asset's table."""

    document: Document
    asset: str
    offered: Offering

    @cached_property
    def objects(self) -> list[tuple[Document, TypedTable | None]]:
        """An only object is the asset's table, whatever its name."""
        stems, tables = (self.offered.table.name.rpartition(".")[2], self.asset), self.offered.model.tables
        known = {stem + each.suffix: each for stem in stems for each in tables}
        given = self.document.get("schema", [])
        default = tables[0] if len(given) == 1 else None
        names = ([fold(each.get(key, "")).rpartition(".")[2] for key in ("physicalName", "name")] for each in given)
        found = (next((known[name] for name in each if name in known), default) for each in names)
        return list(zip(given, found, strict=True))

    @cached_property
    def clauses(self) -> list[Clause]:
        return [
            clause
            for within, table in self.objects
            for each in within.get("properties", ())
            for clause in self._walk(within, table, each, within["name"], table.path if table else (), True)
        ]

    def promises(self, product: str) -> list[Promise]:
        """Of the columns that are there as described."""
        return [
            Promise(product, each.field.path, each.field.type, each.is_required, each.allowed)
            for each in self.clauses
            if each.field and each.holds
        ]

    def elements(self, names: str) -> Iterator[tuple[str, TypedTable, Field]]:
        """The listed columns in `orders.at, orders.id`, which need not be among the properties."""
        for name in filter(None, map(str.strip, fold(names).split(","))):
            found = [(each.table, each.field) for each in self.clauses if f".{fold(each.label)}".endswith(f".{name}")]
            for table, field in [*found, self._fields.get(("", name.rpartition(".")[2]), (None, None))][:1]:
                if table and field and Sight((), self.offered.paths).shows(field):
                    yield name, table, field

    def without(self, clauses: Sequence[Clause]) -> Document:
        """Less these properties, and the checks, service levels and relationships that name one of them."""
        hidden = [each.described for each in clauses]
        ids = set(map(id, hidden))
        names = {fold(each[key]) for each in hidden for key in ("name", "physicalName") if key in each}

        def is_named(value: Any) -> bool:
            given = value if isinstance(value, list) else str(value or "").split(",")
            return any(fold(str(each)).strip().rpartition(".")[2] in names for each in given)

        def stays(part: Any) -> bool:
            if not isinstance(part, dict):
                return True
            taken = arguments.get("properties") if isinstance(arguments := part.get("arguments"), dict) else None
            return id(part) not in ids and not any(map(is_named, (taken, *map(part.get, ("element", "from", "to")))))

        def pruned(part: Any) -> Any:
            if isinstance(part, dict):
                gone = {"slaDefaultElement"} if is_named(part.get("slaDefaultElement")) else set()
                return {key: pruned(value) for key, value in part.items() if key not in gone}
            return [pruned(each) for each in part if stays(each)] if isinstance(part, list) else part

        return dict(pruned(self.document)) if hidden else self.document

    @cached_property
    def _fields(self) -> dict[object, tuple[TypedTable, Field]]:
        found: dict[object, tuple[TypedTable, Field]] = {}
        for table in self.offered.model.tables:
            for field in (each for each in table.fields if each.has_values and not each.unfit):
                found[field.path] = found[table.suffix, field.name] = (table, field)
        return found

    def _walk(
        self, within: Document, table: TypedTable | None, described: Document, label: str, above: Path, is_due: bool
    ) -> Iterator[Clause]:
        """`is_due` says that all above it is required. An array's element has no name."""
        name = described.get("physicalName") or described.get("name")
        label, path = f"{label}.{described['name']}" if "name" in described else f"{label}[]", (*above, name)
        is_required = is_due and bool(described.get("required") or described.get("primaryKey"))
        kind = described.get("logicalType")
        inner = list(described.get("properties", ())) if kind in (None, "object") else []
        if kind in (None, "array") and (items := described.get("items")):
            inner.append({key: value for key, value in items.items() if key not in ("name", "physicalName")})
        found = None
        if table:
            by_name = self._fields.get((table.suffix, fold(name))) if name and above == table.path else None
            found = by_name or self._fields.get(path)
        is_stream = self.offered.table.kind == "stream"
        is_group = found is None and is_stream and (bool(inner) or described.get("logicalType") in ("object", "array"))
        field = found[1] if found else Field("", path if is_stream else (fold(name or ""),), "JSON", "")
        is_listed = table is None or Sight((), self.offered.paths).shows(field)
        is_column = table is not None and not is_group
        typed, column = found or (None, None)
        yield Clause(label, described, within, is_required, is_listed, typed, column, is_column)
        for each in inner:
            yield from self._walk(within, table if is_group else None, each, label, path, is_required or name is None)
