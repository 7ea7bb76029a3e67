"""A new major version is another table, served beside the old one until a sunset."""

import threading
from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, insert, select, tuple_, update

from fondaco.access import masks, rights
from fondaco.core.errors import Conflict, InvalidRequest
from fondaco.core.notifications.posting import notify
from fondaco.core.scope import Scope
from fondaco.core.store import Actor, Transaction, platform_in
from fondaco.governed.plain_tables import model_of
from fondaco.governed.workspace import full_name
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.market import lookup, versions
from fondaco.market.assets.tables import TableAsset
from fondaco.market.gate import shares
from fondaco.market.gate.carrying import Carrying
from fondaco.market.gate.consumers import held_on
from fondaco.market.gate.models import Succession, SuccessionRequest
from fondaco.market.gate.schema import successions
from fondaco.market.lookup import Entry
from fondaco.market.models import ServiceLevels
from fondaco.market.schema import assets, products
from fondaco.market.tools import Tools
from fondaco.tables import catalog, heads
from fondaco.tables.models import Table
from fondaco.tables.schema import tables
from fondaco.transformer.model import Model


class Successions:
    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._store = tools.store
        self._grants = tools.machinery.grants

    def put(
        self, caller: Caller, name: str, request: SuccessionRequest, within: Transaction | None = None
    ) -> Succession:
        """Asked again for the same successor, it can put the sunset off."""
        if within is None:
            self._catch_up(caller, name, request.successor)
        with self._store.transaction(within) as tx:
            old, new = (_owned(tx.db, caller, each) for each in (name, request.successor))
            place = {"table_name": old.name, "owner_id": old.owner_id}
            this = select(successions).filter_by(**place)
            if (row := tx.db.execute(this).first()) is None:
                self._supersede(tx, caller, old, new, request)
            elif row.successor != new.name:
                if catalog.where(tx.db, tables.c.name == row.successor, catalog.LIVE):
                    raise Conflict(f"{old.name!r} is superseded by {row.successor!r} already.")
                tx.db.execute(delete(successions).filter_by(**place))
                self._supersede(tx, caller, old, new, request)
            elif (sunset := request.sunset_at or row.sunset_at) != row.sunset_at:
                if row.sunset_at <= tx.now or sunset < row.sunset_at:
                    raise InvalidRequest("A sunset can only be put off, and only until it has come.")
                tx.db.execute(update(successions).filter_by(**place).values(sunset_at=sunset))
                _announce(tx, caller, old, new.name, sunset)
            row = tx.db.execute(this).one()
            return Succession.of(row, table=row.table_name)

    def list(self, caller: Caller) -> Sequence[Succession]:
        """Those of which the caller has a right on the old table or the new."""
        held = select(tables.c.name, tables.c.owner_id).where(rights.held_by(caller))
        old, new = (tuple_(successions.c[each], successions.c.owner_id) for each in ("table_name", "successor"))
        with self._store.read() as db:
            rows = db.execute(select(successions).where(old.in_(held) | new.in_(held)).order_by("table_name"))
            return [Succession.of(row, table=row.table_name) for row in rows]

    def end_due(self, _stopping: threading.Event | None = None) -> None:
        is_due = ~successions.c.has_ended & (successions.c.sunset_at <= self._store.clock.now())
        with self._store.read() as db:
            if not db.execute(select(successions).where(is_due)).first():
                return
        with self._store.transaction() as tx:
            for row in tx.db.execute(
                update(successions).where(is_due).values(has_ended=True).returning(successions)
            ).all():
                actor, name = platform_in(row.tenant_id), row.table_name
                told = {row.owner_id, *(each.grantee_id for each in held_on(tx.db, name, [row.owner_id], tx.now))}
                self._grants.end_reading(tx, actor, name, row.owner_id)
                shares.remove(tx, actor, name, row.owner_id)
                tx.record(actor, "table.sunset", name, owner_id=row.owner_id, successor=row.successor)
                text = f"{name} has reached its sunset. Read {row.successor} instead."
                notify(tx, principals.people_of(tx.db, told), "table.sunset", name, text, successor=row.successor)

    def _supersede(self, tx: Transaction, caller: Caller, old: Table, new: Table, request: SuccessionRequest) -> None:
        if old.owner_id != new.owner_id or old == new or old.is_temporary or new.is_temporary:
            raise InvalidRequest("The successor must be another lasting table of the same owner.")
        if tx.db.execute(select(successions).filter_by(table_name=new.name, owner_id=new.owner_id)).first():
            raise Conflict(f"{new.name!r} is superseded itself.")
        holding = products.c.id.in_(select(assets.c.product_id).filter_by(table_name=old.name))
        listed = lookup.where(tx.db, holding, products.c.owner_id == old.owner_id)
        notices = [
            each.listed.service_levels.notice_days for each in listed if each.state in ("published", "deprecated")
        ]
        sunset = request.sunset_at or tx.now + timedelta(days=max(notices, default=ServiceLevels().notice_days))
        # A client that asks for just the notice has counted from a moment ago.
        if sunset + timedelta(minutes=1) < (earliest := tx.now + timedelta(days=max(notices, default=0))):
            raise InvalidRequest(f"Its sunset cannot be before {earliest:%Y-%m-%d %H:%M} UTC.")
        carrying = Carrying(self._model(tx.db, old), self._model(tx.db, new), request.renamed)
        values = {"table_name": old.name, "owner_id": old.owner_id, "tenant_id": old.tenant_id, "successor": new.name}
        times = {"announced_at": tx.now, "sunset_at": sunset, "has_ended": False}
        tx.db.execute(insert(successions).values(**values, **times, renamed=request.renamed))
        _announce(tx, caller, old, new.name, sunset)
        masks.add(tx, caller, new, [carrying.mask(each) for each in masks.own_masks(tx.db, old)])
        for product in listed:
            self._move(tx, caller, product, old, new, carrying)
        settled = shares.add_successor(tx, caller, old, new, carrying)
        covering = {each.id for each in held_on(tx.db, new.name, [new.owner_id], tx.now)}
        for held in held_on(tx.db, old.name, [old.owner_id], tx.now):
            if held.id not in covering and held.terms.share not in settled:
                self._grants.copy(tx, caller, held.id, new, carrying.terms(held.terms))

    def _move(
        self, tx: Transaction, caller: Caller, product: Entry, old: Table, new: Table, carrying: Carrying
    ) -> None:
        moved = {}
        for name, (_, spec) in lookup.live_assets(tx.db, product).items():
            if isinstance(spec, TableAsset) and spec.table == old.name:
                if spec.kind == "stream" and new.kind != "stream":
                    raise InvalidRequest(f"{product.name!r} offers it as a live stream, so a stream must succeed it.")
                changed = {"table": new.name, "columns": carrying.columns(spec.columns), "promote": True}
                moved[name] = spec.model_copy(update=changed)
        versions.save_assets(tx, caller, product, moved)
        self._tools.products.publish(
            tx, caller, product, [f"moved {name} to {new.name}" for name in moved], is_major=True
        )

    def _catch_up(self, caller: Caller, *names: str) -> None:
        """Has the newest events checked for fields."""
        with self._store.read() as db:
            found = [_owned(db, caller, name) for name in names]
        self._tools.stores.transformer.states([each for each in found if each.kind == "stream"], Scope())

    def _model(self, db: Connection, table: Table) -> Model:
        if table.kind == "stream":
            return self._tools.stores.transformer.registry.state_in(db, table.id).settled_model
        return model_of(heads.head_of(db, table).definition.columns)


def forget(tx: Transaction, names: Sequence[str]) -> None:
    """After its sunset, a name that is vacated, taken or shared anew starts afresh."""
    tx.db.execute(delete(successions).where(successions.c.table_name.in_(names), successions.c.has_ended))


def _owned(db: Connection, caller: Caller, name: str) -> Table:
    return rights.require(db, caller, full_name(caller, name), "own", any_kind=True)


def _announce(tx: Transaction, actor: Actor, old: Table, successor: str, sunset: datetime) -> None:
    details = {"successor": successor, "sunset_at": sunset.isoformat()}
    catalog.record(tx, actor, "table.superseded", old, **details)
    readers = principals.people_of(
        tx.db, {each.grantee_id for each in held_on(tx.db, old.name, [old.owner_id], tx.now)}
    )
    text = f"{old.name} has a new major version, {successor}. Move to it by {sunset:%Y-%m-%d %H:%M %Z}."
    notify(tx, readers, "table.superseded", old.name, text, **details)
