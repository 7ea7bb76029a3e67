"""A stream's typed tables, as readers and generated code see them."""

from collections.abc import Mapping

from msgspec import Struct

from fondaco.tables.paths import Keys, Path, keys_of
from fondaco.transformer import layout
from fondaco.transformer.naming import Key, Names, key_of
from fondaco.transformer.shape import Shape


class Field(Struct, frozen=True, array_like=True):
    name: str
    path: Path
    # A DuckDB type: BOOLEAN, BIGINT, BIGNUM, DECIMAL(p,s), DOUBLE, VARCHAR, JSON, DATE or a TIMESTAMP.
    type: str
    stored_as: str
    description: str = ""
    # The owner's choice of type, if any: `type` itself, or an epoch's unit.
    pin: str = ""
    # It holds the values that the pinned column of the same path could not.
    unfit: bool = False
    # Whether a value other than null has been seen or declared.
    has_values: bool = True


class TypedTable(Struct, frozen=True, array_like=True):
    # What follows the stream's name: nothing for the events, `__items` for the elements of `items`.
    suffix: str
    path: Path
    fields: tuple[Field, ...]

    @property
    def indexes(self) -> list[str]:
        return layout.index_names(self.path)


class Model(Struct, frozen=True, array_like=True):
    # The events first; a child table comes after its parent.
    tables: tuple[TypedTable, ...] = (TypedTable("", (), ()),)
    # Some fields have no column, because the limit was reached.
    is_full: bool = False

    def paths_with_values(self) -> frozenset[Keys]:
        return frozenset(keys_of(field.path) for table in self.tables for field in table.fields if field.has_values)

    def paths_named(self, column: str) -> set[Keys]:
        """The path of a column of the events table, or of a child table's written as `items.sku`."""
        table, _, name = column.lower().rpartition(".")
        fields = (field for each in self.tables if each.suffix == (table and f"__{table}") for field in each.fields)
        return {keys_of(field.path) for field in fields if field.name == name}


def model_of(known: Shape, names: Names, overrides: Mapping[Key, str], descriptions: Mapping[Path, str]) -> Model:
    """Gives names where they are missing."""
    tables, slots = layout.tables_of(known), list(layout.slots_of(known))
    names.assign(tables, slots, overrides)
    positions = {key: position for position, key in enumerate(names.given)}
    fields: dict[Path, list[Field]] = {table: [] for table in tables}
    for slot in sorted(slots, key=lambda slot: positions[key_of(slot)]):
        node, name = known.nodes[slot.path], names.given[key_of(slot)]
        description, has_values = descriptions.get(slot.path, ""), bool(node.kinds or node.pin)
        field = Field(name, slot.path, slot.type, slot.stored_as, description, node.pin, slot.unfit, has_values)
        fields[layout.table_of(slot.path)].append(field)
    suffixes = {table: f"__{names.given[table, 'table']}" if table else "" for table in tables}
    return Model(tuple(TypedTable(suffixes[table], table, tuple(fields[table])) for table in tables), known.full)
