"""Which tables a search covers, and in which columns. In others' tables, only those that came from the caller's."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

import msgspec
from sqlalchemy import Connection, select

from fondaco.access import masks, rights
from fondaco.core.errors import AccessDenied, InvalidRequest
from fondaco.engine.models import MaskRule
from fondaco.engine.quoting import fold
from fondaco.governed.ancestry import Ancestry, Eyes
from fondaco.governed.workspace import full_name
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.privacy.erasure.judging import Layout
from fondaco.privacy.erasure.models import Gap
from fondaco.privacy.erasure.suppression import STREAM
from fondaco.privacy.erasure.values import name_words
from fondaco.tables import catalog
from fondaco.tables.definition import Ancestor, Definition, Origin, TableColumn
from fondaco.tables.models import Table, TableNotFound
from fondaco.tables.paths import Keys
from fondaco.tables.schema import definitions, tables

UNKNOWN = "a table that you may not see"
_SEALED = "A mask that you cannot lift hides its values from you. Ask an owner who sees them."


@dataclass
class Target:
    table: Table
    # What the caller is told.
    name: str
    is_own: bool
    columns: dict[str, tuple[Keys, ...]] = field(default_factory=dict)
    # Each column's origins among the tables that the search began with.
    origins: list[tuple[str, Origin, Table]] = field(default_factory=list)
    # The columns that its owner saw masked, so that they may hold no identifier.
    masked: set[str] = field(default_factory=set)
    required: set[str] = field(default_factory=set)
    hashes: set[MaskRule] = field(default_factory=set)
    # It also has rows from elsewhere in those columns, which only its owner may remove.
    is_mixed: bool = False
    layout: Layout = STREAM


def named(db: Connection, caller: Caller, names: Iterable[str]) -> list[Table]:
    """With the dropped tables of each name that can still be restored."""
    found: list[Table] = []
    for name in (full_name(caller, each) for each in names):
        own = catalog.where(db, tables.c.name == str(name), tables.c.owner_id.in_(caller.acts_as))
        if not own:
            rights.require(db, caller, name, "own", any_kind=True)
            raise TableNotFound(name)
        if all(each.kind == "view" for each in own):
            raise InvalidRequest(f"{str(name)!r} is a view, and holds no rows. Name the tables that it reads.")
        if masks.beyond_control(db, caller, str(name), own[0].owner_id):
            raise AccessDenied(f"{name}: {_SEALED}").about(name)
        found += own
    return found


class Reach:
    def __init__(self, db: Connection, caller: Caller, table_ids: Collection[str]) -> None:
        """With no ids, all that the caller owns."""
        self.gaps: list[Gap] = []
        self.targets: list[Target] = []
        self._db, self._caller = db, caller
        chosen = tables.c.id.in_(table_ids) if table_ids else tables.c.owner_id.in_(caller.acts_as)
        self._roots: dict[object, Table] = {}
        for table in catalog.where(db, chosen, tables.c.kind != "view", order_by="created_at"):
            if masks.applying_to([each for each in masks.masks_of(db, table) if each.sealed], caller):
                self.gaps.append(Gap(place=table.name, reason=_SEALED))
                continue
            # A rebuild gives a name another id.
            self._roots |= {table.id: table, (table.name, table.owner_id): table}
            if table.kind == "stream":
                columns = STREAM.columns | dict.fromkeys(("payload", "payload_bytes"), ((), (_short(table.name),)))
                self.targets.append(Target(table, table.name, True, columns))
        versions: dict[str, list[Definition]] = {}
        for row in db.execute(select(definitions).join(tables).where(tables.c.kind == "table")):
            versions.setdefault(row.table_id, []).append(msgspec.json.decode(row.body, type=Definition))
        self._with_literals = {
            (table_id, name)
            for table_id, own in versions.items()
            for column in (column for each in own for column in each.columns if column.has_literals)
            for name in (column.key, *column.former_names)
        }
        for table in catalog.where(db, tables.c.kind == "table", order_by="created_at"):
            self._add(table, versions.get(table.id, []))
        self.targets.sort(key=lambda each: not each.is_own)

    def lay_out(self, is_blanked: Callable[[Table], bool], personal: Callable[[Table, bool], dict[Keys, str]]) -> None:
        """A copy of a record that is kept is kept too, and has the same personal fields."""
        for each in self.targets:
            inherits = each.table.id not in self._roots and any(is_blanked(root) for _, _, root in each.origins)
            blanks = inherits or is_blanked(each.table)
            found = dict(personal(each.table, blanks))
            for column, origin, root in each.origins:
                start = _lower(origin.keys or ())
                for keys, kind in personal(root, blanks).items():
                    if origin.keys is not None and overlaps(start, keys):
                        found[(column, *keys[len(start) :]) if origin.how == "copy" else (column,)] = kind
            each.layout = Layout(each.columns, tuple(found.items()), blanks, each.table.kind == "stream")

    def _add(self, table: Table, versions: Sequence[Definition]) -> None:
        db, caller, is_root = self._db, self._caller, table.id in self._roots
        if not is_root and not any(self._from_roots(column) for each in versions for column in each.columns):
            return
        is_own = table.owner_id in caller.acts_as
        is_known = is_own or (not table.dropped_at and rights.rights_on(db, caller, table))
        target, hidden = Target(table, table.name if is_known else UNKNOWN, is_own), set()
        is_sealed = is_own and masks.applying_to([each for each in masks.masks_of(db, table) if each.sealed], caller)
        owner = principals.by_id(db, table.owner_id)
        assert owner is not None
        eyes = Eyes((caller if is_own else principals.imagined(db, owner, caller.at),))
        for definition in () if is_sealed else versions:
            ancestry = Ancestry.of(db, table, definition)
            for column in definition.columns:
                found = self._from_roots(column)
                target.origins += [(column.name, *each) for each in found]
                target.required |= {column.name} if column.not_null else set()
                if any(rule.method != "hash" for each, _ in found for _, rule in ancestry.rules_at(each, eyes)):
                    target.masked.add(column.name)
                paths = [path for origin, _ in found for path in _paths(column, origin)]
                if is_root:
                    paths += [
                        (*start, name) for name in (column.name, *column.former_names) for start in _starts(table)
                    ]
                if is_own and self._is_hidden(column, ancestry):
                    hidden.add(column.name)
                elif found and not is_own and self._is_mixed(table, column, found):
                    target.is_mixed = True
                    hidden.add(column.name)
                elif paths:
                    target.columns[column.name] = tuple(dict.fromkeys((*target.columns.get(column.name, ()), *paths)))
        for root in {root for _, _, root in target.origins}:
            target.hashes |= {masks.keyed_rule(db, m) for m in masks.masks_of(db, root) if m.rule.method == "hash"}
        target.columns = {name: paths for name, paths in target.columns.items() if name not in hidden}
        self.gaps += [Gap(place=f"{table.name}.{name}", reason=_SEALED) for name in sorted(hidden) if is_own]
        self.targets.append(target)

    def _root(self, ancestor: Ancestor) -> Table | None:
        return self._roots.get(ancestor.id) or self._roots.get((ancestor.name, ancestor.owner_id))

    def _from_roots(self, column: TableColumn) -> list[tuple[Origin, Table]]:
        return [(each, root) for each in column.origins if each.how != "count" and (root := self._root(each.table))]

    def _is_hidden(self, column: TableColumn, ancestry: Ancestry) -> bool:
        """Whether a search would tell the caller of values that a mask keeps from them."""
        eyes, own = Eyes((self._caller,)), self._caller.acts_as
        return any(
            ancestry.inherited(each, eyes)
            and ancestry.rules_at(each, eyes, only_sealed=ancestry.now(each.table).owner_id in own)
            for each in column.origins
        )

    def _is_mixed(self, table: Table, column: TableColumn, found: Sequence[tuple[Origin, Table]]) -> bool:
        steps = [step for origin, _ in found for step in origin.via]
        on_the_way = {table.name, *(step.table.name for step in steps)}
        places = {(step.table.id, fold(step.column)) for step in steps if not self._root(step.table)}
        return not self._with_literals.isdisjoint({(table.id, column.key), *places}) or any(
            each.how != "count" and not self._root(each.table) and each.table.name not in on_the_way
            for each in column.origins
        )


def overlaps(one: Keys, other: Keys) -> bool:
    return _lower(one[: len(other)]) == _lower(other[: len(one)])


def _paths(column: TableColumn, origin: Origin) -> list[Keys]:
    if origin.keys is None:
        return [(origin.column,)] if origin.column in STREAM.columns else []
    # A sum of ids is no id. A cast of one keeps its name.
    if origin.how == "copy" or name_words(column.name) == name_words(".".join(origin.keys)):
        return [origin.keys, (_short(origin.table.name), *origin.keys)]
    return [()]


def _starts(table: Table) -> tuple[Keys, ...]:
    """A field may be named with its table, as in `customers.id`."""
    return (), (_short(table.name),)


def _short(name: str) -> str:
    return name.rpartition(".")[2]


def _lower(keys: Keys) -> Keys:
    return tuple(key.lower() for key in keys)
