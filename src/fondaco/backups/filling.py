"""Fills an empty installation and verifies it: the one way in, for a backup and for another installation."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection, delete, select, update

from fondaco.access import scanned
from fondaco.access.schema import scans
from fondaco.backups import target as targets
from fondaco.backups.blocks import blocks_of, checksum, side_by_side
from fondaco.backups.cuts import cut_of
from fondaco.backups.models import BackupFailed, Installation, Overtaken, Transfer
from fondaco.backups.outline import Outline
from fondaco.backups.rows import DatabaseRows, Digest, read_rows, tables_in, write_rows
from fondaco.core.migrations import apply_revisions, migrate_together, readable_format
from fondaco.streams.datasets import raw_of
from fondaco.streams.schema import lanes
from fondaco.tables.storage import Storage
from fondaco.transformer.schema import registries


class IncomingFile(NamedTuple):
    name: str
    blocks: Iterable[bytes]


class IncomingDataset(NamedTuple):
    key: str
    version: int
    files: Iterable[IncomingFile]


def fill(
    target: Installation,
    databases: Mapping[str, DatabaseRows],
    datasets: Callable[[Outline], Iterable[IncomingDataset]],
    before_release: Callable[[], None],
) -> Transfer:
    for name, database in databases.items():
        readable_format(name, database.format)
    mark, outline = targets.claim(target), Outline()
    rows = 0
    for name, database in outline.watching(databases).items():
        with target.databases[name].write() as db:
            rows += _load(db, name, database)
            if name == "control":
                targets.set_mark(db, mark)
    try:
        copied = {each.key: (each.version, _copy(target.storage, each)) for each in datasets(outline)}
        for key in outline.datasets(target.storage):
            _verify(target.storage, outline, key, copied[key][0] if key in copied else -1)
    except Overtaken as error:
        raise BackupFailed(f"{error}. The copy is not whole, and no server will start on it.") from None
    migrate_together(target.databases)
    _settle(target, outline)
    before_release()
    targets.release(target)
    sizes = [size for _, each in copied.values() for size in each]
    return Transfer(rows=rows, delta_tables=len(copied), files=len(sizes), bytes=sum(sizes))


def _load(db: Connection, name: str, database: DatabaseRows) -> int:
    """Each table is read back, and must have the rows that it was given."""
    targets.empty(db, name)
    apply_revisions(db, name, database.format)
    tables, count = {table.name: table for table in tables_in(db, name)}, 0
    # Revisions may have put some in.
    for table in reversed(tables.values()):
        db.execute(delete(table))
    for each in database.tables:
        given, found = Digest(), Digest()
        write_rows(db, tables[each.name], each.columns, given.passing(each.rows))
        count += sum(1 for _ in found.passing(read_rows(db, tables[each.name], each.columns)))
        if found != given:
            raise BackupFailed(f"The rows of {name}.{each.name} read back differently from how they were written.")
    return count


def _copy(storage: Storage, dataset: IncomingDataset) -> list[int]:
    return list(side_by_side(partial(_copy_file, storage, dataset.key), dataset.files))


def _copy_file(storage: Storage, dataset: str, file: IncomingFile) -> int:
    key = f"{dataset}/{file.name}"
    with storage.create(key) as sink:
        written = checksum(file.blocks, sink.write)
    if checksum(blocks_of(storage, key)) != written:
        raise BackupFailed(f"{storage.location(key)} reads back differently from how it was written.")
    return written[0]


def _verify(storage: Storage, outline: Outline, dataset: str, version: int) -> None:
    cut = cut_of(storage, outline, dataset)
    if cut.version != version:
        raise Overtaken(f"{dataset} opens at version {cut.version} instead of {version}")
    cut.require({each.base_name: each.size for each in storage.list(dataset)})


def _settle(target: Installation, outline: Outline) -> None:
    """Has caches rebuilt, and forgets what the control store learnt in the moment after the inbox was seen."""
    with target.databases["inbox"].write() as db:
        db.execute(update(lanes).values(held_until=0))
    with target.databases["control"].write() as db:
        db.execute(update(registries).values(needs_work=True))
        for table_id, removal in db.execute(select(registries.c.table_id, registries.c.removal)).all():
            if removal > outline.last_ids[raw_of(table_id)]:
                db.execute(update(registries).filter_by(table_id=table_id).values(removal=-1))
        for table_id, extent in db.execute(select(scans.c.table_id, scans.c.extent)).all():
            if scanned.decoded(extent).mark > outline.last_ids.get(raw_of(table_id), float("inf")):
                db.execute(delete(scans).filter_by(table_id=table_id))
