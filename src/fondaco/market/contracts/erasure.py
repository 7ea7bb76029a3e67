"""A stream's columns are named after its events' keys, and a key may name a person."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from sqlalchemy import delete, func, select, update

from fondaco.core.store import Store, Transaction, platform_in
from fondaco.market import lookup
from fondaco.market.columns import offering
from fondaco.market.contracts import keeping
from fondaco.market.contracts.clauses import Reading
from fondaco.market.contracts.promises import loaded
from fondaco.market.contracts.revisions import Kept, following
from fondaco.market.contracts.schema import contract_versions, contracts, former_promises
from fondaco.market.schema import products
from fondaco.privacy.erasure.models import Gap
from fondaco.privacy.erasure.texts import Definitions
from fondaco.privacy.erasure.work import Waiting, Work
from fondaco.streams.datasets import raw_of
from fondaco.tables.models import Table
from fondaco.tables.paths import Path
from fondaco.transformer.filler import Filler
from fondaco.transformer.model import Model, TypedTable
from fondaco.transformer.registry import Registry

_Stays = Callable[[Path], bool]


class ContractedKeys:
    """Such a column leaves its contract whoever relies on it, and the contract's earlier versions go."""

    name = "contracts"

    def __init__(self, store: Store, registry: Registry, filler: Filler) -> None:
        self._store = store
        self._registry = registry
        self._filler = filler

    def clear(self, work: Work) -> None:
        def stays(path: Path) -> bool:
            return not any(step and work.terms.are_in(step) for step in path)

        for table in (each.table for each in work.targets if raw_of(each.table.id) in work.progress.changed):
            # The promise had kept the column in the stream's registry, from where it could be drawn again.
            if self._release(table, stays) is not None:
                self._filler.forget(table, work.terms.are_in)
                if self._release(table, stays):
                    raise Waiting("a contract to be drawn again")

    def left(self, work: Work) -> Iterable[Gap]:
        written = select(products.c.name, contract_versions.c.document).join(contract_versions)
        own = written.where(products.c.owner_id.in_(work.caller.acts_as))
        found = Definitions("a contract of", self._store.database, lambda _work: own).left(work)
        return {each.place: each for each in found}.values()

    def _release(self, table: Table, stays: _Stays) -> bool | None:
        """Whether any promise went. None if the stream has none."""
        with self._store.transaction() as tx:
            former = tx.db.execute(select(former_promises).filter_by(table_name=table.name)).all()
            present = [Kept(*row) for row in tx.db.execute(select(contracts).filter_by(table_name=table.name))]
            rows: list[Any] = [*former, *present]
            naming = [row for row in rows if not all(stays(each.path) for each in loaded(row.promises))]
            for row in naming:
                (product,) = lookup.where(tx.db, products.c.id == row.product_id)
                if isinstance(row, Kept):
                    self._redraw(tx, product, row, stays)
                else:
                    kept = [each for each in loaded(row.promises) if stays(each.path)]
                    tx.db.execute(update(former_promises).filter_by(id=row.id).values(promises=kept))
                _forget_history(tx, product, row.asset if isinstance(row, Kept) else None)
                lookup.record(tx, platform_in(product.tenant_id), "product.contract_changed", product)
            return bool(naming) if former or present else None

    def _redraw(self, tx: Transaction, product: lookup.Entry, kept: Kept, stays: _Stays) -> None:
        offered = offering(tx.db, self._registry, product, keeping.table_assets(tx.db, product)[kept.asset])
        if offered is None:
            keeping.remove(tx, kept)
            return
        reading = Reading(kept.document, kept.asset, offered)
        gone = [each for each in reading.clauses if each.field and not stays(each.field.path)]
        model = self._registry.state_in(tx.db, offered.table.id).settled_model
        typed = (
            TypedTable(each.suffix, each.path, tuple(one for one in each.fields if stays(one.path)))
            for each in model.tables
            if stays(each.path)
        )
        offered = offered._replace(model=Model(tuple(typed)))
        revision = following(tx.db, product, kept.asset, offered, replace(kept, document=reading.without(gone)))
        promises = [each for each in revision.promises if stays(each.path)]
        keeping.save(tx, platform_in(product.tenant_id), product, replace(revision, before=kept, promises=promises))
        results = [each | {"note": ""} for each in kept.results if not any(one.label in each["name"] for one in gone)]
        tx.db.execute(update(contracts).filter_by(**kept.place).values(results=results))


def _forget_history(tx: Transaction, product: lookup.Entry, only: str | None) -> None:
    own = select(contract_versions.c.asset, func.max(contract_versions.c.position)).filter_by(product_id=product.id)
    own = own.filter_by(asset=only) if only else own
    for asset, latest in tx.db.execute(own.group_by(contract_versions.c.asset)).all():
        place = {"product_id": product.id, "asset": asset}
        tx.db.execute(delete(contract_versions).filter_by(**place).where(contract_versions.c.position < latest))
        tx.db.execute(update(contract_versions).filter_by(**place).values(changes=["follows an erasure"]))
