"""Keeps a table's findings, and the masks that guard them, in step with what scans detect and owners decide."""

import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from fondaco.access import masks
from fondaco.core.notifications.posting import notify
from fondaco.core.store import Transaction, platform_in
from fondaco.engine.json_masking import Rules, descend, rule_here
from fondaco.governed.ancestry import NOBODY, Ancestry, Eyes
from fondaco.identity.principals import people_of
from fondaco.privacy.scanner.models import ANY_KEY, Detection
from fondaco.privacy.schema import findings, verdicts
from fondaco.tables import catalog, heads
from fondaco.tables.definition import Ancestor, Definition
from fondaco.tables.models import Table
from fondaco.tables.paths import Keys, written

# A row of `findings`, without its table and path.
Entry = dict[str, Any]
_VERDICT = ("state", "decided_by", "decided_at")
_UNDECIDED = {"state": "open", "decided_by": None, "decided_at": None}
_LISTED = 10
# A path is part of a key, and PostgreSQL's indexes take about 2,700 bytes.
_PATH_CHARACTERS = 2000


def keys_in(path: str) -> Keys:
    return tuple(json.loads(path))


def definition_of(db: Connection, table: Table) -> Definition:
    return Definition(()) if table.kind == "stream" else heads.head_of(db, table).definition


def entries_of(db: Connection, table: Table) -> dict[Keys, Entry]:
    """Under the columns' present names. Those of a column that is gone are left out."""
    rows = db.execute(select(findings).filter_by(table_id=table.id)).mappings()
    found = {keys_in(row["path"]): {key: row[key] for key in row.keys() - {"table_id", "path"}} for row in rows}
    if table.kind == "stream":
        return found
    columns = definition_of(db, table).columns
    names = {old: each.key for each in columns for old in each.former_names} | {each.key: each.key for each in columns}
    return {(names[keys[0]], *keys[1:]): entry for keys, entry in found.items() if keys[0] in names}


def enter(tx: Transaction, table: Table, detections: Sequence[Detection]) -> None:
    """No scan withdraws a finding, since the next sample may just have missed the values."""
    entries, definition = entries_of(tx.db, table), definition_of(tx.db, table)
    on_name = select(verdicts).filter_by(table_name=table.name, owner_id=table.owner_id)
    known = {(keys_in(row.path), row.kind): row._mapping for row in tx.db.execute(on_name)}
    told = {keys for keys, entry in entries.items() if entry["state"] == "open"}
    # Nor does a rebuild, though the new table may be empty as yet.
    for (keys, _), row in known.items():
        is_newer = keys not in entries or (row["decided_at"] and not entries[keys]["decided_at"])
        if row["state"] != "rejected" and is_newer and (table.kind == "stream" or definition.column(keys[0])):
            entries[keys] = {key: row[key] for key in row.keys() - {"table_name", "owner_id", "path"}}
    for each in detections:
        before = entries.get(keys := _storable(each.path))
        facts = {"kind": each.kind, "rule": each.rule, "version": each.version, "confidence": each.confidence}
        if before is None or (before["state"] == "rejected" and before["kind"] != each.kind):
            entries[keys] = facts | _UNDECIDED | {"found_at": tx.now}
        elif before["decided_at"] is None:
            before |= facts
    inherited = Ancestry.of(tx.db, table, definition).inherited_by(
        Ancestor.of(table), definition.columns, Eyes((NOBODY,))
    )
    for keys, entry in entries.items():
        if entry["decided_at"] is None:
            verdict = known.get((keys, entry["kind"]))
            if not (verdict and verdict["decided_at"]):
                verdict = _at_source(tx.db, table, definition, keys, entry["kind"], inherited)
            entry |= {name: verdict[name] for name in _VERDICT}
    save(tx, table, entries)
    new = {
        keys: each
        for keys, each in entries.items()
        if each["state"] == "open" and keys not in told and (keys, each["kind"]) not in known
    }
    if new:
        _announce(tx, table, new)


def save(tx: Transaction, table: Table, entries: dict[Keys, Entry]) -> None:
    tx.db.execute(delete(findings).filter_by(table_id=table.id))
    for keys, entry in entries.items():
        tx.db.execute(insert(findings), entry | {"table_id": table.id, "path": json.dumps(keys)})
        if entry["state"] != "inherited":
            place = {"table_name": table.name, "owner_id": table.owner_id, "path": json.dumps(keys)}
            is_superseded = (verdicts.c.kind == entry["kind"]) | (verdicts.c.state != "rejected")
            tx.db.execute(delete(verdicts).filter_by(**place).where(is_superseded))
            tx.db.execute(insert(verdicts), entry | place)
    definition = definition_of(tx.db, table)
    guarded = sorted(keys for keys, entry in entries.items() if entry["state"] in ("open", "confirmed"))
    masks.guard(tx, table, [definition.under_all_names(keys) for keys in guarded])


def _storable(keys: Keys) -> Keys:
    """The longest keys give way to `*`, which masks no less."""
    while len(json.dumps(keys)) > _PATH_CHARACTERS:
        longest = max(keys, key=lambda key: len(json.dumps(key)))
        keys = tuple(ANY_KEY if key == longest else key for key in keys)
    return keys


def _at_source(db: Connection, table: Table, definition: Definition, keys: Keys, kind: str, inherited: Rules) -> Any:
    """A copy is not reviewed again: it has its source's mask, or its owner's rejection there."""
    if rule_here(descend(inherited, keys)):
        return _UNDECIDED | {"state": "inherited"}
    origins = column.origins if (column := definition.column(keys[0])) else ()
    for origin in origins if all(each.how == "copy" for each in origins) else ():
        path = json.dumps([*(origin.keys or ()), *keys[1:]])
        place = {"table_name": origin.table.name, "owner_id": table.owner_id, "path": path, "kind": kind}
        if row := db.execute(select(verdicts).filter_by(**place, state="rejected")).first():
            return row._mapping
    return _UNDECIDED


def _announce(tx: Transaction, table: Table, new: dict[Keys, Entry]) -> None:
    fields = [{"path": written(keys), "kind": entry["kind"]} for keys, entry in sorted(new.items())]
    catalog.record(tx, platform_in(table.tenant_id), "findings.opened", table, findings=len(fields))
    listed = ", ".join(f"{each['path']} ({each['kind']})" for each in fields[:_LISTED])
    more = f", and {len(fields) - _LISTED} more" * (len(fields) > _LISTED)
    text = (
        f"{table.name} seems to hold personal data: {listed}{more}. Until you confirm or reject that, any of these "
        f"that has no mask is masked for all but its owners. See `fondaco pii findings {table.name}`."
    )
    notify(tx, people_of(tx.db, [table.owner_id]), "findings.opened", table.name, text, findings=fields)
