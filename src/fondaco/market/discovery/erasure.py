"""A stream's columns are named after its events' keys, and a key may name a person."""

from collections.abc import Iterable

from fondaco.market.discovery.index import Index
from fondaco.privacy.erasure.models import Gap
from fondaco.privacy.erasure.work import Work


class IndexedKeys:
    name = "search index"

    def __init__(self, index: Index) -> None:
        self._index = index

    def clear(self, work: Work) -> None:
        if work.progress.changed:
            self._index.discard()

    def left(self, work: Work) -> Iterable[Gap]:
        return ()
