"""A stream's whole definition, whose parts belong to several packages, changed in one transaction."""

from pydantic import Field

from fondaco.access import masks, rights
from fondaco.access.models import Mask, MaskChange
from fondaco.core.errors import AccessDenied, NotFound
from fondaco.core.store import Store, Transaction
from fondaco.engine.json_masking import descend
from fondaco.governed.sight import rules_of
from fondaco.identity.models import Caller
from fondaco.streams.models import Stream, StreamChange
from fondaco.streams.service import Streams
from fondaco.tables import catalog
from fondaco.tables.models import Table
from fondaco.tables.names import TableName
from fondaco.tables.paths import keys_of, parse_path
from fondaco.transformer.models import CacheStatus
from fondaco.transformer.options import Deduplication, Latest, Modelling, Override
from fondaco.transformer.service import FULL_NOTICE, Transformer


class StreamDefinition(StreamChange, Modelling, frozen=True):
    """What is omitted stays as it is; null clears."""

    masks: list[Mask] | None = Field(default=None, max_length=1000, description="The whole list.")


class DefinedStream(Stream, frozen=True):
    overrides: list[Override]
    dedup: Deduplication | None
    latest: Latest | None
    cache: CacheStatus | None = Field(description="For its owners.")
    masks: list[Mask] | None = Field(description="For those who manage it.")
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
            if "masks" in definition.model_fields_set or definition.overrides:
                # Also before a rename, so that a mask on a column's name is tied to its path by then.
                wanted = definition.masks if "masks" in definition.model_fields_set else masks.describe(tx.db, table)
                masks.put(tx, caller, table, wanted or [], self._transformer.registry.state(table.id).model.paths_named)
            _refuse_probing(tx, caller, table, definition)
            touches_typing = definition.model_fields_set & {"json_schema", *Modelling.model_fields}
            if touches_typing and (changed := self._transformer.registry.configure(tx, table, definition)):
                catalog.record(tx, caller, "stream.remodelled", table, options=changed)
            return table

    def change_masks(self, caller: Caller, name: str, change: MaskChange) -> list[Mask]:
        """Set and lift some, in one transaction with reading the others, so that no colleague's mask is lost."""
        with self._store.transaction() as tx:
            table = rights.require(tx.db, caller, TableName.parse(name, caller.tenant), "own")
            present = masks.describe(tx.db, table)
            if absent := [path for path in change.lift if path not in [mask.path for mask in present]]:
                raise NotFound(f"The stream has no mask on {str(absent[0])[:300]!r}.")
            going = [*change.lift, *(mask.path for mask in change.set)]
            self.put(caller, name, StreamDefinition(masks=[m for m in present if m.path not in going] + change.set), tx)
            return masks.describe(tx.db, table)

    def masks(self, caller: Caller, name: str) -> list[Mask]:
        with self._store.read() as db:
            return masks.describe(db, rights.require(db, caller, TableName.parse(name, caller.tenant), "manage"))

    def describe(self, caller: Caller, name: str) -> DefinedStream:
        stream, table = self._streams.describe(caller, name), rights.lookup(self._store, caller, name, None)
        state, is_owner = self._transformer.registry.load(table.id)[0], "own" in stream.rights
        with self._store.read() as db:
            described = masks.describe(db, table) if "manage" in stream.rights else None
        return DefinedStream(
            masks=described,
            **dict(stream),
            overrides=state.options.overrides or [],
            dedup=state.options.dedup,
            latest=state.options.latest,
            cache=self._transformer.cache_status(table) if is_owner else None,
            notice=FULL_NOTICE if state.model.is_full else None,
        )


def _refuse_probing(tx: Transaction, caller: Caller, table: Table, definition: Modelling) -> None:
    """Keys and types work on clear values, so an owner could use them to test guesses at a sealed one."""
    if not (sealed := masks.beyond_control(tx.db, caller, table.name, table.owner_id)):
        return
    written = [each.path for each in definition.overrides or () if each.type]
    dedup, latest = definition.dedup, definition.latest
    written += [] if dedup is None else [[]] if dedup.by == "content" else dedup.by
    if latest:
        written += (
            [[]]
            if latest.debezium
            else filter(None, [*latest.key, latest.version, latest.deleted.path if latest.deleted else None])
        )
    rules = rules_of([(mask.paths, mask.rule) for mask in sealed], None)
    if any(descend(rules, keys_of(parse_path(path))) for path in written):
        raise AccessDenied("A field under a sealed mask cannot be given a type or be used as a key.")
