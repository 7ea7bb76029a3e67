"""Where an installation keeps its data: in the data directory, or in PostgreSQL and a bucket."""

from contextlib import ExitStack, closing
from importlib.util import find_spec

from fondaco.app.directory import CannotStart, DataDirectory
from fondaco.backups import upgrades
from fondaco.backups.target import mark_in
from fondaco.core.clock import Clock
from fondaco.core.database import Database, UnfitDatabase
from fondaco.core.migrations import format_of, latest_format, migrate, migrate_together
from fondaco.core.settings import MB, Settings
from fondaco.core.sqlite import Sqlite
from fondaco.tables.storage import Storage, UnfitBucket


def open_database(settings: Settings, name: str) -> Database:
    """`control` or `inbox`, in this version's format."""
    require_not_moved(settings)
    with ExitStack() as on_failure:
        database = on_failure.enter_context(closing(connect(settings, name)))
        require_finished(database)
        with database.read() as db:
            found = format_of(db, name)
        if found is None:
            migrate(database, name)
        elif found != latest_format(name):
            _upgrade(settings)
        on_failure.pop_all()
    return database


def require_not_moved(settings: Settings) -> None:
    if not settings.database_url and (note := DataDirectory(settings.data).moved).exists():
        raise CannotStart(
            f"This installation has moved to PostgreSQL and {note.read_text().strip()}. Set FONDACO_DATABASE_URL and "
            f"FONDACO_STORAGE_URL. To go back, and lose all that has happened there, remove {note}."
        )


def require_finished(database: Database) -> None:
    with database.read() as db:
        if mark_in(db) is not None:
            raise CannotStart("A `fondaco restore` or `fondaco migrate` to this place has not finished. Run it again.")


def _upgrade(settings: Settings) -> None:
    with closing(connect(settings, "control")) as control, closing(connect(settings, "inbox")) as inbox:
        both = {"control": control, "inbox": inbox}
        migrate_together(both, lambda: upgrades.keep_copy(both, open_storage(settings).uncached, Clock().now()))


def connect(settings: Settings, name: str) -> Database:
    """As it is."""
    if not settings.database_url:
        return Sqlite(DataDirectory(settings.data).database_file(name))
    if not find_spec("psycopg"):
        raise CannotStart("PostgreSQL needs the extra `fondaco[cluster]`.")
    from fondaco.core.postgres import Postgres

    url = settings.database_url.get_secret_value()
    is_control, all_connections = name == "control", settings.node.database_connections
    connections = all_connections - all_connections // 3 if is_control else all_connections // 3
    try:
        return Postgres(url, name, settings.node.lease_seconds, one_writer=is_control, connections=connections)
    except UnfitDatabase as error:
        raise CannotStart(str(error)) from None


def checked(storage: Storage) -> Storage:
    try:
        storage.check()
    except UnfitBucket as error:
        raise CannotStart(str(error)) from None
    return storage


def open_storage(settings: Settings) -> Storage:
    data = DataDirectory(settings.data).path
    if not settings.storage_url:
        return Storage(str(data / "tables"))
    if not (find_spec("obstore") and find_spec("fsspec")):
        raise CannotStart("A bucket needs the extra `fondaco[cluster]`.")
    from fondaco.tables.bucket import Bucket
    from fondaco.tables.file_cache import FileCache

    return Bucket(settings.storage_url, settings.s3, FileCache(data / "cache", int(settings.s3.cache_mb * MB)))
