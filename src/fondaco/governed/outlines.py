"""Finds and outlines tables of any kind for one reader, a few at a time, and without a query."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func

from fondaco.access import masks, rights
from fondaco.access.models import Right
from fondaco.access.patterns import rules_of
from fondaco.core.scope import Scope
from fondaco.core.store import Store
from fondaco.governed import stream_tables
from fondaco.governed.ancestry import Ancestry, Eyes
from fondaco.governed.listings import ListedColumn, tables_of
from fondaco.governed.plain_tables import PlainTable, field_of
from fondaco.governed.policy import Policy, policy_on
from fondaco.governed.sight import PAYLOAD, Sight
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.tables import catalog, heads
from fondaco.tables.models import Table, TableNotFound
from fondaco.tables.names import TEMPORARY, TableName
from fondaco.tables.schema import tables
from fondaco.transformer.model import Field
from fondaco.transformer.registry import State
from fondaco.transformer.service import Transformer

_MAX_WORDS = 8
# SQLite calls back into Python for a regular expression, so most names are spared that.
_IS_LASTING = ~tables.c.name.contains(TEMPORARY) | ~catalog.IS_TEMPORARY


class Outline(NamedTuple):
    name: str
    kind: str
    description: str
    owner: str
    created_at: datetime
    rights: frozenset[Right]
    # The stream that it is, or is a table of.
    stream: str | None
    # What follows that name in each of the stream's tables that the reader may read.
    suffixes: Sequence[str]


class OutlinedColumn(NamedTuple):
    column: ListedColumn
    # The method by which the reader sees it.
    mask: str | None
    # For those who manage the table: the method of its own mask, whomever that applies to.
    mask_for_others: str | None


class Outlines:
    def __init__(self, store: Store, transformer: Transformer) -> None:
        self._store = store
        self._transformer = transformer

    def search(
        self, caller: Caller, text: str, kind: str | None, right: Right | None, after: str, limit: int
    ) -> list[Outline]:
        """Those with every word in their name or description, by name."""
        wanted = [*map(_mentions, text.lower().split()[:_MAX_WORDS]), *([tables.c.kind == kind] if kind else [])]
        wanted += [tables.c.name > after, rights.held_by(caller, right), _IS_LASTING]
        with self._store.snapshot() as db:
            found = catalog.where(db, *wanted, limit=limit)
            return self._outlines(db, caller, found)

    def of(self, caller: Caller, name: str) -> Outline:
        """Also of a stream's table, such as `orders__items`."""
        table_name = TableName.parse(name, caller.tenant)
        with self._store.snapshot() as db:
            table = rights.holdings(db, caller, table_name, None, parts=True, any_kind=True)[0]
            (outline,) = self._outlines(db, caller, [table])
        if table.is_temporary:
            raise TableNotFound(table_name)
        if (suffix := str(table_name).removeprefix(table.name)) and suffix not in outline.suffixes:
            # It may have come with events that nothing has checked yet.
            self.columns(caller, name)
            outline = outline._replace(suffixes=[*outline.suffixes, suffix])
        return outline._replace(name=str(table_name))

    def is_metered(self, caller: Caller, name: str) -> bool:
        """Whether the caller reads it under an agreement, where each query may have a price."""
        with self._store.read() as db:
            return policy_on(db, caller, TableName.parse(name, caller.tenant)).agreement is not None

    def columns(self, caller: Caller, name: str) -> list[OutlinedColumn]:
        """For a stream it may take long, since they are those of every event acknowledged so far."""
        table_name = TableName.parse(name, caller.tenant)
        with self._store.snapshot() as db:
            policy = policy_on(db, caller, table_name)
            table = policy.table
            stored = masks.masks_of(db, table) if "manage" in rights.rights_on(db, caller, table) else ()
            others = Sight(rules_of([(each.paths, each.rule) for each in stored]))
            if table.kind != "stream":
                definition = heads.head_of(db, table).definition
                plain = PlainTable(policy, definition.columns, Ancestry.of(db, table, definition), Eyes((caller,)))
                return [
                    _outlined(
                        ListedColumn(each.name, shown.type, each.description, each.not_null, each.default),
                        field_of(each),
                        plain.sight,
                        others,
                    )
                    for each, shown in plain.shown()
                ]
        self._transformer.model(table, Scope())
        state, suffix = self._transformer.registry.load(table.id)[0], str(table_name).removeprefix(table.name)
        if (listed := dict(tables_of(policy, state)).get(suffix)) is None:
            raise TableNotFound(table_name)
        typed = stream_tables.offered(state.model, state.options, suffix).get(suffix)
        fields, own = typed.fields if typed else {PAYLOAD.name: PAYLOAD}, policy.sight(state.model)
        return [_outlined(each, fields.get(each.name), own, others) for each in listed]

    def _outlines(self, db: Connection, caller: Caller, found: Sequence[Table]) -> list[Outline]:
        owners = principals.names_of(db, (table.owner_id for table in found))
        states = self._transformer.registry.states([table.id for table in found if table.kind == "stream"])
        outlines = []
        for table in found:
            held, stream, suffixes = rights.rights_on(db, caller, table), None, []
            if table.kind == "stream":
                stream = table.name
                if "select" in held:
                    suffixes = _suffixes(policy_on(db, caller, TableName.parse(stream, "")), states[table.id])
            about = (table.description, owners[table.owner_id], table.created_at)
            outlines.append(Outline(table.name, table.kind, *about, held, stream, suffixes))
        return outlines


def _mentions(word: str) -> ColumnElement[bool]:
    """The name of a stream's table finds the stream."""
    found = tables.c.name.contains(word, autoescape=True)
    if "__" in word and (stem := word.partition("__")[0]):
        found |= catalog.IS_STREAM & tables.c.name.endswith(stem, autoescape=True)
    return found | func.lower(tables.c.description).contains(word, autoescape=True)


def _suffixes(policy: Policy, state: State) -> list[str]:
    sight, typed = policy.sight(state.model), stream_tables.offered(state.model, state.options)
    shown = [suffix for suffix, each in typed.items() if sight.shows_table(each.table)]
    return [*shown, stream_tables.RAW, *([stream_tables.QUARANTINE] if policy.is_open else [])]


def _outlined(column: ListedColumn, field: Field | None, own: Sight, others: Sight) -> OutlinedColumn:
    return OutlinedColumn(column, own.method(field) if field else None, others.method(field) if field else None)
