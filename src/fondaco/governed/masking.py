"""Lists, sets and lifts the masks of a table of any kind."""

from collections.abc import Sequence
from functools import partial

from fondaco.access import masks, rights
from fondaco.access.models import Mask, MaskChange
from fondaco.access.patterns import rules_of
from fondaco.core.errors import Conflict, NotFound
from fondaco.core.scope import Scope
from fondaco.core.store import Store, Transaction
from fondaco.governed.definitions import paths_for
from fondaco.governed.plain_tables import model_of
from fondaco.governed.sight import Sight
from fondaco.identity.models import Caller
from fondaco.tables import heads
from fondaco.tables.definition import Definition
from fondaco.tables.models import Table
from fondaco.tables.names import TableName
from fondaco.tables.paths import Keys, keys_of, parse_path
from fondaco.transformer.model import Field, Model
from fondaco.transformer.options import Modelling
from fondaco.transformer.service import Transformer


class Masking:
    def __init__(self, store: Store, transformer: Transformer) -> None:
        self._store = store
        self._transformer = transformer

    def change(self, caller: Caller, name: str, change: MaskChange, *, must_be_new: bool = False) -> Sequence[Mask]:
        """Set and lift some, in one transaction with reading the others, so that no colleague's mask is lost."""
        with self._store.transaction() as tx:
            table = rights.require(tx.db, caller, TableName.parse(name, caller.tenant), "own", any_kind=True)
            if must_be_new:
                _require_new(masks.describe(tx.db, table), change.set)
            self.apply(tx, caller, table, change)
        return self.list(caller, name)

    def apply(self, tx: Transaction, owner: Caller, table: Table, change: MaskChange) -> None:
        present = masks.describe(tx.db, table)
        if absent := [path for path in change.lift if path not in [mask.path for mask in present]]:
            raise NotFound(f"{table.name!r} has no mask of its own on {str(absent[0])[:300]!r}.")
        going = [*change.lift, *(mask.path for mask in change.set)]
        if table.kind == "stream":
            paths = partial(paths_for, self._transformer.registry.state(table.id, tx), Modelling())
        else:
            paths = partial(_column_paths, heads.head_of(tx.db, table).definition)
        masks.put(tx, owner, table, [mask for mask in present if mask.path not in going] + change.set, paths)

    def list(self, caller: Caller, name: str) -> Sequence[Mask]:
        """Each with the columns that it covers, so that a misspelled one stands out."""
        table = rights.lookup(self._store, caller, name, "manage", any_kind=True)
        model = model_for(self._store, self._transformer, table)
        columns = named_fields(model)
        with self._store.read() as db:
            sights = [Sight(rules_of([(mask.paths, mask.rule)])) for mask in masks.own_masks(db, table)]
            return [
                mask.model_copy(update={"columns": [column for column, field in columns if sight.masks(field)]})
                for mask, sight in zip(masks.describe(db, table), sights, strict=False)
            ]


def named_fields(model: Model) -> list[tuple[str, Field]]:
    """Those of a child table are named as `items.sku`."""
    return [(f"{each.suffix[2:]}.{field.name}".lstrip("."), field) for each in model.tables for field in each.fields]


def model_for(store: Store, transformer: Transformer, table: Table) -> Model:
    if table.kind == "stream":
        return transformer.model(table, Scope())
    with store.read() as db:
        return model_of(heads.head_of(db, table).definition.columns)


def _require_new(present: Sequence[Mask], wanted: Sequence[Mask]) -> None:
    if taken := [mask.path for mask in wanted if any(each.path == mask.path for each in present)]:
        raise Conflict(f"There is a mask on {str(taken[0])[:300]!r} already. Change that one instead.")


def _column_paths(definition: Definition, written: str | list[str | None]) -> set[Keys]:
    return set(definition.under_all_names(keys_of(parse_path(written))))
