"""The two databases, and the key to their secrets."""

from collections.abc import Iterator

from sqlalchemy import Connection, inspect, select

from fondaco.backups.rows import LEFT_OUT
from fondaco.core.database import Database
from fondaco.core.errors import Conflict
from fondaco.core.migrations import format_of, latest_format
from fondaco.core.peers.installation import unrecorded
from fondaco.core.schema import control
from fondaco.core.vault import Vault, WrongSecretKey
from fondaco.doctor.findings import Problem, warning
from fondaco.streams.schema import inbox

RESTORE = "Restore a backup."
_DECLARED = {"control": control, "inbox": inbox}
_SECRETS_TRIED = 1000
_INVALID_INDEXES = "SELECT indexrelid::regclass FROM pg_index WHERE NOT indisvalid AND pg_table_is_visible(indrelid)"


def problems(database: Database, name: str) -> Iterator[Problem]:
    with database.snapshot() as db:
        if (found := format_of(db, name)) is None:
            yield Problem(f"The {name} database holds no installation.", "Check the settings, or start the server.")
            return
        yield from _of_sqlite(db, name) if database.is_local else _of_postgres(db)
        if found != latest_format(name):
            yield warning(
                f"The {name} database has the older format {found}, so what it holds is not checked.",
                "The next start upgrades it; make a backup first.",
            )
            return
        present = {
            table: {each["name"] for each in columns} for (_, table), columns in inspect(db).get_multi_columns().items()
        }
        for table in _DECLARED[name].tables.values():
            if lacking := set(table.columns.keys()) - present.get(table.name, set()):
                part = f"the columns {', '.join(sorted(lacking))} of" if table.name in present else "the table"
                yield Problem(f"The {name} database lacks {part} {table.name}.", RESTORE)


def key_problems(database: Database, key: str | None, storage_url: str | None) -> Iterator[Problem]:
    advice = "Give it the key that it had, in FONDACO_SECRET_KEY or the file secret-key."
    if key is None:
        yield Problem("There is no secret key, so a start would make a new one.", advice)
        return
    vault = Vault(key)
    with database.snapshot() as db:
        try:
            unrecorded(db, vault, storage_url or "")
        except Conflict as error:
            yield Problem(str(error), "This node will not start until it agrees with the others.")
        for table in (each for each in control.tables.values() if each.name not in LEFT_OUT):
            for column in (each for each in table.columns if each.name.startswith("sealed")):
                sealed = db.scalars(select(column).where(column != "").limit(_SECRETS_TRIED))
                if count := sum(not _opens(vault, each) for each in sealed):
                    yield Problem(f"The secret key does not open {count:,} of the secrets in {table.name}.", advice)


def _opens(vault: Vault, sealed: str) -> bool:
    try:
        vault.open(sealed)
    except WrongSecretKey:
        return False
    return True


def _of_sqlite(db: Connection, name: str) -> Iterator[Problem]:
    if (verdict := db.exec_driver_sql("PRAGMA integrity_check(1)").scalar_one()) != "ok":
        yield Problem(f"The {name} database is damaged: {' '.join(verdict.split())[:200]}.", RESTORE)
    elif row := db.exec_driver_sql("PRAGMA foreign_key_check").first():
        yield Problem(f"A row of {row[0]} refers to one of {row[2]} that is gone.", RESTORE)


def _of_postgres(db: Connection) -> Iterator[Problem]:
    for setting in ("fsync", "full_page_writes"):
        if db.exec_driver_sql(f"SHOW {setting}").scalar() != "on":
            yield warning(f"PostgreSQL has {setting} off, so a power cut can lose acknowledged events.", "Turn it on.")
    for index in db.exec_driver_sql(_INVALID_INDEXES).scalars():
        yield Problem(f"The index {index} is invalid.", "Run REINDEX on it.")
