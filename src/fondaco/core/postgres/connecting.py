"""Opens connections, and sets each one up."""

import select
from functools import partial
from typing import Any

import psycopg
from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, DisconnectionError

from fondaco.core.database import ENGINE_OPTIONS, UnfitDatabase
from fondaco.core.postgres import values
from fondaco.core.postgres.failures import first_line

_OLDEST_VERSION = 14
_DEFAULTS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
    "target_session_attrs": "read-write",
}
_SET_UP = """
SET search_path = {schema}; SET timezone = UTC; SET jit = off; SET idle_in_transaction_session_timeout = '1h';
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
SELECT set_config(name, 'lz4', false) FROM pg_settings
WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals);
"""
# A queue is often empty when its statistics are taken, and a scan that was planned then is ruinous under a backlog.
_BY_KEY_ONLY = "SET enable_seqscan = off"


def engine_for(url: str, schema: str, connections: int, *, by_key_only: bool) -> Engine:
    address = _parsed(url)
    defaults = {name: value for name, value in _DEFAULTS.items() if name not in address.query}
    engine = create_engine(
        address,
        isolation_level="AUTOCOMMIT",
        connect_args={**defaults, "application_name": "fondaco", "client_encoding": "UTF8"},
        use_native_hstore=False,
        json_serializer=values.as_json,
        **ENGINE_OPTIONS | {"pool_size": connections},
    )
    statements = _SET_UP.format(schema=schema) + _BY_KEY_ONLY * by_key_only
    event.listen(engine, "connect", partial(_set_up, statements), insert=True)
    event.listen(engine, "checkout", _refuse_if_ended)
    return engine


def require_fit(engine: Engine) -> None:
    try:
        with engine.connect() as connection:
            encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
    except (DBAPIError, psycopg.Error) as error:
        reason = first_line(error).removeprefix("connection failed: ")
        raise UnfitDatabase(f"Cannot use the PostgreSQL of FONDACO_DATABASE_URL: {reason}.") from None
    if encoding != "UTF8" or (engine.dialect.server_version_info or ()) < (_OLDEST_VERSION,):
        engine.dispose()
        raise UnfitDatabase(f"FONDACO_DATABASE_URL needs PostgreSQL {_OLDEST_VERSION} or later, and the encoding UTF8.")


def _parsed(url: str) -> URL:
    # After a second @, a piece of the password would pass for the host, and be shown in errors.
    if url.startswith(("postgresql://", "postgres://")) and url.count("@") <= 1:
        try:
            return make_url(url).set(drivername="postgresql+psycopg")
        except (ArgumentError, ValueError):
            pass
    raise UnfitDatabase(
        "Write FONDACO_DATABASE_URL as postgresql://user:password@host:port/database, with %40 for an @ in a part."
    )


def _set_up(statements: str, connection: psycopg.Connection[Any], _record: Any) -> None:
    connection.autocommit = True
    connection.execute(statements.encode(), prepare=False)
    values.adapt(connection)


def _refuse_if_ended(connection: Any, *_rest: Any) -> None:
    """An idle connection has something to read only if the server has ended it. This costs no round trip."""
    watch = select.poll()
    if not connection.closed:
        watch.register(connection.fileno(), select.POLLIN)
    if connection.closed or watch.poll(0):
        raise DisconnectionError
