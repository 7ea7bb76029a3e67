"""Brings a database to this version's format. Each database has a folder of numbered revisions."""

from pathlib import Path

from sqlalchemy import column, inspect, select, table

from fondaco.core.database import Database
from fondaco.core.errors import FondacoError

_HERE = Path(__file__).parent


class DataTooNew(FondacoError):
    code = "data_too_new"


def migrate(database: Database, name: str) -> None:
    """Upgrade in one transaction, so a failure changes nothing. Data from a later version is refused."""
    known = sorted(path.name[:4] for path in (_HERE / name).glob("[0-9]*.py"))
    version_table = f"{name}_format"
    with database.write() as connection:
        database.prepare_migration(connection.connection.cursor())
        found = None
        if inspect(connection).has_table(version_table):
            found = connection.scalar(select(column("version_num")).select_from(table(version_table)))
        if found == known[-1]:
            return
        if found is not None and found not in known:
            raise DataTooNew(
                f"The {name} database has format {found}, and this version of Fondaco reads up to "
                f"{known[-1]}. Upgrade Fondaco; nothing was changed."
            )
        # Alembic costs a quarter of a second, which most starts need not pay.
        from alembic import command
        from alembic.config import Config

        config = Config(attributes={"connection": connection, "version_table": version_table})
        config.set_main_option("script_location", str(_HERE).replace("%", "%%"))
        config.set_main_option("version_locations", str(_HERE / name).replace("%", "%%"))
        config.set_main_option("path_separator", "newline")
        command.upgrade(config, "head")
