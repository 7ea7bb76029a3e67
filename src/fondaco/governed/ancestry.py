"""The masks and releases on a query's tables and on all that they were derived from, as of one moment."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from msgspec.structs import replace
from sqlalchemy import Connection

from fondaco.access import masks, releases
from fondaco.access.masks import StoredMask
from fondaco.access.patterns import rules_of
from fondaco.access.releases import Release
from fondaco.engine.json_masking import Rules, descend, folded
from fondaco.engine.models import MaskRule
from fondaco.identity.models import Caller
from fondaco.tables import catalog
from fondaco.tables.definition import Ancestor, Definition, Origin, Step, TableColumn
from fondaco.tables.models import Table
from fondaco.tables.paths import Keys
from fondaco.tables.schema import tables

# Exempt from no mask.
NOBODY = Caller("", "", "", "user", False, False, frozenset())
_REDACTED: Rules = (((), MaskRule("redact")),)


@dataclass(frozen=True)
class Eyes:
    """A mask applies if it does to any reader, unless it is lifted."""

    readers: tuple[Caller, ...]
    # Owners of views that are worked out on clear values, with only their results masked.
    lifters: tuple[Caller, ...] = ()
    # Those of them whose view has a released column. They also look beneath the masks that they could lift.
    releasers: tuple[Caller, ...] = ()

    def are_masked_by(self, mask: StoredMask, owner_id: str) -> bool:
        if not mask.sealed and any(owner_id in each.acts_as for each in self.releasers):
            return False
        return all(masks.applying_to([mask], *anyone) for anyone in (self.readers, *zip(self.lifters)))


class Ancestry:
    """Fill it while the control store is open; after that it only computes."""

    def __init__(self) -> None:
        self._now: dict[Ancestor, Ancestor] = {}
        self._live: set[Ancestor] = set()
        self._masks: dict[Ancestor, list[tuple[StoredMask, MaskRule]]] = {}
        self._releases: set[Release] = set()
        self._applying: dict[tuple[Ancestor, int, bool], tuple[Eyes, Rules]] = {}

    @classmethod
    def of(cls, db: Connection, table: Table, definition: Definition) -> Self:
        ancestry = cls()
        ancestry.add_table(db, Ancestor.of(table), masks.masks_of(db, table))
        ancestry.add_ancestors(db, Ancestor.of(table), definition)
        return ancestry

    def add_table(self, db: Connection, table: Ancestor, stored: Sequence[StoredMask]) -> None:
        self._now[table] = table
        self._live.add(table)
        self._masks[table] = [(mask, masks.keyed_rule(db, mask)) for mask in stored]

    def add_ancestors(self, db: Connection, table: Ancestor, definition: Definition) -> None:
        origins = [origin for column in definition.columns for origin in column.origins]
        between = {step.table for origin in origins for step in origin.via}
        wanted = between | {each.table for each in origins} | {each.table for each in definition.sources}
        self._load(db, wanted - self._now.keys())
        if definition.view or any(self._masks[each.table] for each in origins):
            self._releases |= releases.on_tables(db, {table.name, *(self._now[each].name for each in between)})

    def now(self, table: Ancestor) -> Ancestor:
        """Itself, under its present name and owner; or else the table that has taken its place; or as it was."""
        return self._now[table]

    def is_live(self, table: Ancestor) -> bool:
        return table in self._live

    def lives_elsewhere(self, table: Ancestor) -> bool:
        now = self._now.get(table, table)
        return (now.name, now.owner_id) != (table.name, table.owner_id)

    def masks_on(
        self, table: Ancestor, eyes: Eyes, *, only_sealed: bool = False
    ) -> list[tuple[frozenset[Keys], MaskRule]]:
        owner_id = self._now[table].owner_id
        applying = ((mask, rule) for mask, rule in self._masks[table] if eyes.are_masked_by(mask, owner_id))
        return [(mask.paths, rule) for mask, rule in applying if mask.sealed or not only_sealed]

    def rules_at(self, origin: Origin, eyes: Eyes, *, only_sealed: bool = False) -> Rules:
        """What covers the value where it came from."""
        if origin.keys is None or not self._masks[origin.table]:
            return ()
        # The eyes are kept with the rules, so that their id is not used again.
        if (key := (origin.table, id(eyes), only_sealed)) not in self._applying:
            self._applying[key] = eyes, rules_of(self.masks_on(origin.table, eyes, only_sealed=only_sealed))
        return descend(self._applying[key][1], origin.keys)

    def inherited(self, origin: Origin, eyes: Eyes) -> Rules:
        """What covers the value now. A copy has its source's masks, a count has none, and anything else is redacted."""
        if origin.how == "count" or not self.rules_at(origin, eyes):
            return ()
        rules = self.rules_at(origin, eyes, only_sealed=self.is_released(origin))
        return rules if origin.how == "copy" or not rules else _REDACTED

    def is_released(self, origin: Origin) -> bool:
        return any(self.release_for(origin, step) in self._releases for step in origin.via)

    def release_for(self, origin: Origin, step: Step) -> Release:
        table = self._now[step.table]
        return Release(table.name, table.owner_id, step.column, self._now[origin.table].owner_id, step.token)

    def inherited_by(self, table: Ancestor, columns: Iterable[TableColumn], eyes: Eyes) -> Rules:
        """As masks of the table itself would be written."""
        rules = {
            ((*folded([column.key]), *pattern), rule)
            for column in columns
            for origin in column.origins
            if self.rules_at(origin, eyes)
            for pattern, rule in self.inherited(passed_through(origin, table, column), eyes)
        }
        return tuple(rules)

    def _load(self, db: Connection, wanted: set[Ancestor]) -> None:
        if not wanted:
            return
        last = {each.id: each for each in catalog.where(db, tables.c.id.in_({each.id for each in wanted}))}
        names = {each.name for each in wanted} | {each.name for each in last.values()}
        live = {(each.name, each.owner_id): each for each in catalog.where(db, tables.c.name.in_(names), catalog.LIVE)}
        for table in wanted:
            # Under its last name is itself or its rebuild; under the name it had, whatever was swapped in.
            places = dict.fromkeys((each.name, each.owner_id) for each in (last.get(table.id) or table, table))
            heirs = [live[place] for place in places if place in live]
            heir = Ancestor.of(heirs[0]) if heirs else None
            self._now[table] = heir or table
            self._live.update([table] if heir else ())
            stored = masks.of_ancestor(db, table, heir) + [m for each in heirs[1:] for m in masks.masks_of(db, each)]
            self._masks[table] = [(mask, masks.keyed_rule(db, mask)) for mask in stored]


def passed_through(origin: Origin, table: Ancestor, column: TableColumn) -> Origin:
    return replace(origin, via=(*origin.via, Step(table, column.key, releases.token_of(origin))))
