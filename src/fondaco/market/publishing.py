"""What helps someone to publish: their tables, what consumers would get of them, and the grade to expect."""

from collections.abc import Sequence
from typing import NamedTuple

from fondaco.access import rights
from fondaco.core.errors import Conflict
from fondaco.core.scope import Scope
from fondaco.core.store import Transaction
from fondaco.governed.workspace import full_name
from fondaco.identity.models import Caller
from fondaco.market import lookup
from fondaco.market.discovery.cards import whole_tables
from fondaco.market.exposure import Masked, masked_in, outsider
from fondaco.market.models import ListedColumn, ProductRequest
from fondaco.market.schema import products
from fondaco.market.stability import grading
from fondaco.market.stability.models import Report
from fondaco.market.tools import Tools
from fondaco.tables import catalog
from fondaco.tables.models import Table, TableNotFound
from fondaco.tables.schema import tables


class Candidate(NamedTuple):
    table: Table
    columns: list[ListedColumn]
    masked: Masked


class Publishing:
    def __init__(self, tools: Tools) -> None:
        self._store = tools.store
        self._products = tools.products
        self._transformer = tools.stores.transformer

    def tables(self, caller: Caller, text: str, limit: int) -> Sequence[str]:
        """The caller's own, with this text in their names."""
        wanted = (tables.c.owner_id.in_(caller.acts_as), tables.c.name.contains(text.lower(), autoescape=True))
        with self._store.read() as db:
            return [each.name for each in catalog.where(db, *wanted, catalog.LIVE, ~catalog.IS_TEMPORARY, limit=limit)]

    def candidate(self, caller: Caller, name: str) -> Candidate:
        with self._store.read() as db:
            table = rights.require(db, caller, full_name(caller, name), "own", any_kind=True)
        if table.kind == "stream":
            self._transformer.states([table], Scope())
        with self._store.snapshot() as db:
            if (offered := whole_tables(db, self._transformer.registry, [table.name]).get(table.name)) is None:
                raise TableNotFound(name)
            return Candidate(table, offered.columns, masked_in(db, offered, outsider(caller)))

    def create(self, caller: Caller, name: str, request: ProductRequest, within: Transaction | None = None) -> str:
        """Unlike `Products.put`, it changes no product that exists. Returns the address."""
        address = lookup.address_of(caller, name)
        with self._store.transaction(within) as tx:
            if address.startswith(f"{caller.tenant}.") and lookup.where(tx.db, products.c.name == address):
                raise Conflict(f"There is a product {address!r} already. Choose another name.")
            self._products.put(caller, name, request, tx)
        return address

    def forecast(self, caller: Caller, name: str, request: ProductRequest) -> Report:
        """The grade that it would start with, before its previews are timed and its contracts checked."""
        with self._store.rehearsal() as tx:
            product = lookup.owned(tx.db, caller, self.create(caller, name, request, tx))
            return grading.report_on(tx.db, self._transformer.registry, product, tx.now)
