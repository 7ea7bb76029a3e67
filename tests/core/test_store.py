import sqlite3

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from fondaco.core.migrations import DataTooNew, migrate
from fondaco.core.schema import control
from fondaco.core.sqlite import Sqlite
from fondaco.core.store import Generation, Store, platform_in
from fondaco.streams.schema import inbox
from tests.harness import MovableClock


@pytest.fixture
def database(tmp_path):
    opened = Sqlite(tmp_path / "test.db")
    yield opened
    opened.close()


@pytest.fixture
def store(database):
    migrate(database, "control")
    return Store(database, MovableClock())


@pytest.mark.parametrize(("name", "metadata"), [("control", control), ("inbox", inbox)])
def test_migrations_make_the_tables_that_the_code_declares(database, name, metadata):
    migrate(database, name)
    migrate(database, name)
    with database.read() as db:
        context = MigrationContext.configure(db, opts={"version_table": f"{name}_format"})
        assert compare_metadata(context, metadata) == []


def test_data_of_a_later_version_is_refused(store):
    with store.database.write() as db:
        db.exec_driver_sql("UPDATE control_format SET version_num = '9999'")
    with pytest.raises(DataTooNew, match="format 9999"):
        migrate(store.database, "control")


def test_a_failed_migration_changes_nothing(database, tmp_path):
    with database.write() as db:
        db.exec_driver_sql("CREATE TABLE tokens (in_the_way TEXT)")
    with pytest.raises(Exception, match="already exists"):
        migrate(database, "control")
    assert sqlite3.connect(tmp_path / "test.db").execute("SELECT name FROM sqlite_master").fetchall() == [("tokens",)]


def test_a_generation_rises_only_for_changes_that_matter(store):
    generation = Generation(store, frozenset({"harmless"}))
    for action, expected in [("harmless", 0), ("unheard.of", 1), ("harmless", 1)]:
        with store.transaction() as tx:
            tx.record(platform_in("tenant"), action, "subject")
        assert generation.catch_up() == expected
    generation.close()
