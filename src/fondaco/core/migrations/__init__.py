"""Brings databases to this version's format. Each database has a folder of numbered revisions."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from sqlalchemy import Connection, column, inspect, select, table

from fondaco.core.database import Database
from fondaco.core.errors import FondacoError

REVISIONS = Path(__file__).parent


class DataTooNew(FondacoError):
    code = "data_too_new"


def latest_format(name: str) -> str:
    return max(path.name[:4] for path in (REVISIONS / name).glob("[0-9]*.py"))


def format_of(connection: Connection, name: str) -> str | None:
    """None for a new database. Data from a later version is refused."""
    if not inspect(connection).has_table(f"{name}_format"):
        return None
    found: str | None = connection.scalar(select(column("version_num")).select_from(table(f"{name}_format")))
    return found and readable_format(name, found)


def readable_format(name: str, found: str) -> str:
    if found > (latest := latest_format(name)):
        raise DataTooNew(
            f"The {name} database has format {found}, and this version of Fondaco reads up to "
            f"{latest}. Upgrade Fondaco; nothing was changed."
        )
    return found


def migrate(database: Database, name: str) -> None:
    migrate_together({name: database})


def migrate_together(databases: Mapping[str, Database], before_upgrade: Callable[[], None] = lambda: None) -> None:
    """Nothing commits until every revision has run, so a failure changes nothing.

    `before_upgrade` is called if they hold data of an older format, while no other node can migrate them.
    """
    with ExitStack() as transactions:
        connections = {}
        for name, database in databases.items():
            connections[name] = connection = transactions.enter_context(database.write())
            database.prepare_migration(connection.connection.cursor())
            allow_pauses(connection)
        found = {name: format_of(connection, name) for name, connection in connections.items()}
        behind = [name for name in databases if found[name] != latest_format(name)]
        if behind and all(found.values()):
            before_upgrade()
        for name in behind:
            apply_revisions(connections[name], name, "head")


def allow_pauses(connection: Connection) -> None:
    """PostgreSQL would take a transaction that waits for other work for that of a stalled node."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '1h'")
        connection.exec_driver_sql("SET LOCAL statement_timeout = 0")


def apply_revisions(connection: Connection, name: str, up_to: str) -> None:
    # Alembic costs a quarter of a second, which most starts need not pay.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "version_table": f"{name}_format"})
    config.set_main_option("script_location", str(REVISIONS).replace("%", "%%"))
    config.set_main_option("version_locations", str(REVISIONS / name).replace("%", "%%"))
    config.set_main_option("path_separator", "newline")
    command.upgrade(config, up_to)
