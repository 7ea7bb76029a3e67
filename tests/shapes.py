"""With SHAPE=cluster, every server of the tests keeps its data in PostgreSQL and S3."""

import atexit
import os
from functools import cache

import psycopg

from tests.services import PostgresServer, SeaweedServer, new_installation

IS_CLUSTER = os.environ.get("SHAPE") == "cluster"


@cache
def service(kind):
    """One of each kind for each process of the tests."""
    started = kind()
    atexit.register(started.remove)
    return started


def services():
    # A library that is handed an s3:// address by mistake must not look for it on the internet.
    os.environ["AWS_ENDPOINT_URL"] = service(SeaweedServer).endpoint
    return [service(PostgresServer), service(SeaweedServer)]


@cache
def settings_for(data):
    """The same for the same directory, so that a restart finds its data."""
    return new_installation(*services()) if IS_CLUSTER else {}


def control_store_of(data):
    """What someone who got hold of it would have."""
    if not IS_CLUSTER:
        return b"".join(path.read_bytes() for path in (data / "databases").glob("control.db*"))
    with psycopg.connect(settings_for(data)["database_url"]) as connection:
        connection.execute("SET bytea_output = escape")
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'fondaco_control'").fetchall()
        rows = [
            row for (name,) in tables for row in connection.execute(f"SELECT t::text FROM fondaco_control.{name} t")
        ]
    return "".join(text for (text,) in rows).encode()


def as_variables(settings, prefix="FONDACO_"):
    found = {}
    for name, value in settings.items():
        key = prefix + name.upper()
        found |= as_variables(value, f"{key}__") if isinstance(value, dict) else {key: str(value)}
    return found
