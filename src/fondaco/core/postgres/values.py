"""Makes PostgreSQL take and give the same values as SQLite, so that no query has to know of two databases."""

import json
import re
from typing import Any, Self

import msgspec
import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.schema import CreateColumn
from sqlalchemy.sql.compiler import DDLCompiler

_MOST_PARAMETERS = 65_535


def adapt(connection: psycopg.Connection[Any]) -> None:
    connection.cursor_factory = _Cursor
    for dumper in (_BinaryTextDumper, _TextDumper):
        connection.adapters.register_dumper(str, dumper)
    for name in ("text", "varchar"):
        connection.adapters.register_loader(name, _TextLoader)
    connection.adapters.register_loader("numeric", _NumberLoader)


def as_json(value: object) -> str:
    """PostgreSQL refuses NaN and infinity in JSON, so they become null."""
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        return msgspec.json.encode(value).decode()


class _TextDumper(Dumper):
    """PostgreSQL's text has no NUL. The bytes 0 and 1 are stored as 1 1 and 1 2, which keeps their order."""

    def dump(self, text: str) -> bytes:
        return text.encode().replace(b"\1", b"\1\2").replace(b"\0", b"\1\1")


class _BinaryTextDumper(_TextDumper):
    format = psycopg.pq.Format.BINARY
    oid = psycopg.postgres.types["text"].oid


class _TextLoader(Loader):
    def load(self, data: Buffer) -> str:
        text = str(data, "utf-8")
        return text.replace("\1\1", "\0").replace("\1\2", "\1") if "\1" in text else text


class _NumberLoader(Loader):
    """No column is a decimal, but sums and means of whole numbers are."""

    def load(self, data: Buffer) -> int | float:
        digits = bytes(data)
        return float(digits) if b"." in digits else int(digits)


class _Cursor(psycopg.Cursor[Any]):
    def execute(self, query: Any, params: Any = None, **options: Any) -> Self:
        if params and len(params) > _MOST_PARAMETERS:
            query, params = psycopg.ClientCursor(self.connection).mogrify(query, params), None
        return super().execute(query, params, **options)


@compiles(CreateColumn, "postgresql")
def _ordered_by_bytes(create: CreateColumn, compiler: DDLCompiler, **options: Any) -> str:
    """Names are paged and searched by ranges, which a language's collation would break."""
    text = compiler.visit_create_column(create, **options)  # type: ignore[no-untyped-call]
    return str(re.sub(r" VARCHAR(?= |$)", ' VARCHAR COLLATE "C"', text, count=1))
