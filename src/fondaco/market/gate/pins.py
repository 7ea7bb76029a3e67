"""Holds a stream's contracted columns to their types."""

from sqlalchemy import Connection, select

from fondaco.core.store import Transaction
from fondaco.market.contracts.promises import promises_on
from fondaco.market.schema import assets, products
from fondaco.tables import catalog
from fondaco.tables.models import Table
from fondaco.tables.paths import Path
from fondaco.tables.schema import tables
from fondaco.transformer.column_types import DECIMAL, TIMESTAMPTZ
from fondaco.transformer.options import Modelling
from fondaco.transformer.registry import Registry
from fondaco.transformer.shape import Shape

_PINS = ("BOOLEAN", "BIGINT", "DOUBLE", "VARCHAR", "DATE", "TIMESTAMP", TIMESTAMPTZ)
_PINNED_AS = dict.fromkeys(("TINYINT", "SMALLINT", "INTEGER"), "BIGINT")
_OF_CONTRACTS = ("product.changed", "product.contract", "contract.")
_TAKES_A_NAME = ("stream.created", "table.restored", "table.renamed")


def pins_of(db: Connection, stream: Table) -> dict[Path, str]:
    """A JSON column needs none, since it holds anything."""
    pins = {each.path: _PINNED_AS.get(each.type, each.type) for each in promises_on(db, stream.name, stream.owner_id)}
    return {path: pin for path, pin in pins.items() if pin in _PINS or DECIMAL.fullmatch(pin)}


def follow_contracts(tx: Transaction, registry: Registry) -> set[str]:
    """Pins columns as the contracts say after this change. Returns the streams in which that retypes one."""
    about = {each.subject for each in tx.changes if each.action.startswith(_OF_CONTRACTS)}
    named = {each.subject for each in tx.changes if each.action in _TAKES_A_NAME}
    ended = {each.subject for each in tx.changes if each.action == "table.sunset"}
    if not (about or named or ended):
        return set()
    held = select(assets.c.table_name).join(products).where(products.c.name.in_(about) | assets.c.table_name.in_(named))
    wanted, retyped = tables.c.name.in_(held) | tables.c.name.in_(ended), set()
    for stream in catalog.where(tx.db, wanted, catalog.IS_STREAM, catalog.LIVE):
        state = registry.state_in(tx.db, stream.id)
        if (seed := registry.recipe(tx.db, stream, state.options).seed) != Shape.decode(state.row["seed"]):
            registry.configure(tx, stream, Modelling())
            fields = (field for table in state.settled_model.tables for field in table.fields if not field.unfit)
            if any((node := seed.nodes.get(f.path)) and node.pin not in ("", f.pin, f.type) for f in fields):
                retyped.add(stream.name)
    return retyped
