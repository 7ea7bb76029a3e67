"""Turns what a survey found into relations."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import msgspec

from fondaco.access.scanned import Unscanned
from fondaco.core.clock import Clock
from fondaco.core.errors import InvalidRequest
from fondaco.core.scope import Scope
from fondaco.engine.errors import InvalidSql
from fondaco.engine.models import Column, Part, Relation, ResolvedColumn, TableReference, ViewBody
from fondaco.engine.quoting import fold
from fondaco.governed import derivation
from fondaco.governed.ancestry import Ancestry, Eyes, passed_through
from fondaco.governed.derivation import Opened, OpenedBody
from fondaco.governed.plain_tables import PlainTable
from fondaco.governed.policy import Policy
from fondaco.governed.reading import Named, Reading
from fondaco.governed.survey import MAX_TABLES, Entry
from fondaco.governed.workspace import Viewpoint
from fondaco.streams.contents import Contents, Reader
from fondaco.streams.datasets import raw_of
from fondaco.tables.definition import Ancestor, Origin, Source, TableColumn
from fondaco.tables.heads import Head
from fondaco.tables.models import HistoryUnavailable, Table
from fondaco.tables.paths import Keys
from fondaco.tables.row_files import RowFiles
from fondaco.tables.storage import Storage
from fondaco.transformer.service import Transformer
from fondaco.transformer.views import Outdated

# Asks a worker for a view's columns, given those of its tables.
Resolve = Callable[[list[tuple[Column, ...]], str], list[ResolvedColumn]]


@dataclass(frozen=True)
class Stores:
    storage: Storage
    reader: Reader
    transformer: Transformer
    files: RowFiles
    clock: Clock


class Opening:
    def __init__(
        self,
        stores: Stores,
        ancestry: Ancestry,
        scope: Scope,
        resolve: Resolve,
        viewpoint: Viewpoint,
        waited_for: Container[str],
    ) -> None:
        """`waited_for` has the ids of the tables whose scan this query has waited for already."""
        self._waited_for = waited_for
        self._stores = stores
        self._ancestry = ancestry
        self._scope = scope
        self._resolve = resolve
        self._keep_duplicates, self._needs_files = viewpoint.keep_duplicates, viewpoint.needs_files
        # All tables of a stream show one query the same events.
        self._contents = cache(self._read_contents)
        self._views_left = 4 * MAX_TABLES

    def open(self, entries: Sequence[Entry], eyes: Eyes) -> list[Opened]:
        opened: dict[int, Opened] = {}
        streams: dict[str, dict[int, Entry]] = {}
        for at, entry in enumerate(entries):
            self._scope.check()
            assert entry.policy is not None
            if entry.head is None:
                streams.setdefault(entry.policy.table.id, {})[at] = entry
            else:
                opened[at] = (self._view if entry.lender else self._table)(entry, entry.policy, entry.head, eyes)
        for same in streams.values():
            opened |= zip(same, self._stream(list(same.values()), eyes), strict=True)
        return [
            replace(opened[at], extents=entry.extents, agreement=entry.agreement) for at, entry in enumerate(entries)
        ]

    def _stream(self, entries: Sequence[Entry], eyes: Eyes) -> list[Opened]:
        assert entries[0].policy is not None
        table = entries[0].policy.table
        policy = replace(entries[0].policy, masks=self._ancestry.masks_on(Ancestor.of(table), eyes))
        suffixes = [str(entry.name).removeprefix(table.name) for entry in entries]
        wanted = [(suffix, entry.use.columns) for suffix, entry in zip(suffixes, entries, strict=True)]
        moments = [TableReference((), each.use.reference.version, each.use.reference.timestamp) for each in entries]
        views = self._stores.transformer.views
        while True:
            try:
                readings = {at: self._reading(policy, wanted, at) for at in dict.fromkeys(moments)}
                return [
                    Opened(
                        readings[at].open(suffix, named),
                        partial(_in_stream, table, readings[at], suffix),
                        Ancestor.of(table),
                        suffix=suffix,
                    )
                    for at, (suffix, named) in zip(moments, wanted, strict=True)
                ]
            except Outdated:
                views.rebuild(table, self._scope)
                self._contents.cache_clear()

    def _reading(self, policy: Policy, wanted: Sequence[tuple[str, Named]], moment: TableReference) -> Reading:
        table, stores = policy.table, self._stores
        contents = partial(self._contents, table, moment)
        typed = stores.transformer.view_in_files if self._needs_files else stores.transformer.views.of
        view = cache(lambda: typed(table, contents(raw_of(table.id)), self._scope))
        if scanned := policy.scanned:
            raw = contents(raw_of(table.id))
            withheld = scanned.withheld(view().model.paths_with_values(), raw.last_id)
            policy = self._withholding(
                policy, withheld, scanned.is_behind_stream(withheld, raw.rows, stores.clock.now())
            )
        return Reading(policy, wanted, contents, view, stores.storage, self._scope, self._keep_duplicates)

    def _withholding(self, policy: Policy, fields: frozenset[Keys], needs_scan: bool) -> Policy:
        if needs_scan and policy.table.id not in self._waited_for:
            raise Unscanned(policy.table)
        return replace(policy, withheld=fields)

    def _table(self, entry: Entry, policy: Policy, head: Head, eyes: Eyes) -> Opened:
        table, files, reference = policy.table, self._stores.files, entry.use.reference
        if (scanned := policy.scanned) and (head.version > scanned.mark or head.files is not None):
            new = frozenset((column.key,) for column in head.definition.columns) - scanned.judged
            policy = self._withholding(policy, new, head.version > scanned.mark)
        held = head.files if head.files is not None else files.at(table.id, head.delta_version)
        if (reference.version is not None or reference.timestamp) and not all(
            files.exists(table.id, each) for each in held
        ):
            raise HistoryUnavailable("That state's files were deleted while the table kept a shorter history.")
        parts = (Part("parquet", tuple(files.location(table.id, file) for file in held)),)
        plain = PlainTable(policy, head.definition.columns, self._ancestry, eyes)
        relation = plain.relation(
            entry.use.columns,
            lambda columns: Relation(tuple(columns), parts, secure=False),
            numbered=reference.is_target,
        )
        return _opened(relation, table, head.definition.columns, head.definition.sources)

    def _view(self, entry: Entry, policy: Policy, head: Head, eyes: Eyes) -> Opened:
        """Its tables are masked for the reader, unless that would spoil a count or a released column."""
        view, lender, query = policy.table, entry.lender, head.definition.view
        assert lender and query
        inner, columns, places = self._view_columns(entry, view, head, eyes)
        origins = [passed_through(origin, Ancestor.of(view), column) for column in columns for origin in column.origins]
        is_released = any(map(self._ancestry.is_released, origins))
        clear = replace(eyes, lifters=(*eyes.lifters, lender), releasers=(*eyes.releasers, *[lender] * is_released))
        is_lifted = any(
            (origin.how == "count" or self._ancestry.is_released(origin))
            and self._ancestry.rules_at(origin, eyes) != self._ancestry.rules_at(origin, clear)
            for origin in origins
        )
        if is_lifted:
            inner, columns, places = self._view_columns(entry, view, head, clear)
        # Rows that the view leaves out are not the reader's to probe.
        lends = is_lifted or any(view.owner_id not in reader.acts_as for reader in eyes.readers)
        body = ViewBody(query.sql, [each.relation for each in inner])

        def rows(wanted: list[Column]) -> Relation:
            placed = tuple(Column(each.name, each.type, str(places[each.name])) for each in wanted)
            return Relation(placed, (), view=body, secure=False, is_discreet=lends)

        relation = PlainTable(policy, columns, self._ancestry, eyes).relation(entry.use.columns, rows)
        is_secure = relation.secure or lends or any(each.relation.secure for each in inner)
        sources = derivation.sources_of(inner, view.owner_id, view.owner_id)
        opened = _opened(msgspec.structs.replace(relation, secure=is_secure), view, columns, sources)
        return replace(opened, body=OpenedBody(query.sql, inner, places))

    def _view_columns(
        self, entry: Entry, view: Table, head: Head, eyes: Eyes
    ) -> tuple[list[Opened], list[TableColumn], dict[str, int]]:
        """Its tables, the columns that it was made with as they are now, and their places in its query's result."""
        self._views_left -= 1
        if self._views_left < 0:
            raise InvalidRequest("The query goes through too many views.")
        inner, query = self.open(entry.inner, eyes), head.definition.view
        assert query is not None
        try:
            resolved = self._resolve([each.columns for each in inner], query.sql)
            names = [*query.names, *(each.name for each in resolved[len(query.names) :])]
            by_name = {fold(name): at for at, name in enumerate(names[: len(resolved)])}
            places = {column.name: by_name[column.key] for column in head.definition.columns}
        except (InvalidSql, KeyError) as error:
            cause = f"It lacks the column {error}." if isinstance(error, KeyError) else str(error)
            is_own = all(view.owner_id in reader.acts_as for reader in eyes.readers)
            raise InvalidSql(
                f"Binder Error: the view {view.name!r} no longer fits its tables. {cause * is_own}".strip()
            ) from None
        columns = []
        for column in head.definition.columns:
            now = resolved[places[column.name]]
            origins = tuple(dict.fromkeys(derivation.origins_of(now.lineage, inner)))
            columns.append(msgspec.structs.replace(column, type=now.type, origins=origins))
        return inner, columns, places

    def _read_contents(self, table: Table, moment: TableReference, dataset: str) -> Contents:
        reader = self._stores.reader
        if self._needs_files and moment.version is None:
            flushed = reader.flushed(dataset)
            if moment.timestamp is None:
                return flushed
        if moment.version is not None:
            return reader.at_version(dataset, moment.version, table.history)
        if moment.timestamp is not None:
            return reader.at_time(dataset, moment.timestamp, table.history)
        return reader.latest(dataset)


def _opened(relation: Relation, table: Table, columns: Sequence[TableColumn], sources: Sequence[Source]) -> Opened:
    by_key = {column.key: column for column in columns}

    def origins(name: str) -> Sequence[Origin]:
        return derivation.origins_in(table, by_key[fold(name)]) if fold(name) in by_key else ()

    return Opened(relation, origins, None if table.is_temporary else Ancestor.of(table), sources)


def _in_stream(table: Table, reading: Reading, suffix: str, column: str) -> Sequence[Origin]:
    return [Origin(Ancestor.of(table), suffix, column, *reading.place_of(suffix, column))]
