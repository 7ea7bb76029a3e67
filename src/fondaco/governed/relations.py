"""Describes stored rows in the terms that a worker understands."""

import secrets
from collections.abc import Iterable

import pyarrow as pa

from fondaco.core.scope import Scope
from fondaco.engine.models import Column, Part, Relation
from fondaco.tables.files import DataFile
from fondaco.tables.storage import Storage

_SQL_TYPES = {
    pa.int64(): "BIGINT",
    pa.float64(): "DOUBLE",
    pa.bool_(): "BOOLEAN",
    pa.string(): "VARCHAR",
    pa.binary(): "BLOB",
    pa.timestamp("us", "UTC"): "TIMESTAMP WITH TIME ZONE",
}


def columns_of(schema: Iterable[pa.Field]) -> tuple[Column, ...]:
    return tuple(Column(field.name, _sql_type(field.type)) for field in schema)


def _sql_type(type_: pa.DataType) -> str:
    if pa.types.is_list(type_):
        return f"{_sql_type(type_.value_type)}[]"
    if pa.types.is_struct(type_):
        return f"STRUCT({', '.join(f'{field.name} {_sql_type(field.type)}' for field in type_)})"
    return _SQL_TYPES[type_]


def file_parts(storage: Storage, dataset: str, files: Iterable[DataFile], where: str | None = None) -> list[Part]:
    paths = tuple(storage.location(f"{dataset}/{file.name}") for file in files)
    return [Part("parquet", paths, where)] if paths else []


def memory_relation(scope: Scope, rows: pa.Table) -> Relation:
    return Relation(columns_of(rows.schema), tuple(memory_parts(scope, rows)), secure=False)


def memory_parts(scope: Scope, rows: pa.Table | None) -> list[Part]:
    if rows is None or not len(rows):
        return []
    path = str(scope.scratch() / f"{secrets.token_hex(8)}.arrow")
    with pa.ipc.new_file(path, rows.schema) as writer:
        writer.write_table(rows.combine_chunks())
    return [Part("arrow", (path,))]
