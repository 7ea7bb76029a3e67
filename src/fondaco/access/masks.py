"""A table's masks: what they cover, who is exempt, and who may change them."""

import secrets
from collections.abc import Callable, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection, bindparam, delete, insert, select

from fondaco.access.models import Mask, MaskRequest
from fondaco.access.patterns import rules_of
from fondaco.access.schema import hash_keys, mask_sets
from fondaco.core.errors import AccessDenied
from fondaco.core.models import new_id
from fondaco.core.store import Actor, Transaction
from fondaco.engine.json_masking import as_words, descend, folded, rule_here
from fondaco.engine.models import MaskRule
from fondaco.identity import principals, reservations
from fondaco.identity.models import Caller
from fondaco.tables import catalog
from fondaco.tables.definition import Ancestor
from fondaco.tables.models import Table
from fondaco.tables.paths import Keys
from fondaco.tables.schema import tables


class StoredMask(Struct, frozen=True):
    written: str | list[str | None]
    # The path as written and, where that was a column's name, the column's path.
    paths: frozenset[Keys]
    # With no secret: that is `key_owner`'s.
    rule: MaskRule
    unmasked_for: frozenset[str]
    key_owner: str
    sealed: bool = False
    # It stands for a finding of personal data, and is not the owner's to list or lift.
    is_guard: bool = False
    # A guard does nothing while one of the owner's masks covers its field.
    is_idle: bool = False


class _Heading(Struct):
    """What a search needs of a stored mask, which is far quicker to decode."""

    written: str | list[str | None]
    is_guard: bool = False


_MASKS, _HEADINGS = msgspec.json.Decoder(list[StoredMask]), msgspec.json.Decoder(list[_Heading])
_OF_TABLE = select(mask_sets.c.masks).where(mask_sets.c.table_id == bindparam("id"))
_OF_NAMESAKES = select(mask_sets).where(
    mask_sets.c.table_name == bindparam("name"),
    mask_sets.c.owner_id == bindparam("owner_id"),
    mask_sets.c.table_id != bindparam("id"),
)
_KEY = select(hash_keys.c.secret).where(hash_keys.c.owner_id == bindparam("id"))
_CLEAR, _ADD = delete(mask_sets).where(mask_sets.c.table_id == bindparam("id")), insert(mask_sets)


def masks_of(db: Connection, table: Table) -> list[StoredMask]:
    """Those in force, guards included."""
    return _in_force(db.scalar(_OF_TABLE, {"id": table.id}) or b"[]")


def own_masks(db: Connection, table: Table) -> list[StoredMask]:
    return _without_guards(masks_of(db, table))


def own_in(encoded: bytes) -> list[StoredMask]:
    return _without_guards(_MASKS.decode(encoded))


def written_paths(encoded: bytes) -> list[str | list[str | None]]:
    """Those of `own_in`."""
    return [each.written for each in _HEADINGS.decode(encoded) if not each.is_guard]


def covers(masks: Sequence[StoredMask], keys: Keys) -> bool:
    return rule_here(descend(rules_of((mask.paths, mask.rule) for mask in masks), keys)) is not None


def guard(tx: Transaction, table: Table, fields: Sequence[frozenset[Keys]]) -> None:
    """Mask just these for all but the table's owner, beside the masks that it has made. Each may have several names."""
    before, exempt = _stored(tx.db, table), frozenset([table.owner_id])
    guards = [StoredMask([], paths, MaskRule("redact"), exempt, table.owner_id, is_guard=True) for paths in fields]
    if guards != [replace(mask, is_idle=False) for mask in before if mask.is_guard]:
        _save(tx, table, _without_guards(before) + guards)


def _stored(db: Connection, table: Table) -> list[StoredMask]:
    return _MASKS.decode(db.scalar(_OF_TABLE, {"id": table.id}) or b"[]")


def _in_force(encoded: bytes) -> list[StoredMask]:
    return [mask for mask in _MASKS.decode(encoded) if not mask.is_idle]


def _without_guards(masks: Sequence[StoredMask]) -> list[StoredMask]:
    return [mask for mask in masks if not mask.is_guard]


def of_ancestor(db: Connection, table: Ancestor, heir: Ancestor | None) -> list[StoredMask]:
    """`heir` is the table itself while it lives, or else the one that has its name and owner."""
    # A dropped table's masks count until a namesake has inherited them.
    wanted = (mask_sets.c.table_id == table.id) & (mask_sets.c.table_name != "")
    if heir:
        wanted |= mask_sets.c.table_id == heir.id
    else:
        wanted |= (mask_sets.c.table_id == table.id) | (
            (mask_sets.c.table_name == table.name) & (mask_sets.c.owner_id == table.owner_id)
        )
    return [mask for row in db.scalars(select(mask_sets.c.masks).where(wanted)) for mask in _in_force(row)]


def follow_column(tx: Transaction, table: Table, old: str, new: str) -> None:
    """What covers a column goes on covering it under its new name."""

    def moved(mask: StoredMask) -> StoredMask:
        covering = (rest for path in mask.paths for rest, _ in descend(((folded(path), mask.rule),), [old]))
        by_words = any(len(path) == 1 and descend(((as_words(path[0]), mask.rule),), [old]) for path in mask.paths)
        return replace(mask, paths=mask.paths | {(new, *rest) for rest in (*covering, *[()] * by_words)})

    if masks := _stored(tx.db, table):
        _save(tx, table, list(map(moved, masks)))


def applying_to(masks: Sequence[StoredMask], *readers: Caller) -> list[StoredMask]:
    """Those from which any of these readers is not exempt."""
    return [mask for mask in masks if any(mask.unmasked_for.isdisjoint(reader.acts_as) for reader in readers)]


def beyond_control(db: Connection, caller: Caller, name: str, owner_id: str) -> list[StoredMask]:
    """The masks on a table, or in `tenant.schema.*`, that apply to the caller and that it could not simply lift."""
    named = catalog.starts_with(name[:-1]) if name.endswith("*") else tables.c.name == name
    found = select(mask_sets.c.masks).join(tables, tables.c.id == mask_sets.c.table_id)
    rows = db.scalars(found.where(named, tables.c.owner_id == owner_id, catalog.LIVE))
    applying = applying_to([mask for row in rows for mask in _in_force(row)], caller)
    return [mask for mask in applying if mask.sealed or owner_id not in caller.acts_as]


def owners_exempting(db: Connection, principal_id: str) -> set[str]:
    rows = db.execute(select(mask_sets.c.owner_id, mask_sets.c.masks))
    return {row.owner_id for row in rows if principal_id in _exempt(own_in(row.masks))}


def keyed_rule(db: Connection, mask: StoredMask) -> MaskRule:
    if mask.rule.method != "hash":
        return mask.rule
    secret = db.execute(_KEY, {"id": mask.key_owner}).scalar_one()
    return replace(mask.rule, secret=secret)


def describe(db: Connection, table: Table) -> list[Mask]:
    return describe_these(db, own_masks(db, table))


def describe_these(db: Connection, masks: Sequence[StoredMask]) -> list[Mask]:
    return _described(masks, *reservations.names_of(db, _exempt(masks)))


def describe_all(db: Connection, table_ids: Sequence[str]) -> dict[str, list[Mask]]:
    """By id, for those that have had masks."""
    rows = db.execute(select(mask_sets.c.table_id, mask_sets.c.masks).where(mask_sets.c.table_id.in_(table_ids)))
    found = {row.table_id: own_in(row.masks) for row in rows}
    names, pending = reservations.names_of(db, {each for masks in found.values() for each in _exempt(masks)})
    return {table_id: _described(masks, names, pending) for table_id, masks in found.items()}


def _exempt(masks: Sequence[StoredMask]) -> set[str]:
    return {each for mask in masks for each in mask.unmasked_for}


def _described(masks: Sequence[StoredMask], names: dict[str, str], pending: set[str]) -> list[Mask]:
    return [
        Mask(
            **{name: value for name, value in msgspec.structs.asdict(mask.rule).items() if name != "secret"},
            path=mask.written,
            unmasked_for=sorted(names[each] for each in mask.unmasked_for),
            pending=sorted(names[each] for each in mask.unmasked_for & pending),
            sealed=mask.sealed,
        )
        for mask in masks
    ]


def put(
    tx: Transaction,
    caller: Caller,
    table: Table,
    wanted: Sequence[MaskRequest],
    paths_for: Callable[[str | list[str | None]], set[Keys]],
) -> None:
    """Replace the table's masks in one step, so that no reader ever finds none. The caller is an owner."""
    before = own_masks(tx.db, table)
    names = sorted({name for request in wanted for name in request.unmasked_for})
    ids = dict(zip(names, reservations.ids_for(tx, caller, names, _exempt(before)), strict=True))
    masks = []
    for request in wanted:
        paths = paths_for(request.path)
        paths.update(path for old in before if old.written == request.path for path in old.paths)
        rule = MaskRule(request.method, request.keep_first, request.keep_last, request.step, request.unit)
        exempt = frozenset(ids[name] for name in request.unmasked_for)
        same = (old for old in before if (old.written, old.rule, old.unmasked_for) == (request.path, rule, exempt))
        mask = next(same, StoredMask(request.path, frozenset(), rule, exempt, table.owner_id))
        masks.append(replace(mask, paths=frozenset(paths)))
    kept = [replace(mask, paths=frozenset()) for mask in masks]
    for mask in beyond_control(tx.db, caller, table.name, table.owner_id) if before else ():
        if replace(mask, paths=frozenset()) not in kept:
            raise AccessDenied(
                f"The mask on {mask.written!r} was sealed when the table was recovered. "
                "Only an owner whom it names, or the operator, can change it."
            )
    if masks != before:
        _save(tx, table, masks + [mask for mask in _stored(tx.db, table) if mask.is_guard])
        name_of = {each: principals.full_name(caller, name) for name, each in ids.items()}
        described = [
            {
                "path": mask.written,
                "unmasked_for": sorted(map(name_of.__getitem__, mask.unmasked_for)),
                "method": mask.rule.method,
            }
            for mask in masks
        ]
        catalog.record(tx, caller, "masks.changed", table, masks=described)


def inherit(tx: Transaction, table: Table) -> None:
    """Grants stay on a name, so the masks of its earlier tables must too. Call it when a table takes a name."""
    own = _stored(tx.db, table)
    others = tx.db.execute(_OF_NAMESAKES, {"id": table.id, "name": table.name, "owner_id": table.owner_id}).all()
    masks = own + [mask for row in others for mask in _MASKS.decode(row.masks) if mask not in own]
    # A dropped table keeps its own for its restoring, but they have now been passed on.
    for row in others:
        tx.db.execute(delete(mask_sets).where(mask_sets.c.table_id == row.table_id))
        if tx.db.execute(select(tables.c.id).where(tables.c.id == row.table_id)).first():
            tx.db.execute(insert(mask_sets).values({**row._mapping, "table_name": ""}))
    if masks:
        _save(tx, table, masks)


def add(tx: Transaction, actor: Actor, table: Table, more: Sequence[StoredMask]) -> None:
    """Another table's masks, beside those that it has."""
    own = _stored(tx.db, table)
    if new := [mask for mask in more if mask not in own]:
        _save(tx, table, own + new)
        listed = [each.model_dump(include={"path", "unmasked_for", "method"}) for each in describe(tx.db, table)]
        catalog.record(tx, actor, "masks.changed", table, masks=listed)


def leave_on_name(tx: Transaction, table: Table) -> None:
    """Call it before a table gives up its name or its owner, while grants may stay on them."""
    row = tx.db.execute(select(mask_sets).where(mask_sets.c.table_id == table.id)).first()
    if row and row.table_name:
        tx.db.execute(insert(mask_sets).values({**row._mapping, "table_id": new_id()}))


def pass_to_owner(tx: Transaction, table: Table, *, seal: bool) -> None:
    """A sealed mask keeps its key, or the new owner could hash guesses in a table of their own."""

    def passed(mask: StoredMask) -> StoredMask:
        if mask.is_guard:
            return replace(mask, key_owner=table.owner_id, unmasked_for=frozenset([table.owner_id]))
        return replace(mask, sealed=True) if seal or mask.sealed else replace(mask, key_owner=table.owner_id)

    if masks := list(map(passed, _stored(tx.db, table))):
        _save(tx, table, masks)


def unseal(tx: Transaction, table: Table) -> None:
    _save(tx, table, [replace(mask, sealed=False, key_owner=table.owner_id) for mask in _stored(tx.db, table)])


def _save(tx: Transaction, table: Table, masks: Sequence[StoredMask]) -> None:
    if not tx.db.execute(_KEY, {"id": table.owner_id}).first():
        tx.db.execute(insert(hash_keys).values(owner_id=table.owner_id, secret=secrets.token_hex(16)))
    own = _without_guards(masks)
    masks = [replace(mask, is_idle=mask.is_guard and all(covers(own, path) for path in mask.paths)) for mask in masks]
    tx.db.execute(_CLEAR, {"id": table.id})
    place = {"table_id": table.id, "table_name": table.name, "owner_id": table.owner_id}
    tx.db.execute(_ADD, {**place, "masks": msgspec.json.encode(masks)})
