"""Which node a table id belongs to. A rebuild keeps the name, and a rename the id."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Select, String, bindparam, insert, select, true, update

from fondaco.core.schema import audit
from fondaco.lineage.links import Node, in_batches
from fondaco.lineage.schema import builds, links
from fondaco.tables.models import Table

# How far back in the audit log a swap of names is looked for.
_SWAP_RECORDS = 5000
_WANTED = bindparam("wanted", expanding=True, type_=String)
_BY_IDS = select(builds).where(builds.c.id.in_(_WANTED))
_BY_NAMES = select(builds).where(builds.c.name.in_(_WANTED))


class Build(NamedTuple):
    id: str
    name: str
    owner_id: str
    kind: str
    created_at: datetime
    dropped_at: datetime | None
    version: int = -1
    renamed: dict[str, list[str]] | None = None

    @property
    def node(self) -> Node:
        return Node("table", self.name, self.owner_id)


def by_ids(db: Connection, ids: Iterable[str]) -> list[Build]:
    return _found(db, _BY_IDS, ids)


def _found(db: Connection, query: Select[*tuple[Any, ...]], wanted: Iterable[str]) -> list[Build]:
    batches = (db.execute(query, {"wanted": batch}).all() for batch in in_batches(set(wanted)))
    return [Build(*row) for rows in batches for row in rows]


class Places:
    """The builds under each name, fetched once."""

    def __init__(self, db: Connection, since: datetime | None = None) -> None:
        """A table that is rebuilt daily has hundreds, so those dropped before `since` are left out."""
        self._db = db
        is_recent = builds.c.dropped_at.is_(None) | (builds.c.dropped_at >= since) if since else true()
        self._query = _BY_NAMES.where(is_recent)
        self._named: dict[str, list[Build]] = {}

    def fetch(self, names: Iterable[str]) -> None:
        new = {name for name in names if name not in self._named}
        self._named.update((name, []) for name in new)
        found = _found(self._db, self._query, new)
        for build in sorted(found, key=lambda each: (each.dropped_at is None, each.dropped_at or each.created_at)):
            self._named[build.name].append(build)

    def forget(self, names: Iterable[str]) -> None:
        for name in names:
            self._named.pop(name, None)

    def named(self, name: str) -> list[Build]:
        """The live one, or else the one dropped last, comes last."""
        if name not in self._named:
            self.fetch([name])
        return self._named[name]

    def of(self, node: Node) -> list[Build]:
        return [each for each in self.named(node.name) if each.owner_id == node.scope] if node.kind == "table" else []

    def kind(self, node: Node) -> str:
        return found[-1].kind if (found := self.of(node)) else node.kind

    def split(self, name: str) -> tuple[str, str]:
        """One of a stream's tables as the stream's name and a suffix, such as `__items`."""
        schema, _, table = name.rpartition(".")
        stem, *suffix = table.partition("__")
        base = f"{schema}.{stem}"
        is_child = any(suffix) and any(each.kind == "stream" for each in self.named(base)[-1:])
        return (base, "".join(suffix)) if is_child else (name, "")

    def renamed(self, node: Node) -> dict[str, list[str]]:
        return (found[-1].renamed or {}) if (found := self.of(node)) else {}

    def is_dropped(self, node: Node, at: datetime | None = None) -> bool:
        ends = (each.dropped_at for each in self.of(node))
        return node.kind == "table" and all(end is not None and (at is None or end <= at) for end in ends)


def note(db: Connection, tables: Iterable[Table], known_as: dict[str, str]) -> list[Build]:
    """Brings their rows up to date, and moves the links of those with a new name or owner."""
    by_id = {each.id: each for each in tables}
    known = {each.id: each for each in by_ids(db, by_id)}
    noted = []
    for table in by_id.values():
        old = known.get(table.id)
        is_settled = old and table.dropped_at and old.dropped_at == table.dropped_at
        name = known_as.get(table.id) or (old.name if old and is_settled else table.name)
        new = Build(table.id, name, table.owner_id, table.kind, table.created_at, table.dropped_at)
        new = new._replace(version=old.version, renamed=old.renamed) if old else new
        noted.append(new)
        if old and old != new:
            db.execute(update(builds).filter_by(id=new.id).values(new._asdict()))
        if old and old.node != new.node:
            db.execute(update(links).filter_by(source_build=new.id).values(source=name, source_scope=new.owner_id))
            db.execute(update(links).filter_by(stated_by=new.id).values(target=name, target_scope=new.owner_id))
    if fresh := [each._asdict() for each in noted if each.id not in known]:
        db.execute(insert(builds), fresh)
    return noted


def name_before_swap(db: Connection, drop: Row[*tuple[Any, ...]]) -> str | None:
    """The name that a table gave up to its successor before it was dropped, as dbt has it do."""
    earlier = select(audit.c.action, audit.c.subject, audit.c.details).where(
        audit.c.owner_id == drop.owner_id,
        audit.c.position.between(drop.position - _SWAP_RECORDS, drop.position),
        audit.c.action.in_(["table.renamed", "table.created"]),
    )
    taken = set()
    with db.execute(earlier.order_by(audit.c.position.desc())) as records:
        for record in records:
            if record.subject == drop.subject:
                return was if (was := record.details.get("was")) in taken else None
            taken.add(record.subject)
    return None
