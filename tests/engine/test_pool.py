"""Workers keep to their limits, and go away when they should."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

from fondaco.engine.errors import InvalidSql, QueryOutOfMemory, QueryTimeout, WorkerFailed
from fondaco.engine.models import Part, Relation
from tests.engine.harness import LIMITS, Engine, parquet_relation, running_engine

ENDLESS = "SELECT sum(hash(range)) FROM range(1000000000000000)"
ENDLESS_ROWS = "FROM range(1000000000000000)"


@pytest.fixture
def engine(tmp_path) -> Iterator[Engine]:
    with running_engine(tmp_path) as engine:
        yield engine


def workers(parent: psutil.Process | None = None, scratch: Path | str = "") -> list[psutil.Process]:
    """The live workers, oldest first."""
    folders = {}
    for child in (parent or psutil.Process()).children():
        try:
            command = child.cmdline()
        except psutil.NoSuchProcess:
            continue
        if "fondaco.engine.worker" in command and command[-4].startswith(str(scratch)):
            folders[child] = int(command[-4].rpartition("-")[2])
    return sorted(folders, key=folders.__getitem__)


def has_ended(process: psutil.Process) -> bool:
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def until(condition: Callable[[], object]) -> None:
    for _ in range(2000):
        if condition():
            return
        await asyncio.sleep(0.01)
    raise AssertionError("the condition never came true")


def used_worker(engine: Engine) -> psutil.Process:
    engine.rows("SELECT 1")
    return workers(scratch=engine.scratch)[0]


def test_timeout_kills_the_query_and_spares_other_warehouses(engine):
    async def race():
        slow = asyncio.create_task(engine.fetch(ENDLESS, limits=replace(LIMITS, timeout_seconds=0.5)))
        assert b"[[1]]" in await engine.fetch("SELECT 1", key="other")
        await slow

    worker = used_worker(engine)
    with pytest.raises(QueryTimeout, match=r"0\.5 seconds"):
        engine.wait(race())
    engine.wait(until(lambda: has_ended(worker)))
    assert engine.rows("SELECT 1") == [[1]]


@pytest.mark.parametrize("format", ["csv", "arrow", "parquet"])
def test_stalled_consumer_holds_the_query_back_until_its_deadline(engine, format):
    async def stall():
        async with engine.pool.session("warehouse", replace(LIMITS, timeout_seconds=1.5)) as session:
            await session.analyze(ENDLESS_ROWS)
            chunks = session.run([], format)
            assert len(await anext(chunks)) < 4 << 20
            await until(lambda: has_ended(worker))
            await anext(chunks)

    worker = used_worker(engine)
    with pytest.raises(QueryTimeout):
        engine.wait(stall())


def test_cancelling_stops_the_query(engine):
    async def cancel():
        query = asyncio.create_task(engine.fetch(ENDLESS))
        await asyncio.sleep(0.1)
        query.cancel()
        await until(lambda: has_ended(worker))
        assert query.cancelled()

    worker = used_worker(engine)
    engine.wait(cancel())
    assert engine.rows("SELECT 1") == [[1]]


def test_leaving_early_stops_the_query(engine):
    async def leave():
        async with engine.pool.session("warehouse", LIMITS) as session:
            await session.analyze(ENDLESS_ROWS)
            await anext(session.run([], "csv"))
        await until(lambda: has_ended(worker))

    worker = used_worker(engine)
    engine.wait(leave())
    assert engine.run("SELECT 1 AS a", format="csv") == b"a\r\n1\r\n"


def test_cancelling_while_a_worker_starts_leaks_none(engine):
    async def cancel():
        queries = [asyncio.create_task(engine.fetch(ENDLESS)) for _ in range(4)]
        await asyncio.sleep(0)
        for query in queries:
            query.cancel()
        await asyncio.sleep(0.3)
        await until(lambda: engine.pool.worker_count == len(workers(scratch=engine.scratch)) == 1)

    engine.wait(cancel())


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT repeat('x', 3000000000)",
        "SELECT max(repeat('x', 1000000 + range)) FROM range(2048)",
        "SELECT len(list(range)) FROM range(1000000000)",
    ],
)
def test_memory_bomb_is_stopped(engine, sql):
    with pytest.raises(QueryOutOfMemory, match="256 MB"):
        engine.run(sql)
    assert engine.rows("SELECT 1") == [[1]]


@pytest.mark.slow
def test_large_sort_spills_up_to_its_limit(engine):
    sql = """SELECT max(n) FROM (
        SELECT row_number() OVER (ORDER BY hash(range)) + range * 0 AS n FROM range(8000000))"""
    assert engine.rows(sql, limits=replace(LIMITS, memory_mb=100, spill_mb=1000)) == [[8_000_000]]
    with pytest.raises(QueryOutOfMemory):
        engine.rows(sql, limits=replace(LIMITS, memory_mb=100, spill_mb=1))


def test_deep_nesting_is_refused_and_long_expressions_are_not(engine):
    assert engine.rows("SELECT " + " + ".join(["1"] * 500) + " AS n") == [[500]]
    for opening, closing in [("abs(", ")"), ("(SELECT ", ")"), ("[", "]"), ("1 + ", "")]:
        with pytest.raises(InvalidSql):
            engine.rows("SELECT " + opening * 5_000 + "1" + closing * 5_000)
    parameter = []
    for _ in range(20_000):
        parameter = [parameter]
    with pytest.raises(InvalidSql, match="nested"):
        engine.rows("SELECT ?", [parameter])


def test_death_of_a_worker_fails_only_its_query(engine):
    async def kill():
        query = asyncio.create_task(engine.fetch(ENDLESS))
        await asyncio.sleep(0.1)
        worker.kill()
        await query

    worker = used_worker(engine)
    with pytest.raises(WorkerFailed):
        engine.wait(kill())
    assert engine.rows("SELECT 1") == [[1]]


def test_dead_idle_and_spare_workers_are_replaced(engine):
    engine.rows("SELECT 1")
    engine.wait(until(lambda: engine.pool.worker_count == 2))
    for worker in workers(scratch=engine.scratch):
        worker.kill()
        engine.wait(until(lambda worker=worker: has_ended(worker) and worker.num_threads() == 1))
    assert engine.rows("SELECT 1") == [[1]]


def test_worker_serves_one_key_and_survives_bad_sql(engine):
    for _ in range(3):
        with pytest.raises(InvalidSql):
            engine.rows("SELECT nope")
    first = used_worker(engine)
    engine.wait(until(lambda: engine.pool.worker_count == 2))
    engine.rows("SELECT 1", key="other")
    engine.wait(until(lambda: engine.pool.worker_count == 3))
    assert first.cmdline()[-4].endswith("worker-0")


def test_idle_workers_are_bounded_and_expire_down_to_the_spare(tmp_path):
    with running_engine(tmp_path, idle_seconds=1, max_idle=1) as engine:
        for key in "abc":
            engine.rows("SELECT 1", key=key)
        assert engine.pool.worker_count <= 2
        engine.wait(until(lambda: engine.pool.worker_count == len(list(engine.scratch.iterdir())) == 1))
        assert len(workers(scratch=engine.scratch)) == 1
    assert not workers(scratch=engine.scratch)
    assert not list(engine.scratch.iterdir())


def test_running_query_survives_the_removal_of_its_files(engine, tmp_path):
    files = [tmp_path / f"{number}.parquet" for number in range(8)]
    for file in files:
        columns = parquet_relation(file, "FROM range(200000)").columns

    async def read():
        async with engine.pool.session("warehouse", LIMITS) as session:
            await session.analyze("FROM t")
            chunks = session.run([Relation(columns, (Part("parquet", tuple(map(str, files))),))], "csv")
            first = await anext(chunks)
            for file in files:
                file.unlink()
            return first + b"".join([chunk async for chunk in chunks])

    assert engine.wait(read()).count(b"\n") == 1 + 8 * 200_000
    engine.wait(until(lambda: not list(engine.scratch.rglob("*.parquet"))))


def test_worker_has_low_priority_no_secrets_and_no_part_in_ctrl_c(tmp_path, monkeypatch):
    monkeypatch.setenv("FONDACO_TOKEN", "tweet")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "tweet")
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    with running_engine(tmp_path) as engine:
        worker = used_worker(engine)
        assert "tweet" not in worker.environ().values()
        assert worker.nice() > psutil.Process().nice() or worker.nice() == 19
        assert os.getpgid(worker.pid) != os.getpgid(0)
        worker.send_signal(signal.SIGINT)
        worker.send_signal(signal.SIGTERM)
        assert engine.rows("SELECT hour(TIMESTAMPTZ '2030-01-31 12:00+00')") == [[12]]
        assert not has_ended(worker)


def test_server_never_loads_duckdb_and_takes_its_workers_with_it(tmp_path):
    script = f"""if True:
        import asyncio, pathlib, sys
        from fondaco.engine.models import Limits
        from fondaco.engine.pool import WorkerPool

        async def main():
            pool = WorkerPool(pathlib.Path(sys.argv[1]), 60)
            await pool.start()
            async with pool.session("warehouse", {LIMITS!r}) as session:
                await session.analyze({ENDLESS!r})
                asyncio.get_running_loop().call_later(0.3, lambda: print("duckdb" in sys.modules, flush=True))
                await anext(session.run([], "json"))

        asyncio.run(main())
    """
    with subprocess.Popen([sys.executable, "-c", script, tmp_path / "scratch"], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline() == b"False\n"
            busy_and_spare = workers(psutil.Process(server.pid))
        finally:
            server.kill()
    assert len(busy_and_spare) == 2
    asyncio.run(until(lambda: all(map(has_ended, busy_and_spare))))
