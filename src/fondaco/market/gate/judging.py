"""Compares what other tenants could read before a change with what they could after it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime

from sqlalchemy import Connection, select

from fondaco.access import rights
from fondaco.core.store import Actor
from fondaco.governed.stream_tables import LATEST
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.market.contracts.promises import Promise, promises_on
from fondaco.market.gate import declarations, faults, marks, views
from fondaco.market.gate.consumers import Consumer, consumers_of, held_on
from fondaco.market.gate.faults import Fault
from fondaco.market.gate.models import Break
from fondaco.market.gate.schema import successions
from fondaco.market.gate.surfaces import Surface, Surfaces
from fondaco.market.gate.views import Binder
from fondaco.streams.service import schema_text
from fondaco.tables.models import Table
from fondaco.tables.paths import keys_of
from fondaco.transformer.registry import Registry

Harm = tuple[str, list[Consumer]]


class Judging:
    def __init__(
        self,
        states: tuple[Connection, Connection],
        registry: Registry,
        binder: Binder,
        now: datetime,
        revoked: Collection[str] = (),
        stand_ins: Mapping[str, str] = {},
    ) -> None:
        """`states` are the control store before and after. `revoked` has the names on which a grant has ended."""
        self._now, self._revoked = now, revoked
        self.before = Surfaces(states[0], registry, binder, self._lent_and_not_revoked)
        self.after = Surfaces(states[1], registry, binder, self._lends, self.before, stand_ins)

    def breaks(self, changed: Collection[str], actor: Actor | None) -> list[Break]:
        past = select(successions.c.table_name, successions.c.owner_id).where(successions.c.sunset_at <= self._now)
        free = {
            name
            for name, owner in self.before.db.execute(past)
            if (t := self.before.table(name)) and t.owner_id == owner
        }
        found: dict[str, Break] = {}
        for name, beneath in sorted(views.resting_on(self.after.db, set(changed) - free).items()):
            if name in free or (table := self.before.table(name)) is None:
                continue
            for reason, harmed in self._harms(table, beneath):
                if harmed:
                    one = self._told(actor, table, reason, harmed)
                    found[f"{one.table} {one.reason}"] = one
        return list(found.values())

    def _harms(self, table: Table, beneath: Collection[str]) -> Iterator[Harm]:
        heir = self.after.table(table.name)
        # Whoever's grant ends with this change is no consumer any more.
        held = held_on(self.after.db, table.name, {table.owner_id, (heir or table).owner_id}, self._now)
        if not (consumers := consumers_of(self.after.db, table.name, held, self._now)):
            return
        promises = promises_on(self.before.db, table.name, table.owner_id)
        relying = [
            each
            for each in consumers
            if each.read or (each.is_grantee and (promises or any(one.terms.agreement for one in each.held)))
        ]
        if not relying or (old := self.before.of(table)) is None:
            return
        if heir is None or (new := self.after.of(heir)) is None:
            yield (
                "the view would no longer fit its tables" if heir else f"the whole {table.kind} would be gone",
                relying,
            )
            return
        cut_off = [each for each in relying if all(one.owner_id != heir.owner_id for one in each.held)]
        yield "the grants would not cover it under its new owner", cut_off
        yield from _unfit_filters(old, new, relying)
        for fault in (*faults.between(old, new, promises), *self._in_streams(table, beneath, promises)):
            yield fault.reason, [each for each in relying if _suffers(each, fault)]

    def _in_streams(self, table: Table, beneath: Collection[str], promises: Sequence[Promise]) -> Iterator[Fault]:
        """What events mean can change while their columns stay."""
        for name in sorted(beneath):
            old, new = self.before.table(name), self.after.table(name)
            if not (old and new and old.kind == new.kind == "stream"):
                continue
            schemas = schema_text(self.before.db, old), schema_text(self.after.db, new)
            if old == table:
                yield from declarations.between(name, *schemas, promises)
                was, now = self.before.state(old).options.latest, self.after.state(new).options.latest
                if was and now and was.key != now.key:
                    yield Fault(f"the table {LATEST} would have another key", frozenset([marks.table(LATEST)]), False)
                continue
            columns = (self.before.definition(table).column(str(each.path[0])) for each in promises)
            sources = {o.keys for each in columns if each for o in each.origins if o.table.name == name and o.keys}
            for fault in declarations.between(name, *schemas, ()):
                is_promised = any(keys[: len(fault.keys)] == fault.keys for keys in sources)
                yield Fault(f"through {name}, {fault.reason}", fault.marks, is_promised)

    def _told(self, actor: Actor | None, table: Table, reason: str, harmed: Sequence[Consumer]) -> Break:
        if isinstance(actor, Caller) and "manage" in rights.rights_on(self.before.db, actor, table):
            return Break(table=table.name, reason=reason, consumers=[each.name for each in harmed])
        reason = f"It breaks the consumers of something hidden in tenant {table.name.partition('.')[0]}."
        return Break(table=None, reason=reason, consumers=[])

    def _lends(self, db: Connection, view: Table, table: Table) -> bool:
        owner = principals.by_id(db, view.owner_id)
        return owner is not None and "select" in rights.rights_on(db, principals.imagined(db, owner, self._now), table)

    def _lent_and_not_revoked(self, db: Connection, view: Table, table: Table) -> bool:
        """A view that a revocation stops counts as one that did not work before."""
        is_revoked = table.name in self._revoked or rights.schema_of(table.name) in self._revoked
        return self._lends(self.after.db if is_revoked else db, view, table)


def _suffers(consumer: Consumer, fault: Fault) -> bool:
    relies = (fault.is_promised and consumer.is_grantee) or not fault.marks.isdisjoint(consumer.read)
    return relies and consumer.is_granted(fault.keys)


def _unfit_filters(old: Surface, new: Surface, consumers: Sequence[Consumer]) -> Iterator[Harm]:
    """A row filter whose column has changed selects nothing."""
    kept, harmed = {each.path: each.type for each in new[""].values() if not each.unfit}, dict[str, list[Consumer]]()
    lost = {
        keys_of(f.path): name
        for name, f in old[""].items()
        if f.has_values and not f.unfit and kept.get(f.path) != f.type
    }
    for consumer in consumers if lost else ():
        bound = (one.terms.filter.names.values() for one in consumer.held if one.terms.filter)
        for keys in {keys_of(each.path) for bindings in bound for each in bindings if each.path} & lost.keys():
            harmed.setdefault(f"a row filter needs the column {lost[keys]} as it is", []).append(consumer)
    yield from harmed.items()
