"""What a reader is offered. It follows from their grants alone, whether a share, an agreement or a person made them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from fondaco.access import rights
from fondaco.access.terms import Terms
from fondaco.core.scope import Scope
from fondaco.core.store import Store
from fondaco.governed import stream_tables
from fondaco.governed.plain_tables import field_of
from fondaco.governed.sight import Sight
from fondaco.identity.models import Caller
from fondaco.sharing.models import ReceivedTable, ShareNotFound
from fondaco.tables import catalog, heads
from fondaco.tables.models import Table, TableNotFound
from fondaco.tables.names import TableName
from fondaco.transformer.service import Transformer


class Offer(NamedTuple):
    share: str
    name: TableName
    description: str
    # None is all that the reader may see.
    columns: tuple[str, ...] | None

    @property
    def address(self) -> str:
        return f"{self.share}.{self.name.schema}.{self.name.table}"


class _Held(NamedTuple):
    share: str
    table: Table
    sight: Sight


class Catalogue:
    """The share `acme.sales` is called `acme-sales` here, since a dot parts an address. `acme` has all else of acme."""

    def __init__(self, store: Store, transformer: Transformer) -> None:
        self._store = store
        self._transformer = transformer

    def shares(self, caller: Caller) -> list[str]:
        return sorted({each.share for each in self._held(caller)})

    def received(self, caller: Caller) -> list[ReceivedTable]:
        held = [each for each in self._held(caller) if each.table.owner_id not in caller.acts_as]
        return [ReceivedTable(table=str(each.name), address=each.address) for each in self._offers(held)]

    def tables(self, caller: Caller, share: str) -> list[Offer]:
        if not (held := [each for each in self._held(caller) if each.share == share.lower()]):
            raise ShareNotFound(f"You hold no share {share[:200]!r}.")
        return self._offers(held)

    def table(self, caller: Caller, share: str, schema: str, table: str) -> Offer:
        name = TableName.of((share.partition("-")[0], schema, table), caller.tenant)
        with self._store.snapshot() as db:
            found = catalog.find(db, name)
            held = [each for each in _ways(db, caller, found) if each.share == share.lower()] if found else []
        if offer := next((each for each in self._offers(held) if each.name == name), None):
            return offer
        raise TableNotFound(name)

    def _held(self, caller: Caller) -> list[_Held]:
        with self._store.snapshot() as db:
            found = catalog.where(db, rights.held_by(caller, "select"))
            return [each for table in found for each in _ways(db, caller, table)]

    def _offers(self, held: Sequence[_Held]) -> list[Offer]:
        states = self._transformer.states([each.table for each in held if each.table.kind == "stream"], Scope())
        with self._store.read() as db:
            limited = [each.table.id for each in held if each.sight.paths is not None]
            found = heads.heads_of(db, [each for each in limited if each not in states])
        offers = []
        for share, table, sight in held:
            columns: dict[str, list[str] | None] = {stream_tables.RAW if table.id in states else "": None}
            if state := states.get(table.id):
                for suffix, each in stream_tables.offered(state.model, state.options).items():
                    if sight.shows_table(each.table):
                        shown = [name for name, field in each.fields.items() if sight.shows(field)]
                        columns[suffix] = [column.name for column in each.system_columns] + shown
            elif head := found.get(table.id):
                columns[""] = [each.name for each in head.definition.columns if sight.shows(field_of(each))]
            for suffix, names in columns.items():
                name = TableName(*(table.name + suffix).split("."))
                if names != []:
                    chosen = None if names is None or sight.paths is None else tuple(names)
                    offers.append(Offer(share, name, table.description, chosen))
        return sorted(offers, key=lambda each: each.address)


def _ways(db: Connection, caller: Caller, table: Table) -> Iterator[_Held]:
    by_share: dict[str, list[Terms]] = {}
    for each in () if table.is_temporary else rights.holdings_on(db, caller, table.name, table.owner_id):
        if each.right == "select":
            share = each.terms.share.replace(".", "-") if each.terms.share else table.name.partition(".")[0]
            by_share.setdefault(share, []).append(each.terms)
    for share, held in by_share.items():
        is_whole = any(each.paths is None for each in held)
        yield _Held(share, table, Sight(paths=None if is_whole else [p for each in held for p in each.paths or ()]))
