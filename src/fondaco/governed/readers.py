"""Answers an owner's question: who can see this column, and why."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec
from sqlalchemy import Connection, select

from fondaco.access import masks, rights
from fondaco.access.models import Reader
from fondaco.access.patterns import rules_of
from fondaco.access.schema import grants
from fondaco.access.terms import Terms
from fondaco.core.errors import NotFound
from fondaco.core.store import Store
from fondaco.core.window import WHOLE, Window
from fondaco.governed import allowances
from fondaco.governed.ancestry import Ancestry, Eyes
from fondaco.governed.masking import model_for, named_fields
from fondaco.governed.policy import limit_of
from fondaco.governed.sight import PAYLOAD, Sight
from fondaco.identity import principals
from fondaco.identity.models import Caller, Principal
from fondaco.identity.sso.claims import claims_of
from fondaco.tables import heads
from fondaco.tables.definition import Ancestor, Definition
from fondaco.tables.models import Table
from fondaco.tables.paths import Keys, keys_of, parse_path
from fondaco.transformer.model import Field, Model
from fondaco.transformer.service import Transformer


class Readers:
    def __init__(self, store: Store, transformer: Transformer) -> None:
        self._store = store
        self._transformer = transformer

    def of(self, caller: Caller, name: str, column: str | None, window: Window = WHOLE) -> list[Reader]:
        """One entry for each person and each way in; without a column, for the stream as a whole."""
        table = rights.lookup(self._store, caller, name, "manage", any_kind=True)
        model = model_for(self._store, self._transformer, table)
        field = _field(model, column) if column else PAYLOAD
        with self._store.read() as db:
            return list(window.cut(_seeing(field, _ways_in(db, caller, table, model))))

    def columns(self, caller: Caller, name: str) -> list[str]:
        """Those that `of` can be asked about."""
        table = rights.lookup(self._store, caller, name, "manage", any_kind=True)
        return [column for column, _ in named_fields(model_for(self._store, self._transformer, table))]

    def by_path(self, manager: Caller, table: Table, paths: Sequence[Keys]) -> list[list[Reader]]:
        model = model_for(self._store, self._transformer, table)
        fields = {keys_of(field.path): field for typed in model.tables for field in typed.fields}
        with self._store.read() as db:
            ways = list(_ways_in(db, manager, table, model))
        return [list(_seeing(fields.get(each) or Field("", each, "JSON", ""), ways)) for each in paths]


def _seeing(field: Field, ways: Iterable[tuple[Reader, Sight]]) -> Iterator[Reader]:
    for entry, sight in ways:
        if sight.shows(field):
            yield entry.model_copy(update={"sees": sight.method(field) or "clear"})


def _ways_in(db: Connection, caller: Caller, table: Table, model: Model) -> Iterator[tuple[Reader, Sight]]:
    on_table = grants.c.table_name.in_([table.name, rights.schema_of(table.name)])
    reading = select(grants).where(on_table, grants.c.owner_id == table.owner_id, grants.c.privilege == "select")
    stored = masks.masks_of(db, table)
    columns = () if table.kind == "stream" else heads.head_of(db, table).definition.columns
    ancestry = Ancestry.of(db, table, Definition(columns))
    rows = db.execute(reading.where(rights.is_in_force(caller.at)).order_by(grants.c.created_at, grants.c.id)).all()
    for row in (None, *rows):
        terms = msgspec.json.decode(row.terms, type=Terms) if row else Terms()
        held = allowances.in_force([limit_of(db, terms, stored, caller)], model)
        holder = principals.by_id(db, row.grantee_id if row else table.owner_id)
        if not (holder and held):
            continue
        because = f"{row.created_by} granted {row.table_name} to {holder.name}" if row else f"{holder.name} owns it"
        for who, reader, link in _behind(db, holder, caller):
            applying = masks.applying_to(stored, reader)
            inherited = ancestry.inherited_by(Ancestor.of(table), columns, Eyes((reader,)))
            sight = Sight(rules_of([(each.paths, each.rule) for each in applying]) + inherited, held[0].paths)
            entry = Reader(
                principal=who,
                sees="clear",
                why=f"{because}{link}",
                grant_id=row.id if row else None,
                columns=terms.written_columns,
                row_filter=terms.filter.sql if terms.filter else None,
                expires_at=row.expires_at if row else None,
            )
            yield entry, sight


def _behind(db: Connection, holder: Principal, asker: Caller) -> Iterator[tuple[str, Caller, str]]:
    """Everyone who can act as `holder`: their name, whose masks they have, and the link."""
    names = principals.names_of(db, principals.people_of(db, [holder.id]))
    for member_id in sorted(names, key=names.__getitem__):
        member = principals.by_id(db, member_id)
        assert member is not None
        reader = principals.imagined(db, member, asker.at)
        yield member.name, reader, "" if member.id == holder.id else ", of which they are a member"
        for name in principals.names_of(db, principals.people_of(db, filter(None, [member.manager_id]))).values():
            yield name, reader, f"; they manage {member.name} and can make its tokens"
    for claim in claims_of(db, holder.id):
        yield f"anyone with {claim}", principals.imagined(db, holder, asker.at), ", to which that claim is mapped"


def _field(model: Model, column: str) -> Field:
    """By its path, or by its name in the events table or as `items.sku`."""
    fields = [field for table in model.tables for field in table.fields]
    paths = model.paths_named(column) or {keys_of(parse_path(column))}
    if found := next((field for field in fields if keys_of(field.path) in paths), None):
        return found
    if column == PAYLOAD.name:
        return PAYLOAD
    (keys,) = paths
    if any(
        keys[: len(keys_of(field.path))] == keys_of(field.path) or keys_of(field.path)[: len(keys)] == keys
        for field in fields
    ):
        return Field(column, keys, "JSON", "")
    raise NotFound(f"The table has no column or path {column[:300]!r}.")
