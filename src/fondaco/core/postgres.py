"""A schema in PostgreSQL, which several nodes share."""

import re
import select
import threading
from contextlib import nullcontext
from typing import Any

from sqlalchemy import create_engine, event, make_url
from sqlalchemy.exc import DisconnectionError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.schema import CreateColumn
from sqlalchemy.sql.compiler import DDLCompiler

from fondaco.core.database import ENGINE_OPTIONS, Database

_CONNECTING = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 30_000}


class Postgres(Database):
    def __init__(self, url: str, name: str, lease_seconds: float, *, one_writer: bool) -> None:
        """Without `one_writer`, transactions run side by side and must lock what they read."""
        self.schema = f"fondaco_{name}"
        options = f"-c search_path={self.schema} -c timezone=UTC -c synchronous_commit=on"
        engine = create_engine(
            make_url(url).set(drivername="postgresql+psycopg"),
            isolation_level="AUTOCOMMIT",
            connect_args={**_CONNECTING, "options": options, "application_name": "fondaco"},
            **ENGINE_OPTIONS,
        )
        event.listen(engine, "checkout", _refuse_if_ended)
        self._lock_all = f"SELECT pg_advisory_xact_lock(hashtextextended('{self.schema}', 0))"
        # The server ends the transaction of a node that has stalled, which frees its locks and voids its commit.
        begin = f"BEGIN; SET LOCAL idle_in_transaction_session_timeout = {round(lease_seconds * 1000)}"
        super().__init__(
            engine,
            threading.Lock() if one_writer else nullcontext(),
            "BEGIN ISOLATION LEVEL REPEATABLE READ",
            f"{begin}; {self._lock_all}" if one_writer else begin,
        )

    def prepare_migration(self, cursor: Any) -> None:
        cursor.execute(self._lock_all)
        cursor.execute("SELECT to_regnamespace(%s)", [self.schema])
        # IF NOT EXISTS would need the right to create one even where it exists.
        if cursor.fetchone()[0] is None:
            cursor.execute(f"CREATE SCHEMA {self.schema}")


def _refuse_if_ended(connection: Any, *_rest: Any) -> None:
    """An idle connection has something to read only if the server has ended it. This costs no round trip."""
    watch = select.poll()
    if not connection.closed:
        watch.register(connection.fileno(), select.POLLIN)
    if connection.closed or watch.poll(0):
        raise DisconnectionError


@compiles(CreateColumn, "postgresql")
def _ordered_by_bytes(create: CreateColumn, compiler: DDLCompiler, **options: Any) -> str:
    """Names are paged and searched by ranges, which a language's collation would break."""
    text = compiler.visit_create_column(create, **options)  # type: ignore[no-untyped-call]
    return str(re.sub(r" VARCHAR(?= |$)", ' VARCHAR COLLATE "C"', text, count=1))
