import shutil
from contextlib import closing

import pytest
from sqlalchemy import inspect

from fondaco.app import copying
from fondaco.app.backends import connect, open_database
from fondaco.app.directory import CannotStart
from fondaco.backups import filling
from fondaco.backups.rows import snapshot_of, tables_in, write_rows
from fondaco.core import migrations
from fondaco.core.errors import NotFound
from tests.backups.conftest import batch, contents, erase

pytestmark = [pytest.mark.slow, pytest.mark.embedded]
SECOND_REVISION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9000", "{first}"

def upgrade():
    op.add_column("{table}", sa.Column("note", sa.String()))
    op.execute("{statement}")
"""


def rows_of(site):
    with (
        closing(connect(site.settings, "control")) as control,
        closing(connect(site.settings, "inbox")) as inbox,
        snapshot_of({"control": control, "inbox": inbox}) as found,
    ):
        return {
            (name, each.format, table.name, *table.columns): sorted(map(repr, table.rows))
            for name, each in found.items()
            for table in each.tables
        }


def test_an_installation_moves_after_a_failed_attempt(site, run, monkeypatch):
    source, cluster = site(), site("cluster")
    owner = source.start()
    stream, robot = owner.stream("sales.orders", description="nul \0 and \1"), owner.new_account("robot")
    owner.send(stream, batch(5))
    owner.grant(stream, robot.name)
    owner.sql(f"CREATE TABLE sales.totals AS SELECT count(*) AS n FROM {stream}")
    to = ["migrate", "--data", source.data, "--json"]
    cluster.shared["secret_key"] = None
    assert "another Fondaco server is using it" in run(cluster, *to).err
    source.stop()
    before = contents(source.data)
    assert "must stay the same" in run(cluster, *to, FONDACO_SECRET_KEY="k" * 32).err

    with monkeypatch.context() as patched:
        patched.setattr(filling, "blocks_of", lambda *_: [b"what a faulty bucket gives back"])
        assert "reads back differently" in run(cluster, *to).err
    cluster.shared["secret_key"] = key = (source.data / "secret-key").read_text()
    with pytest.raises(CannotStart, match="has not finished"):
        open_database(cluster.settings, "control")
    assert contents(source.data) == before

    cluster.shared["secret_key"] = None
    moved = run(cluster, *to).answer
    assert moved["rows"] and "secret-key" in moved["settings"]["FONDACO_SECRET_KEY"]
    assert "not empty" in run(cluster, *to).err
    assert contents(source.data) == before | {"moved": f"{cluster.shared['storage_url']}\n".encode()}
    with pytest.raises(CannotStart, match="has moved"):
        source.start()

    cluster.shared["secret_key"] = key
    operator = cluster.start()
    operator.send(stream, batch(1))
    assert cluster.as_seen_by(robot).column(f"SELECT count(*) FROM {stream}") == [20]
    assert operator.column("FROM sales.totals") == [10]
    assert operator.call("GET", f"/streams/{stream}")["description"] == "nul \0 and \1"
    assert run(cluster, "doctor", "--deep").code == 0
    assert "not the key" in run(cluster, "backup", source.data / "backups", FONDACO_SECRET_KEY="k" * 32).err


def test_sequences_go_on_after_the_rows_and_rows_may_refer_to_later_ones(site):
    with closing(connect(site("cluster").settings, "control")) as database, database.write() as db:
        database.prepare_migration(db.connection.cursor())
        db.exec_driver_sql("CREATE TABLE things (id SERIAL PRIMARY KEY, next INT REFERENCES things)")
        write_rows(db, *tables_in(db, "control"), ["id", "next"], [[n, 500] for n in range(1, 501)])
        assert db.exec_driver_sql("INSERT INTO things DEFAULT VALUES RETURNING id").scalar() == 501
        assert db.exec_driver_sql("SELECT count(next) FROM things").scalar() == 500


@pytest.mark.parametrize("shape", ["embedded", "cluster"])
def test_an_upgrade_is_whole_or_nothing_and_can_be_gone_back_from(site, shape, tmp_path, monkeypatch):
    source, revisions = site(shape), shutil.copytree(migrations.REVISIONS, tmp_path / "revisions")
    owner = source.start()
    owner.send(stream := owner.stream("sales.orders"), [{"email": "before@example.org"}])
    source.stop()
    before, firsts = rows_of(source), {name: migrations.latest_format(name) for name in ("control", "inbox")}

    def release(name, table, statement):
        text = SECOND_REVISION.format(first=firsts[name], table=table, statement=statement)
        (revisions / name / "9000_notes.py").write_text(text)

    with monkeypatch.context() as upgraded:
        upgraded.setattr(migrations, "REVISIONS", revisions)
        release("control", "tenants", "UPDATE tenants SET note = 'new'")
        release("inbox", "receipts", "UPDATE no_such_table SET note = 'new'")
        with pytest.raises(Exception, match="no_such_table"):
            open_database(source.settings, "control")
        assert rows_of(source) == before

        release("inbox", "receipts", "DELETE FROM receipts")
        owner = source.start()
        with source.node.platform.store.read() as db:
            assert "note" in [each["name"] for each in inspect(db).get_columns("tenants")]
        owner.send(stream, [{"email": "after@example.org"}])
        owner.flush(stream)
        copying.back_up(source.settings, place := str(tmp_path / "backups"), before_upgrade=True)
        # The new version takes a backup of the old format too.
        copying.restore((newer := site(secret_key=source.shared["secret_key"])).settings, place)
        assert {key[1] for key in rows_of(newer)} == {"9000"}

        assert "the copy made before an upgrade" in erase(owner, "before@example.org")["also"]
        with pytest.raises(NotFound, match="no copy from before an upgrade"):
            copying.back_up(source.settings, place, before_upgrade=True)
        source.stop()

    copying.restore((older := site(secret_key=source.shared["secret_key"])).settings, place)
    assert older.start().column(f"SELECT email FROM {stream}") == ["before@example.org"]
