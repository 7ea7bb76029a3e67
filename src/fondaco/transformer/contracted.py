"""Columns that a contract holds to their type, whatever events come."""

from fondaco.core.notifications.posting import notify
from fondaco.core.store import Transaction, platform_in
from fondaco.identity.principals import people_of
from fondaco.tables import catalog
from fondaco.tables.models import Table
from fondaco.tables.paths import Path, format_path
from fondaco.transformer import shape
from fondaco.transformer.column_types import type_of
from fondaco.transformer.recipe import Recipe
from fondaco.transformer.shape import Shape


def adopted(known: Shape, recipe: Recipe) -> Shape:
    """A copy with the pins that only keep a column as it is, so that a new contract need not discard the cache."""
    known = known.copy()
    for path in recipe.contracted & known.nodes.keys() & recipe.seed.nodes.keys():
        node, pin = known.nodes[path], recipe.seed.nodes[path].pin
        if not node.pin and type_of(node) == pin:
            node.pin = pin
    return known


def report_surprises(tx: Transaction, table: Table, before: Shape, after: Shape, recipe: Recipe) -> None:
    """Tells the owner once for each column."""

    def is_surprised(known: Shape, path: Path) -> bool:
        return path in known.nodes and bool(known.nodes[path].traits & (shape.UNFIT | shape.CONVERTED))

    paths = [each for each in recipe.contracted if is_surprised(after, each) and not is_surprised(before, each)]
    if fields := sorted(map(format_path, paths)):
        catalog.record(tx, platform_in(table.tenant_id), "stream.unexpected_type", table, fields=fields)
        text = (
            f"{table.name} has had values of another type than its contract gives for: {', '.join(fields)}. "
            f"The columns keep their types, and the values are in {table.name}__raw as they were sent."
        )
        notify(tx, people_of(tx.db, [table.owner_id]), "stream.unexpected_type", table.name, text, fields=fields)
