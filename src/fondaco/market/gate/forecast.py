"""The columns that a stream will have under new options. Its events are typed again only after the commit."""

from copy import copy

from msgspec.structs import replace

from fondaco.tables.paths import Path, parse_path
from fondaco.transformer.column_types import type_of
from fondaco.transformer.model import Field, Model, TypedTable
from fondaco.transformer.options import COLUMNS, Modelling
from fondaco.transformer.recipe import Recipe
from fondaco.transformer.registry import State
from fondaco.transformer.shape import WHOLE, Node


def forecast(before: State, options: Modelling, recipe: Recipe) -> Model:
    chosen, was_chosen = _types(options), _types(before.options)

    def is_swallowed(path: Path) -> bool:
        around = (recipe.seed.nodes.get(path[:length]) for length in range(1, len(path)))
        return any(node and (node.pin or node.traits & WHOLE) for node in around)

    def type_after(field: Field) -> str | None:
        seed, known = recipe.seed.nodes.get(field.path, Node()), before.shape.nodes.get(field.path)
        if field.unfit:
            return field.type
        if seed.pin or seed.traits & WHOLE:
            return type_of(seed)
        if chosen.get(field.path) != was_chosen.get(field.path):
            # Only the events can tell what it becomes, so the worst is assumed.
            return None if field.type == "JSON" or chosen.get(field.path) == COLUMNS else "JSON"
        if known is None or before.model is not before.settled_model:
            return field.type
        joined = copy(known)
        joined.join(seed)
        return type_of(joined)

    def table_after(table: TypedTable) -> TypedTable:
        name, fields = recipe.names.get((table.path, "table")), []
        for field in table.fields:
            if not is_swallowed(field.path) and (sql_type := type_after(field)):
                given = None if field.unfit else recipe.names.get((field.path, "column"))
                fields.append(replace(field, type=sql_type, name=given or field.name))
        return TypedTable(f"__{name}" if name else table.suffix, table.path, tuple(fields))

    return Model(tuple(table_after(each) for each in before.settled_model.tables if not is_swallowed(each.path)))


def _types(options: Modelling) -> dict[Path, str]:
    return {parse_path(each.path): each.type for each in options.overrides or () if each.type}
