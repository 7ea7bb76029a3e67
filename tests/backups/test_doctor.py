import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from fondaco.app import copying
from fondaco.backups.models import BackupFailed
from tests.backups.conftest import Site, batch, contents
from tests.services import free_ports

pytestmark = [pytest.mark.slow, pytest.mark.embedded]


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    """With flushed, inline and staged events, and a table with history."""
    made = Site(tmp_path_factory.mktemp("doctor") / "data", "embedded")
    owner = made.start(streams={"flush_seconds": 3600}, tables={"upkeep_seconds": 3600})
    stream = owner.stream("sales.orders")
    for number in (1, 2, 3):
        owner.send(stream, batch(number))
        owner.flush(stream)
    for number in (4, 5, 6):
        owner.send(stream, batch(number))
    owner.sql("CREATE TABLE sales.totals AS SELECT range AS n FROM range(1000)")
    owner.sql("UPDATE sales.totals SET n = n + 1")
    made.node.platform.flusher.drain = lambda _seconds: None
    made.stop()
    return made.data


@pytest.fixture
def copy(site, stopped):
    made = site()
    shutil.copytree(stopped, made.data)
    return made


def execute(name, statement):
    def damage(data):
        with closing(sqlite3.connect(data / "databases" / f"{name}.db")) as db, db:
            db.execute(statement)

    return damage


def file(pattern, change, place=0):
    def damage(data):
        path = sorted(data.glob(pattern))[place]
        path.write_bytes(change(path.read_bytes())) if change else path.unlink()

    return damage


def zeroed(start, length):
    return lambda data: data[:start] + bytes(length) + data[start + length :]


DAMAGE = {
    "sales.orders__raw: The file .* is missing": file("tables/*/raw/*.parquet", None),
    "0000000000000041-.* is missing": file("tables/*/raw/*.parquet", None, -1),
    "sales.totals: The file .* has 5 bytes": file("tables/*/rows/*.parquet", lambda data: data[:5], -1),
    "01.json is missing": file("tables/*/raw/_delta_log/*.json", None, 1),
    "Delta log of .*/raw cannot be read": file("tables/*/raw/_delta_log/*.json", lambda data: data[:50], 1),
    "Delta log of .*/rows cannot be read": file("tables/*/rows/_delta_log/*.json", None, -1),
    "Delta ends at position 20, and the inbox goes on only after 30": file("tables/*/raw/_delta_log/*.json", None, -1),
    "goes on only after 50": execute("inbox", "DELETE FROM entries WHERE first_id = 41"),
    "up to position 30 and the inbox has counted 0": execute("inbox", "DELETE FROM lanes"),
    "format 9999": execute("control", "UPDATE control_format SET version_num = '9999'"),
    "lacks the table rates": execute("control", "DROP TABLE rates"),
    "refers to one of tenants": execute("control", "DELETE FROM tenants"),
    "damaged|malformed": file("databases/control.db", zeroed(4096 * 20, 4096 * 5)),
    "There is no .*inbox.db": file("databases/inbox.db", None),
    "no secret key": file("secret-key", None),
}


@pytest.mark.parametrize("expected", DAMAGE)
def test_damage_is_found_and_left_as_it_is(copy, run, expected):
    DAMAGE[expected](copy.data)
    before, outcome = contents(copy.data), run(copy, "doctor", "--json")
    errors = [each for each in outcome.answer["findings"] if each["level"] == "error"]
    assert outcome.code == 1 and not outcome.answer["healthy"]
    assert re.search(expected, errors[0]["text"]) and errors[0]["advice"]
    assert contents(copy.data) == before


def test_only_a_deep_look_reads_files_and_history(copy, run):
    assert run(copy, "doctor", "--deep").code == 0
    file("tables/*/raw/*.parquet", zeroed(4, 60))(copy.data)
    file("tables/*/rows/*.parquet", None)(copy.data)
    assert run(copy, "doctor").code == 0
    deep = run(copy, "doctor", "--deep")
    assert deep.code == 1 and "cannot be read as Parquet" in deep.out and "time travel to it fails" in deep.out


def test_a_damaged_installation_makes_no_backup(copy, tmp_path):
    file("tables/*/raw/*.parquet", None)(copy.data)
    with pytest.raises(BackupFailed, match=r"is missing.*fondaco doctor"):
        copying.back_up(copy.settings, str(tmp_path / "backups"))
    assert not list(tmp_path.glob("backups/manifests/*"))


def test_settings_are_questioned(copy, run, tmp_path):
    (copy.data / "token").chmod(0o644)
    variables = {"FONDACO_STREAMS_FLUSH_MB": "1", "FONDACO_BACKUPS__DESTINATION": str(copy.data / "backups")}
    warned = run(copy, "doctor", **variables)
    assert warned.code == 0
    for expected in ("Write FONDACO_STREAMS__FLUSH_MB", "chmod go=", "lost with it", "no backup yet"):
        assert expected in warned.out
    for expected, wrong in {
        "FONDACO_PORT": {"FONDACO_PORT": "many"},
        "in the clear": {"FONDACO_HOST": "192.0.2.1"},
        "Cannot load the TLS": {"FONDACO_TLS_CERT": str(tmp_path / "absent.pem")},
        "give minute, hour": variables | {"FONDACO_BACKUPS__SCHEDULE": "nightly"},
    }.items():
        outcome = run(copy, "doctor", **wrong)
        assert outcome.code == 1 and expected in outcome.out


def test_services_and_the_key_are_tried(site, run):
    cluster, (closed,) = site("cluster"), free_ports(1)
    operator = cluster.start()
    assert run(cluster, "doctor").code == 0
    for expected, wrong in {
        "Cannot use the PostgreSQL": {"FONDACO_DATABASE_URL": f"postgresql://fondaco:hush@127.0.0.1:{closed}/none"},
        "error   storage": {"FONDACO_S3__SECRET_KEY": "hush"},
        "not the key of this installation": {"FONDACO_SECRET_KEY": "hush" * 8},
    }.items():
        outcome = run(cluster, "doctor", **wrong)
        assert outcome.code == 1 and expected in outcome.out and "hush" not in outcome.out
    operator.call("PUT", "/kafka/clusters/gone", {"servers": [f"127.0.0.1:{closed}"]})
    operator.call("PUT", "/spark/clusters/gone", {"address": f"127.0.0.1:{closed}"})
    assert "does not open 1 of the secrets" in run(cluster, "doctor", FONDACO_SECRET_KEY="hush" * 8).out
    cluster.stop()
    found = run(cluster, "doctor").out
    assert (
        "error   kafka       gone:" in found and "error   spark       gone:" in found and "No node is running" in found
    )
