"""A stream's whole definition, whose parts belong to several packages, changed in one transaction."""

from pydantic import Field

from fondaco.access import rights
from fondaco.core.store import Store, Transaction
from fondaco.identity.models import Caller
from fondaco.streams.models import Stream, StreamChange
from fondaco.streams.service import Streams
from fondaco.tables import catalog
from fondaco.tables.models import Table
from fondaco.transformer.models import CacheStatus
from fondaco.transformer.options import Deduplication, Latest, Modelling, Override
from fondaco.transformer.service import FULL_NOTICE, Transformer


class StreamDefinition(StreamChange, Modelling, frozen=True):
    """What is omitted stays as it is; null clears."""


class DefinedStream(Stream, frozen=True):
    overrides: list[Override]
    dedup: Deduplication | None
    latest: Latest | None
    cache: CacheStatus | None = Field(description="For its owners.")
    notice: str | None


class Definitions:
    def __init__(self, store: Store, streams: Streams, transformer: Transformer) -> None:
        self._store = store
        self._streams = streams
        self._transformer = transformer

    def put(self, caller: Caller, name: str, definition: StreamDefinition, within: Transaction | None = None) -> Table:
        """Create the stream, or change it."""
        self._streams.check(definition)
        with self._store.transaction(within) as tx:
            table = self._streams.put(caller, name, definition, tx)
            touches_typing = definition.model_fields_set & {"json_schema", *Modelling.model_fields}
            if touches_typing and (changed := self._transformer.registry.configure(tx, table, definition)):
                catalog.record(tx, caller, "stream.remodelled", table, options=changed)
            return table

    def describe(self, caller: Caller, name: str) -> DefinedStream:
        stream, table = self._streams.describe(caller, name), rights.lookup(self._store, caller, name, None)
        state, is_owner = self._transformer.registry.load(table.id)[0], "own" in stream.rights
        return DefinedStream(
            **dict(stream),
            overrides=state.options.overrides or [],
            dedup=state.options.dedup,
            latest=state.options.latest,
            cache=self._transformer.cache_status(table) if is_owner else None,
            notice=FULL_NOTICE if state.model.is_full else None,
        )
