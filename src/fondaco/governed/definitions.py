"""A stream's whole definition, whose parts belong to several packages, changed in one transaction."""

from functools import partial

from pydantic import Field

from fondaco.access import masks, rights
from fondaco.access.models import Mask
from fondaco.access.patterns import ROW_IMAGES, rules_of
from fondaco.core.errors import AccessDenied
from fondaco.core.store import Store, Transaction
from fondaco.engine.json_masking import descend
from fondaco.identity.models import Caller
from fondaco.sources.folders import follows
from fondaco.sources.folders.models import Follow
from fondaco.sources.kafka import subscriptions
from fondaco.sources.kafka.models import Subscription
from fondaco.streams.models import Stream, StreamChange
from fondaco.streams.service import Streams, checked_schema
from fondaco.tables import catalog
from fondaco.tables.models import Table
from fondaco.tables.paths import Keys, keys_of, parse_path
from fondaco.transformer.models import CacheStatus
from fondaco.transformer.options import Deduplication, EventPath, Latest, Modelling, Override
from fondaco.transformer.registry import State
from fondaco.transformer.service import FULL_NOTICE, Transformer


class StreamDefinition(StreamChange, Modelling, frozen=True):
    """What is omitted stays as it is; null clears."""

    masks: list[Mask] | None = Field(default=None, max_length=1000, description="The whole list.")
    kafka: Subscription | None = Field(default=None, description="The topic that it takes events from.")
    follow: Follow | None = Field(default=None, description="The folder or bucket prefix that it takes files from.")


class DefinedStream(Stream, frozen=True):
    overrides: list[Override]
    dedup: Deduplication | None
    latest: Latest | None
    cluster_by: list[EventPath] | None
    cache: CacheStatus | None = Field(description="For its owners.")
    masks: list[Mask] | None = Field(description="For those who manage it.")
    kafka: Subscription | None = Field(description="For its owners.")
    follow: Follow | None = Field(description="For its owners.")
    notice: str | None


class Definitions:
    def __init__(self, store: Store, streams: Streams, transformer: Transformer) -> None:
        self._store = store
        self._streams = streams
        self._transformer = transformer

    def put(self, caller: Caller, name: str, definition: StreamDefinition, within: Transaction | None = None) -> Table:
        """Create the stream, or change it."""
        checked_schema(definition.json_schema)
        with self._store.transaction(within) as tx:
            table = self._streams.put(caller, name, definition, tx)
            if "masks" in definition.model_fields_set or definition.overrides or definition.latest:
                # Also before a rename, so that a mask on a column's name is tied to its path by then.
                wanted = definition.masks if "masks" in definition.model_fields_set else masks.describe(tx.db, table)
                state = self._transformer.registry.state(table.id, tx)
                masks.put(tx, caller, table, wanted or [], partial(paths_for, state, definition))
            _refuse_probing(tx, caller, table, definition)
            touches_typing = definition.model_fields_set & {"json_schema", *Modelling.model_fields}
            if touches_typing and (changed := self._transformer.registry.configure(tx, table, definition)):
                catalog.record(tx, caller, "stream.remodelled", table, options=changed)
            if "kafka" in definition.model_fields_set:
                subscriptions.put(tx, caller, table, definition.kafka)
            if "follow" in definition.model_fields_set:
                follows.put(tx, caller, table, definition.follow)
            return table

    def describe(self, caller: Caller, name: str) -> DefinedStream:
        stream, table = self._streams.describe(caller, name), rights.lookup(self._store, caller, name, None)
        state, is_owner = self._transformer.registry.load(table.id)[0], "own" in stream.rights
        with self._store.read() as db:
            described = masks.describe(db, table) if "manage" in stream.rights else None
            held = rights.holdings_on(db, caller, table.name, table.owner_id)
            kafka = subscriptions.subscription_of(db, table) if is_owner else None
            follow = follows.follow_of(db, table) if is_owner else None
        options = state.options
        if all(each.terms.paths is not None for each in held):
            # They name columns that this reader has no grant on.
            stream, options = stream.model_copy(update={"json_schema": None}), Modelling()
        return DefinedStream(
            masks=described,
            kafka=kafka,
            follow=follow,
            **dict(stream),
            overrides=options.overrides or [],
            dedup=options.dedup,
            latest=options.latest,
            cluster_by=options.cluster_by,
            cache=self._transformer.cache_status(table) if is_owner else None,
            notice=FULL_NOTICE if state.model.is_full else None,
        )


def paths_for(state: State, change: Modelling, written: str | list[str | None]) -> set[Keys]:
    """A mask's path as written, and that of any column which has this name in one of the stream's tables."""
    paths = {keys_of(parse_path(written))}
    if any(options.latest and options.latest.debezium for options in (state.options, change)):
        paths |= {(*image, *path) for image in ROW_IMAGES for path in paths}
    if isinstance(written, str):
        overrides = [*(state.options.overrides or ()), *(change.overrides or ())]
        paths |= {keys_of(parse_path(each.path)) for each in overrides if each.name == written.lower()}
        paths |= state.model.paths_named(written)
    return paths


def _refuse_probing(tx: Transaction, caller: Caller, table: Table, definition: Modelling) -> None:
    """Keys and types work on clear values, so an owner could use them to test guesses at a sealed one."""
    is_probing = definition.overrides or definition.dedup or definition.latest
    if not is_probing or not (sealed := masks.beyond_control(tx.db, caller, table.name, table.owner_id)):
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
    rules = rules_of([(mask.paths, mask.rule) for mask in sealed])
    if any(descend(rules, keys_of(parse_path(path))) for path in written):
        raise AccessDenied("A field under a sealed mask cannot be given a type or be used as a key.")
