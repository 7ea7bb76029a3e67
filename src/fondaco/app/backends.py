"""Where an installation keeps its data: in the data directory, or in PostgreSQL and a bucket."""

from importlib.util import find_spec

from fondaco.app.directory import CannotStart, DataDirectory
from fondaco.core.database import Database, UnfitDatabase
from fondaco.core.migrations import migrate
from fondaco.core.settings import MB, Settings
from fondaco.core.sqlite import Sqlite
from fondaco.tables.storage import Storage


def open_database(settings: Settings, name: str) -> Database:
    """`control` or `inbox`, in this version's format."""
    database = connect(settings, name)
    migrate(database, name)
    return database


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


def open_storage(settings: Settings) -> Storage:
    data = DataDirectory(settings.data).path
    if not settings.storage_url:
        return Storage(str(data / "tables"))
    if not (find_spec("obstore") and find_spec("fsspec")):
        raise CannotStart("A bucket needs the extra `fondaco[cluster]`.")
    from fondaco.tables.bucket import Bucket
    from fondaco.tables.file_cache import FileCache

    return Bucket(settings.storage_url, settings.s3, FileCache(data / "cache", int(settings.s3.cache_mb * MB)))
