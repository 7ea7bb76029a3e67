"""Search, as far as each caller may know."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from fondaco.core.store import Store
from fondaco.identity.models import Caller
from fondaco.market.discovery.cards import whole_tables
from fondaco.market.discovery.index import Index
from fondaco.market.discovery.models import Question, Results
from fondaco.market.discovery.reach import reach_of
from fondaco.transformer.registry import Registry

if TYPE_CHECKING:
    from fondaco.market.discovery.inquiry import Inquiry


class Search:
    def __init__(self, store: Store, registry: Registry, index: Index) -> None:
        self._store = store
        self._registry = registry
        self._index = index

    def find(self, caller: Caller, asked: Question) -> Results:
        with self.inquiry(caller) as inquiry:
            return inquiry.answer(asked)

    @contextmanager
    def inquiry(self, caller: Caller) -> Iterator["Inquiry"]:
        from fondaco.market.discovery.inquiry import Inquiry

        searcher = self._index.current()
        with self._store.snapshot() as db:
            yield Inquiry(searcher, reach_of(db, caller), partial(whole_tables, db, self._registry))
