"""The second wall: a DuckDB instance that reaches only the present query's files."""

import itertools
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from fondaco.engine.models import SERVED, Limits
from fondaco.engine.quoting import literal
from fondaco.engine.worker import macros
from fondaco.engine.worker.sandbox import spill_folder

Connection = duckdb.DuckDBPyConnection


class Database:
    """One instance serves all of a worker's queries, since a new one costs more than a small query.

    Its locked configuration allows one private folder, which holds hard links to the files of the query
    that is running. The links also keep those files readable if a vacuum removes them meanwhile.
    It also allows served files, of which the server gives only that query's.
    """

    def __init__(self, folder: Path, results_fd: int, ranges_fd: int) -> None:
        self._ranges_fd = ranges_fd
        self._is_served = False
        self.results_path = f"/dev/fd/{results_fd}"
        self._links_folder = folder.resolve() / secrets.token_hex(8)
        self._links_folder.mkdir()
        self._links: list[Path] = []
        self._link_numbers = itertools.count()
        self._instance = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "allow_community_extensions": False,
                "allow_persistent_secrets": False,
                "python_enable_replacements": False,
                "enable_external_file_cache": False,
                "temp_directory": str(spill_folder(folder)),
                "threads": 1,
            }
        )
        self._instance.execute(
            f"""
            SET GLOBAL TimeZone = 'UTC';
            SET allowed_directories = [{literal(str(self._links_folder))}, {literal(SERVED)}];
            SET allowed_paths = [{literal(self.results_path)}];
            SET allowed_configs = ['TimeZone'];
            SET enable_external_access = false;
            {macros.definitions()}
            """
        ).fetchall()

    def lock(self, limits: Limits) -> None:
        self._instance.execute(
            f"""
            SET memory_limit = '{limits.memory_mb}MiB';
            SET max_temp_directory_size = '{limits.spill_mb}MiB';
            SET threads = {limits.threads};
            SET lock_configuration = true;
            """
        ).fetchall()

    @contextmanager
    def connection(self, time_zone: str = "UTC", asker: tuple[str, ...] = ()) -> Iterator[Connection]:
        """A connection that leaves nothing behind: its transaction never commits, and its links go."""
        connection = self._instance.cursor()
        try:
            connection.begin()
            if time_zone != "UTC":
                connection.execute(f"SET SESSION TimeZone = {literal(time_zone)}").fetchall()
            if asker:
                connection.execute(macros.introduction(asker)).fetchall()
            yield connection
        finally:
            connection.close()
            while self._links:
                self._links.pop().unlink()

    def admit(self, file: str) -> str:
        """Let the open connection read a file, and return the path to read it by."""
        if not file.startswith(SERVED):
            return self._link(file)
        name, _, copy = file.partition("#")
        # The copy may have been evicted since the server saw it.
        with suppress(FileNotFoundError):
            if copy:
                return self._link(copy)
        if not self._is_served:
            from fondaco.engine.worker.served import ServedFiles

            self._instance.register_filesystem(ServedFiles(socket.socket(fileno=self._ranges_fd)))
            self._is_served = True
        return name

    def _link(self, file: str) -> str:
        link = self._links_folder / f"{next(self._link_numbers)}.parquet"
        os.link(file, link)
        self._links.append(link)
        return str(link)
