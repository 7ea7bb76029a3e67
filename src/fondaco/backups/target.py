"""An installation that is being filled. Until it is whole, no server starts on it, and it can be filled again."""

import secrets

from sqlalchemy import Connection, delete, insert, inspect, select

from fondaco.backups.blocks import blocks_of
from fondaco.backups.models import DATABASES, Installation
from fondaco.backups.rows import tables_in
from fondaco.core.errors import Conflict
from fondaco.core.migrations import allow_pauses, format_of
from fondaco.core.schema import counters

# A row of the control store and a file in storage, which hold the same random number.
UNFINISHED = "unfinished"
_IS_MARK = counters.c.name == UNFINISHED


def mark_in(control: Connection) -> int | None:
    has_table = inspect(control).has_table(counters.name)
    return control.scalar(select(counters.c.value).where(_IS_MARK)) if has_table else None


def claim(target: Installation) -> int:
    """Returns the mark. What an earlier attempt left is cleared; anything else is refused."""
    storage = target.storage
    with target.databases["control"].read() as db:
        old = mark_in(db)
    for name in DATABASES if old is None else ():
        with target.databases[name].read() as db:
            if format_of(db, name) or tables_in(db, name):
                raise Conflict(f"The {name} database is not empty, so nothing was written. Give a new one.")
    is_own = storage.exists(UNFINISHED) and b"".join(blocks_of(storage, UNFINISHED)) == str(old).encode()
    if not is_own and any(not key.startswith("_checks/") for key, _ in storage.walk("")):
        raise Conflict(f"{storage.url} is not empty, so nothing was written. Give a new place for the tables.")
    mark = old or 1 + secrets.randbelow(2**62)
    for name in reversed(DATABASES):
        with target.databases[name].write() as db:
            target.databases[name].prepare_migration(db.connection.cursor())
            empty(db, name)
            if name == "control":
                counters.create(db)
                set_mark(db, mark)
    for each in storage.list(""):
        if each.base_name != UNFINISHED:
            (storage.delete if each.is_file else storage.delete_folder)(each.base_name)
    if not is_own:
        with storage.create(UNFINISHED) as sink:
            sink.write(str(mark).encode())
    return mark


def empty(db: Connection, name: str) -> None:
    allow_pauses(db)
    for table in reversed(tables_in(db, name)):
        table.drop(db)
    db.exec_driver_sql(f"DROP TABLE IF EXISTS {name}_format")


def set_mark(control: Connection, mark: int) -> None:
    control.execute(insert(counters).values(name=UNFINISHED, value=mark))


def release(target: Installation) -> None:
    with target.databases["control"].write() as db:
        db.execute(delete(counters).where(_IS_MARK))
    target.storage.delete(UNFINISHED)
