"""The columns that a table asset offers."""

from typing import NamedTuple

from sqlalchemy import Connection

from fondaco.governed.plain_tables import model_of
from fondaco.governed.sight import Sight
from fondaco.market.assets.tables import TableAsset
from fondaco.market.lookup import Entry
from fondaco.market.models import ListedColumn
from fondaco.sql.granting import paths_of
from fondaco.tables import catalog, heads
from fondaco.tables.models import Table
from fondaco.tables.paths import Keys
from fondaco.tables.schema import tables
from fondaco.transformer.model import Model
from fondaco.transformer.registry import Registry


class Offering(NamedTuple):
    table: Table
    model: Model
    # None is every column.
    paths: list[Keys] | None
    descriptions: dict[str, str]

    @property
    def columns(self) -> list[ListedColumn]:
        sight = Sight((), self.paths)
        return [
            ListedColumn(
                table=self.table.name + typed.suffix,
                name=field.name,
                type=field.type,
                description=field.description or self.descriptions.get(field.name, ""),
            )
            for typed in self.model.tables
            for field in typed.fields
            if sight.shows(field)
        ]


def offering(db: Connection, registry: Registry, product: Entry, spec: TableAsset) -> Offering | None:
    """None while the product's owner has no table of that name. A stream's fields are those typed so far."""
    for table in catalog.where(db, tables.c.name == spec.table, tables.c.owner_id == product.owner_id, catalog.LIVE):
        if table.kind == "stream":
            model, descriptions = registry.state_in(db, table.id).model, {}
        else:
            columns = heads.head_of(db, table).definition.columns
            model, descriptions = model_of(columns), {column.key: column.description for column in columns}
        paths = [path for column in spec.columns or () for path in paths_of(model, column)]
        return Offering(table, model, paths or None, descriptions)
    return None
