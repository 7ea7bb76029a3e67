"""Tables in a bucket, on a real S3 server: what they cost in requests, and what they do when it fails."""

import os
import pickle
import secrets
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fondaco.core.clock import Clock
from fondaco.core.settings import MB, S3Settings
from fondaco.tables import rewriting
from fondaco.tables.bucket import Bucket
from fondaco.tables.delta import Change, Delta
from fondaco.tables.file_cache import FileCache
from fondaco.tables.files import SYSTEM_FIELDS, DataFile
from fondaco.tables.row_files import RowFiles
from fondaco.tables.storage import BucketUnavailable, Storage, UnfitBucket
from tests import shapes
from tests.harness import eventually
from tests.services import SeaweedServer

pytestmark = pytest.mark.slow
SCHEMA = pa.schema(SYSTEM_FIELDS)


@pytest.fixture
def s3():
    return shapes.service(SeaweedServer)


@pytest.fixture
def bucket(s3, tmp_path):
    url = f"s3://{s3.BUCKET}/{secrets.token_hex(6)}"
    return Bucket(url, S3Settings(**s3.keys), FileCache(tmp_path / "cache", 10 * MB))


@contextmanager
def costing(s3, **requests):
    """SeaweedFS counts a HEAD as a GET."""
    before = s3.requests()
    yield
    eventually(lambda: (s3.requests() - before).total() >= sum(requests.values()))
    assert s3.requests() - before == requests


def put(storage, key, content):
    with storage.create(key) as sink:
        sink.write(content)


def read(storage, key):
    with storage.open(key) as source:
        return source.read()


def append(delta, number, **more):
    file = DataFile(f"{number}.parquet", 9, 1, number, number, 10**15 + number, 10**15 + number + 1)
    return delta.commit(delta.snapshot("t"), Change("append", SCHEMA, [file], watermark=number, **more))


@pytest.mark.parametrize("kind", ["disk", "bucket"])
def test_both_kinds_of_storage_do_the_same(kind, bucket, tmp_path):
    storage = pickle.loads(pickle.dumps(bucket if kind == "bucket" else Storage(str(tmp_path / "tables"))))
    put(storage, "t/a/empty.parquet", b"")
    (local := tmp_path / "local").write_bytes(b"taken")
    storage.take(str(local), "pending/b.parquet")
    storage.move(["pending/b.parquet"], "t")
    assert not local.exists() and not storage.exists("pending/b.parquet") and read(storage, "t/b.parquet") == b"taken"
    put(storage, "t/_draft", b"new")
    storage.replace("t/_draft", "t/b.parquet")
    with pytest.raises(KeyError), storage.create("t/abandoned.parquet") as sink:
        sink.write(b"half")
        raise KeyError
    assert sorted(storage.walk("")) == [("t/a/empty.parquet", 0), ("t/b.parquet", 3)]
    assert sorted((each.base_name, each.is_file) for each in storage.list("t")) == [("a", False), ("b.parquet", True)]
    assert (read(storage, "t/b.parquet"), read(storage.uncached, "t/a/empty.parquet")) == (b"new", b"")
    storage.delete_folder("t")
    assert storage.weigh("") == (0, 0)
    with pytest.raises(FileNotFoundError):
        storage.open("t/b.parquet")


@pytest.mark.parametrize("kind", ["disk", "bucket"])
def test_files_that_another_machine_wrote_are_adopted(kind, bucket, tmp_path):
    storage = bucket if kind == "bucket" else Storage(str(tmp_path / "tables"))
    files = RowFiles(Delta(storage, Clock()))
    folder = files.new_folder()
    for name, rows in (("part-1.parquet", 3), ("part-2.parquet", 0), ("_temporary/part-1.parquet", 2)):
        with storage.uncached.create(f"{folder}/{name}") as sink:
            pq.write_table(pa.table({"n": pa.array(range(rows), pa.int64())}), sink)
    files.discard_abandoned()
    (file,) = files.adopt(folder)
    assert (file.rows, list(storage.walk(""))) == (3, [(f"pending/{file.name}", file.size)])


def test_one_request_does_where_one_will(bucket, s3):
    with costing(s3, PUT=1):
        put(bucket, "t/a.parquet", b"rows")
    with costing(s3):
        assert read(bucket, "t/a.parquet") == b"rows"
    with costing(s3, GET=2):
        assert bucket.exists("t/a.parquet") and not bucket.exists("t/b.parquet")
    put(bucket.uncached, "t/b.parquet", b"elsewhere")
    with costing(s3, GET=1), ThreadPoolExecutor(8) as askers:
        assert set(askers.map(read, [bucket] * 8, ["t/b.parquet"] * 8)) == {b"elsewhere"}
    with costing(s3, DELETE=1):
        bucket.delete("t/a.parquet")


def test_a_snapshot_follows_the_log_an_entry_at_a_time(bucket, s3):
    writer, reader = Delta(bucket, Clock()), Delta(bucket, Clock())
    for number in range(1, 26):
        assert append(writer, number, remove=writer.snapshot("t").files[: number % 3 == 0])
        followed, opened = reader.snapshot("t"), reader.snapshot_at("t", None)
        assert (followed.version, followed.watermark, followed.files) == (number - 1, number, opened.files)
    with costing(s3, GET=1):
        assert reader.snapshot("t") is followed
    assert append(writer, 26)
    with costing(s3, GET=2):
        assert reader.snapshot("t").files[-1].name == "26.parquet"
    assert not reader.commit(followed, Change("append", SCHEMA, followed.files[:1], watermark=99))
    assert not writer.commit(followed, Change("append", SCHEMA, followed.files[:1], watermark=99))


def test_the_cache_keeps_to_its_limit_and_to_what_was_used_last(bucket, tmp_path):
    content = os.urandom(MB)
    for number in range(25):
        put(bucket, f"t/{number}.parquet", content)
        assert read(bucket, "t/0.parquet") == content
        assert sum(file.stat().st_size for file in (tmp_path / "cache" / "files").iterdir()) <= 10 * MB
        time.sleep(0.01)
    assert [bucket.downloads.is_cached(f"t/{number}.parquet") for number in (0, 1, 24)] == [True, False, True]
    assert read(bucket, "t/1.parquet") == content
    assert (tmp_path / "cache").stat().st_mode & 0o077 == 0


def test_a_download_that_an_epoch_overtakes_is_not_kept(tmp_path):
    cache = FileCache(tmp_path / "cache", MB)
    with cache.draft() as draft:
        draft.write_bytes(b"old")
        cache.enter(1)
        cache.keep(draft, "s3://b/k")
    assert cache.find("s3://b/k") is None


def test_a_file_that_is_replaced_is_not_read_half_and_half(bucket):
    put(bucket.uncached, "t/a.parquet", b"a" * 6 * MB)
    with bucket.open("t/a.parquet") as source, pytest.raises(BucketUnavailable):
        put(bucket.uncached, "t/a.parquet", b"b" * 6 * MB)
        source.read()


def test_a_bucket_that_hangs_fails_soon_and_is_never_taken_for_empty(bucket, s3):
    hasty = Bucket(bucket.url, S3Settings(**s3.keys, timeout_seconds=0.5))
    append(Delta(bucket, Clock()), 1)
    s3.process.send_signal(signal.SIGSTOP)
    try:
        for ask in (lambda: hasty.exists("t/a"), lambda: Delta(hasty, Clock()).open("t")):
            time.sleep(hasty._s3._rests_until and 2.2)
            started = time.monotonic()
            with pytest.raises(BucketUnavailable):
                ask()
            assert time.monotonic() - started < 10
        with pytest.raises(BucketUnavailable):
            Delta(hasty, Clock()).snapshot("t")
    finally:
        s3.process.send_signal(signal.SIGCONT)


class Forgetful(BaseHTTPRequestHandler):
    """Takes every write, as services without conditions do."""

    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = {
            "GET": b"<ListBucketResult/>",
            "POST": b"<DeleteResult><Deleted><Key>k</Key></Deleted></DeleteResult>",
        }.get(self.command, b"")
        self.send_response(200)
        self.send_header("ETag", '"1"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_PUT = do_POST = do_DELETE = answer


def test_an_unfit_bucket_is_refused_in_one_line(bucket, s3):
    bucket.check()
    assert bucket.weigh("") == (0, 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), Forgetful) as forgetful:
        threading.Thread(target=forgetful.serve_forever, daemon=True).start()
        for url, changed, reason in (
            ("s3://absent", {}, "no such bucket"),
            (bucket.url, {"secret_key": "wrong"}, "keys were refused"),
            (bucket.url, {"endpoint": f"http://127.0.0.1:{forgetful.server_port}"}, "conditional writes"),
        ):
            with pytest.raises(UnfitBucket, match=f"^Cannot use {url}: [^\n]*{reason}[^\n]*$"):
                Bucket(url, S3Settings(**s3.keys | changed)).check()
        forgetful.shutdown()


def test_a_file_is_edited_in_place_while_another_node_edits_its_neighbour(bucket, monkeypatch):
    for name in "ab":
        with bucket.uncached.create(f"t/{name}.parquet") as sink:
            pq.write_table(pa.table({"v": [name, "erased"]}), sink)
    upload = bucket._s3.upload

    def edit(storage, name):
        rewriting.edit_in_place(storage, "t", f"{name}.parquet", lambda rows: rows.slice(0, 1))

    monkeypatch.setattr(bucket._s3, "upload", lambda *file: (upload(*file), edit(bucket.uncached, "b")))
    edit(bucket, "a")
    found = {key: pq.read_table(bucket.uncached.open(key))["v"].to_pylist() for key, _ in bucket.walk("t")}
    assert found == {"t/a.parquet": ["a"], "t/b.parquet": ["b"]}
