"""The peers, each set up as its own documentation advises."""

import itertools
import json
import os
import tempfile
import time
from contextlib import contextmanager

from fastapi import FastAPI

from bench.product import free_port, serving

do_nothing = FastAPI()


@do_nothing.post("/v1/streams/{table}/events")
async def nothing():
    return {}


@contextmanager
def fastapi_route():
    """On the same event loop and HTTP parser as the product, with its logging off. Yields the port."""
    port = free_port()
    options = ["--host", "127.0.0.1", "--port", port, "--loop", "uvloop", "--http", "httptools", "--no-access-log"]
    lean = ["--no-server-header", "--no-date-header", "--no-proxy-headers"]
    with serving(["-m", "uvicorn", "bench.peers:do_nothing", *options, *lean], port):
        yield port


class ClickHouse:
    """chDB in this process, on disk, with fsync on."""

    def __init__(self, session):
        self.session = session
        self._numbers = itertools.count()

    def query(self, sql):
        return self.session.query(sql, "CSV").bytes().decode()

    def insert(self, path, column_type, settings=""):
        """Returns the new table's name and the seconds that the insert took."""
        table = f"events{next(self._numbers)}"
        self.query(
            f"CREATE TABLE {table} (payload {column_type}) ENGINE = MergeTree ORDER BY tuple() "
            f"SETTINGS fsync_after_insert = 1, fsync_part_directory = 1{settings}"
        )
        source_format = "JSONAsString" if column_type == "String" else "JSONAsObject"
        started = time.perf_counter()
        self.query(f"INSERT INTO {table} SELECT * FROM file('{path}', {source_format})")
        return table, time.perf_counter() - started

    def drop(self, table):
        self.query(f"DROP TABLE {table} SYNC")


@contextmanager
def clickhouse():
    from chdb.session import Session

    with tempfile.TemporaryDirectory() as folder, Session(folder) as session:
        yield ClickHouse(session)


def dlt_seconds(lines):
    """The time that dlt takes to extract, normalise and load these events into DuckDB."""
    os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"
    os.environ["RUNTIME__LOG_LEVEL"] = "ERROR"
    import dlt

    with tempfile.TemporaryDirectory() as folder:
        os.environ["DLT_DATA_DIR"] = folder
        pipeline = dlt.pipeline(
            "bench", pipelines_dir=folder, destination=dlt.destinations.duckdb(f"{folder}/db.duckdb")
        )
        started = time.perf_counter()
        pipeline.run([list(map(json.loads, lines))], table_name="events")
        return time.perf_counter() - started
