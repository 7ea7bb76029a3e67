import json
import secrets
import shutil
import stat
from datetime import timedelta

import pytest
from prometheus_client import REGISTRY

from fondaco.app import copying
from fondaco.app.backends import open_database
from fondaco.app.directory import CannotStart
from fondaco.backups import cuts, taking
from fondaco.backups.place import Place
from fondaco.client import Client
from fondaco.core.errors import FondacoError
from fondaco.doctor.examination import examine
from fondaco.streams.submissions import Move, Submission
from tests import shapes
from tests.backups.conftest import BUSY, Load, Site, batch, contents, erase
from tests.harness import MovableClock, eventually, refused
from tests.privacy.remains import remains

pytestmark = [pytest.mark.slow, pytest.mark.embedded]
QUIET = {"streams": {"flush_seconds": 3600}, "usage": {"flush_seconds": 3600}}


def errors_in(site):
    return [each for each in examine(site.settings, deep=True) if each.level == "error"]


def during_files(monkeypatch, action):
    """Once, after the databases have been copied."""
    original, due = taking.cut_of, [action]

    def cut_of(*arguments):
        while due:
            due.pop()()
        return original(*arguments)

    monkeypatch.setattr(taking, "cut_of", cut_of)


@pytest.mark.parametrize(("shape", "other"), [("embedded", "cluster"), ("cluster", "embedded")])
def test_a_busy_system_is_restored_into_the_other_shape_with_each_event_once(site, tmp_path, monkeypatch, shape, other):
    s3 = shapes.services()[1]
    source = site(shape, s3=s3.keys, secret_key=secrets.token_hex(32))
    place = f"s3://{s3.BUCKET}/{secrets.token_hex(6)}" if shape == "cluster" else str(tmp_path / "backups")
    with Load(user := source.start(**BUSY)) as load:
        copying.back_up(source.settings, place)
        assert errors_in(source) == []
        sent, written = load.sent, load.written
        during_files(
            monkeypatch, lambda: (now := load.sent, eventually(lambda: load.sent > now + 6), user.flush(load.stream))
        )
        made = copying.back_up(source.settings, place, keep=1)
    assert len(made.removed) == 1 and made.backup.copied_bytes < made.backup.bytes
    source.stop()

    target = site(other, s3=s3.keys, secret_key=source.shared["secret_key"])
    copying.restore(target.settings, place)
    target.start()
    user = target.as_seen_by(user)
    tally = f"SELECT count(*), count(DISTINCT (batch, line)), max(batch) FROM {load.stream}"
    ((events, distinct, last),) = user.sql(tally)
    assert events == distinct == 10 * last and sent <= last < load.sent
    for number in range(1, load.sent + 1):
        user.send(load.stream, batch(number), Idempotency_Key=f"batch-{number}")
    user.flush(load.stream)
    assert user.sql(tally) == [[10 * load.sent, 10 * load.sent, load.sent]]
    rows = user.column("SELECT n FROM sales.ledger ORDER BY n")
    assert rows == list(range(len(rows))) and len(rows) > written
    for version in (0, 1, written):
        assert user.column(f"SELECT count(*) FROM sales.ledger AT (VERSION => {version})") == [version + 1]
    user.sql("INSERT INTO sales.ledger VALUES (-1)")
    assert errors_in(target) == []


def test_the_fixed_commands_keep_secrets_masks_and_bookmarks(site, run, tmp_path, monkeypatch):
    source, target, place = site(), site(), tmp_path / "backups"
    owner = source.start(**QUIET)
    stream, analyst = owner.stream("sales.orders"), owner.new_user("analyst")
    owner.send(stream, [{"email": "buyer@example.org"}])
    owner.flush(stream)
    owner.send(stream, [{"email": "unflushed@example.org"}])
    owner.call("PATCH", f"/tables/{stream}/masks", {"set": [{"path": "email", "method": "hash"}]})
    owner.grant(stream, analyst.name)
    hashed = analyst.column(f"SELECT email FROM {stream} ORDER BY _id")
    inbox = source.node.platform.inbox
    inbox.store(Submission([], moves=[Move("topic/0", None, b"before")]))

    def go_on():
        inbox.store(Submission([], moves=[Move("topic/0", b"before", b"after")]))
        owner.send(stream, [{"email": "late@example.org"}])
        owner.flush(stream)

    during_files(monkeypatch, go_on)
    assert run(source, "backup", place, "--data", source.data).code == 0
    assert {stat.S_IMODE(path.stat().st_mode) for path in [place, *place.rglob("*")]} == {0o600, 0o700}
    assert not list(place.glob("files/*/typed"))
    assert "verified" in run(target, "restore", place, "--data", target.data).out
    target.start()
    assert target.as_seen_by(analyst).column(f"SELECT email FROM {stream} ORDER BY _id") == hashed
    assert len(hashed) == 2 and "@" not in hashed[0]
    assert target.node.platform.inbox.bookmarks.get("topic/0") == b"before"
    assert (target.data / "secret-key").read_text() == (source.data / "secret-key").read_text()


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    source = Site(tmp_path_factory.mktemp("source") / "data", "embedded")
    owner = source.start()
    owner.send(owner.stream("sales.orders"), [{"n": 1}])
    source.stop()
    copying.back_up(source.settings, str(source.data.parent / "backups"))
    return source


@pytest.fixture
def place(made, tmp_path):
    return shutil.copytree(made.data.parent / "backups", tmp_path / "backups")


@pytest.mark.parametrize("pattern", ["files/*/raw/0*.parquet.*", "databases/*/control.tokens", "manifests/*"])
def test_damage_is_found_and_leaves_nothing_to_serve(site, place, pattern):
    target, (victim,) = site(), place.glob(pattern)
    whole = victim.read_bytes()
    victim.write_bytes(whole[:-30] + bytes([whole[-30] ^ 1]) + whole[-29:])
    with pytest.raises(FondacoError, match=r"checksum|damaged"):
        copying.restore(target.settings, str(place))
    if target.data.exists():
        with pytest.raises(CannotStart, match="has not finished"):
            open_database(target.settings, "control")
    victim.write_bytes(whole)
    copying.restore(target.settings, str(place))
    assert errors_in(target) == []


def test_what_cannot_be_right_is_refused(site, made, place, run, tmp_path):
    before, target = contents(made.data), site()
    assert "not empty" in run(made, "restore", place).err
    assert "among the tables" in run(made, "backup", made.data / "tables" / "copy").err
    assert contents(made.data) == before
    assert "not a Fondaco data directory" in run(target, "backup", tmp_path / "nothing").err
    assert "s3://bucket/prefix" in run(made, "backup", "ftp://backups").err
    assert "secret key" in run(target, "restore", place, FONDACO_SECRET_KEY="k" * 32).err
    assert "holds no backup" in run(target, "restore", place, "--id", "../x").err
    assert not target.data.exists()
    assert run(target, "restore", place).code == 0
    assert "not empty" in run(target, "restore", place).err
    (other := site()).start()
    assert "another installation" in run(other, "backup", place).err
    (manifest,) = place.glob("manifests/*")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 2}))
    assert "data_too_new" in run(site(), "restore", place).err
    manifest.rename(place / "partial" / manifest.name)
    assert "no finished backup" in run(site(), "restore", place).err


def test_a_backup_replaces_a_lost_copy_and_spares_one_under_way(site, made, place, monkeypatch):
    next(place.glob("files/*/raw/0*.parquet.*")).unlink()
    during_files(monkeypatch, lambda: copying.back_up(made.settings, str(place), keep=1))
    slow = copying.back_up(made.settings, str(place)).backup
    assert len(Place.at(str(place), made.settings.s3).ids()) == 2
    copying.restore((target := site()).settings, str(place), slow.id)
    assert errors_in(target) == []


def test_a_file_that_vacuum_takes_meanwhile_is_passed_over(made, place, monkeypatch):
    (orphan := next(made.data.glob("tables/*/raw")) / "orphan.parquet").write_bytes(b"unused")

    def blocks_of(storage, key, original=taking.blocks_of):
        if key.endswith(orphan.name):
            orphan.unlink()
        return original(storage, key)

    monkeypatch.setattr(taking, "blocks_of", blocks_of)
    copying.back_up(made.settings, str(place))
    assert not orphan.exists() and not list(place.rglob("orphan*"))


def test_a_log_that_is_cleaned_just_after_its_cut_is_not_passed_off_as_whole(made, place, monkeypatch):
    monkeypatch.setattr(taking, "_ATTEMPTS", 1)
    monkeypatch.setattr(cuts, "log_entries", lambda *_: [])
    with pytest.raises(FondacoError, match="was being cleaned"):
        copying.back_up(made.settings, str(place), keep=1)


def test_no_backup_is_made_with_another_key_or_of_a_directory_that_has_moved(site, place, run):
    copying.restore((source := site()).settings, str(place))
    before = contents(place)
    assert "must stay the same" in run(source, "backup", place, "--keep", 1, FONDACO_SECRET_KEY="k" * 32).err
    (source.data / "moved").write_text("s3://lake/fondaco")
    assert "has moved" in run(source, "backup", place, "--keep", 1).err
    assert contents(place) == before


def test_rows_that_an_erasure_overtook_are_not_left_in_the_backup(site, tmp_path, monkeypatch):
    source, place = site(), tmp_path / "backups"
    owner = source.start(**QUIET)
    owner.send(owner.stream("sales.orders"), [{"email": "unflushed@example.org"}])
    during_files(monkeypatch, lambda: erase(owner, "unflushed@example.org"))
    copying.back_up(source.settings, str(place))
    assert list(place.glob("databases/*/inbox.lanes")) and not list(place.glob("databases/*/inbox.entries"))


def test_erased_people_leave_the_backups(site, run, tmp_path, monkeypatch):
    source, place = site(), tmp_path / "backups"
    owner = source.start(**QUIET)
    stream = owner.stream("sales.orders")
    for name in ("first", "second"):
        owner.send(stream, [{"email": f"{name}@example.org"}, {"email": "stays@example.org"}])
        owner.flush(stream)
    old = run(source, "backup", place, "--json").answer
    erase(owner, "first@example.org")
    during_files(monkeypatch, lambda: erase(owner, "second@example.org"))
    assert run(source, "backup", place, "--json").answer["removed"] == []
    assert [each["predates_erasure"] for each in run(site(), "restore", place, "--list", "--json").answer] == [
        False,
        True,
    ]
    assert "--with-erased" in run(site(), "restore", place, "--id", old["id"]).err
    assert run(site(), "restore", place, "--id", old["id"], "--with-erased").code == 0
    assert remains(place, "first@example.org")

    last = run(source, "backup", place, "--json", FONDACO_BACKUPS__ERASED_DAYS="0").answer
    assert last["removed"] == [old["id"]]
    assert remains(place, "first@example.org", "second@example.org") == []
    copying.restore((target := site()).settings, str(place))
    restored = target.start()
    restored.send(stream, [{"email": "second@example.org"}])
    assert restored.column(f"SELECT email FROM {stream}") == ["stays@example.org"] * 2
    assert restored.column(f"SELECT count(*) FROM {stream}__raw AT (VERSION => 0)") == [1]


def test_the_server_keeps_a_schedule_and_tells_of_failures(site, tmp_path):
    place, clock = tmp_path / "backups", MovableClock()
    source = site(backups={"destination": str(place), "schedule": "@daily", "keep": 2})
    operator = source.start(clock)
    backups, (job,) = Client(operator.url, operator.token).backups, source.node.platform.services.backups.jobs

    def ended(known):
        return eventually(lambda: [e for e in backups.list() if e.id not in known and e.state in ("done", "failed")])[0]

    assert backups.list() == []
    for method in ("GET", "POST"):
        with refused("access_denied"):
            operator.new_tenant().call(method, "/backups")
    ids = [backups.start().id]
    assert ended([]).id == ids[0]
    for _ in range(2):
        clock.advance(days=1)
        job.wake.set()
        ids.append(ended(ids).id)
    eventually(lambda: [each.id for each in backups.list()] == [ids[2], ids[1]])
    since = (clock.now() - timedelta(minutes=1)).timestamp()
    eventually(lambda: REGISTRY.get_sample_value("fondaco_last_backup_timestamp_seconds") > since)

    shutil.rmtree(place)
    place.touch()
    backups.start()
    assert ended(ids).state == "failed"
    assert [each["kind"] for each in operator.call("GET", "/notifications")["notifications"]] == ["backup.failed"]
    assert REGISTRY.get_sample_value("fondaco_job_failures_total", {"job": "backup"})
