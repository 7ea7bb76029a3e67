"""Who would break."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, select

from fondaco.access import rights
from fondaco.access.schema import grants
from fondaco.access.terms import Terms, beneath, covers
from fondaco.core.store import Transaction
from fondaco.identity.schema import memberships, principals
from fondaco.market.gate import marks
from fondaco.market.gate.models import Break, BreakingChange
from fondaco.market.gate.schema import shared_reads
from fondaco.tables.paths import Keys

_TERMS = msgspec.json.Decoder(Terms)


class Held(NamedTuple):
    """A grant to read."""

    id: str
    grantee_id: str
    owner_id: str
    terms: Terms


@dataclass
class Consumer:
    name: str
    held: list[Held]
    # Contracts speak to those who hold a grant themselves, and not to each member of a group.
    is_grantee: bool = False
    read: set[str] = field(default_factory=set)

    def is_granted(self, keys: Keys) -> bool:
        return any(covers(each.terms.paths, keys) or beneath(each.terms.paths or (), keys) for each in self.held)


def held_on(db: Connection, name: str, owner_ids: Collection[str], now: datetime) -> list[Held]:
    found = select(grants.c.id, grants.c.grantee_id, grants.c.owner_id, grants.c.terms).where(
        grants.c.table_name.in_([name, rights.schema_of(name)]),
        grants.c.owner_id.in_(owner_ids),
        grants.c.privilege == "select",
        rights.is_in_force(now),
    )
    return [Held(row.id, row.grantee_id, row.owner_id, _TERMS.decode(row.terms)) for row in db.execute(found)]


def consumers_of(db: Connection, name: str, held: Sequence[Held], now: datetime) -> list[Consumer]:
    """The principals of other tenants who can read the table by these grants, with what they have read of late."""
    by_grantee: dict[str, list[Held]] = defaultdict(list)
    for each in held:
        by_grantee[each.grantee_id].append(each)
    if not by_grantee:
        return []
    reads = {row.reader_id: row for row in db.execute(select(shared_reads).filter_by(table_name=name))}
    groups = defaultdict(set, {reader: set(row.claimed) for reader, row in reads.items()})
    members = select(memberships.c.member_id, memberships.c.group_id).where(memberships.c.group_id.in_(by_grantee))
    for member_id, group_id in db.execute(members):
        groups[member_id].add(group_id)
    active = select(principals.c.id, principals.c.name).where(principals.c.deactivated_at.is_(None))
    names = dict(db.execute(active.where(principals.c.id.in_({*by_grantee, *groups}))).all())
    foreign = {each for each, written in names.items() if written.partition("/")[0] != name.partition(".")[0]}
    oldest, found = marks.day_of(now - marks.MEMORY), []
    for each in foreign:
        through = {each, *groups[each]} & by_grantee.keys()
        made = marks.DECODER.decode(reads[each].marks) if each in reads else {}
        read = {mark for mark, day in made.items() if day >= oldest}
        # A guest in one of the producer's own groups has no group of their tenant to stand for them.
        is_grantee = each in through or bool(through - foreign)
        if through and (is_grantee or read):
            found.append(Consumer(names[each], [one for id_ in through for one in by_grantee[id_]], is_grantee, read))
    return sorted(found, key=lambda consumer: consumer.name)


def require_nobody_breaks(tx: Transaction, table_name: str, owner_id: str, faults: Sequence[str]) -> None:
    """For a change that weakens a contract, which `faults` put in words. It is refused while the table is shared."""
    superseded = (each for each in tx.changes if each.action == "table.superseded")
    if not faults or any(table_name in (each.subject, each.details["successor"]) for each in superseded):
        return
    found = consumers_of(tx.db, table_name, held_on(tx.db, table_name, [owner_id], tx.now), tx.now)
    if names := [each.name for each in found]:
        raise BreakingChange([Break(table=table_name, reason=each.rstrip("."), consumers=names) for each in faults])
