"""What LookML and dbt both say about the typed tables."""

import re

from fondaco.tables.paths import format_path
from fondaco.transformer import layout
from fondaco.transformer.model import Field, Model, TypedTable

# What opens a tag in Jinja or Liquid, or a substitution in LookML.
_OPENERS = re.compile(r"\{(?=[{%#])|[$@](?=\{)")


def parents(model: Model) -> dict[str, TypedTable]:
    """By the suffix of each child table."""
    by_path = {table.path: table for table in model.tables}
    return {table.suffix: by_path[layout.table_of(table.path[:-1])] for table in model.tables if table.path}


def keys_of(table: TypedTable) -> dict[str, str]:
    """The columns that together identify a row, with their descriptions."""
    arrays = [table.path[:at] for at, step in enumerate(table.path) if step is None]
    positions = (f"The position in {format_path(array)}, from 0." for array in arrays)
    return {"_id": "The event's id.", **dict(zip(table.indexes, positions, strict=True))}


def description_of(field: Field) -> str:
    if field.unfit:
        return f"The values of {format_path(field.path)} that do not fit {field.pin}, as JSON."
    return field.description or f"The field {format_path(field.path)}."


def as_template(text: str) -> str:
    """A Jinja or Liquid template that renders as this text."""
    return _OPENERS.sub(lambda opener: f"{{{{ '{opener[0]}' }}}}", text)
