"""Runs a query and writes its result to the pipe, with no Python object for any row."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

import duckdb
import msgspec
from duckdb.sqltypes import DuckDBPyType

from fondaco.engine.models import Format, PostgresRows, Relation
from fondaco.engine.quoting import INTERNAL_PREFIX, identifier, literal
from fondaco.engine.worker import conversions, labels, utc
from fondaco.engine.worker.analysis import Query, without_view_schemas
from fondaco.engine.worker.database import Connection
from fondaco.engine.worker.postgres.names import postgres_names

_LINE_BATCH_ROWS = 2_048
_POSTGRES_BATCH_ROWS = 4_096
_ARROW_BATCH_ROWS = 16_384
_ROW_GROUP_ROWS = 32_768
_ROW_ESTIMATE = re.compile(r"~[\d,]+ rows?")


@dataclass(frozen=True)
class _Result:
    """A bound query. In `source` its columns are c0, c1 and so on, since their own names may repeat."""

    source: str
    parameters: dict[str, Any]
    names: list[str]
    types: list[DuckDBPyType]
    masked: list[bool]

    def values(self, rule: conversions.Rule) -> list[str]:
        return [conversions.throughout(rule, f"c{i}", type_) for i, type_ in enumerate(self.types)]

    def select(self, rule: conversions.Rule) -> str:
        named = zip(self.values(rule), self.names, strict=True)
        return f"SELECT {', '.join(f'{value} AS {identifier(name)}' for value, name in named)} {self.source}"


class Output:
    def __init__(self, connection: Connection, pipe: BinaryIO, pipe_path: str, time_zone: str) -> None:
        self.rows = 0
        self._time_zone = time_zone
        self._connection = connection
        self._pipe = pipe
        self._pipe_path = pipe_path

    def write(
        self, query: Query, relations: list[Relation], format: Format | PostgresRows, max_rows: int | None = None
    ) -> None:
        writers = {"json": self._json, "csv": self._csv, "parquet": self._parquet, "arrow": self._arrow}
        result = self._bind(query, relations)
        if max_rows is not None:
            result = replace(result, source=f"{result.source} LIMIT {max_rows}")
        if isinstance(format, PostgresRows):
            result = replace(result, names=postgres_names(query, result.names))
        columns = zip(result.names, result.types, result.masked, strict=True)
        described = [
            {"name": name, "type": str(type_)} | ({"masked": True} if masked else {}) for name, type_, masked in columns
        ]
        self._pipe.write(msgspec.json.encode(described) + b"\n")
        self._pipe.flush()
        if isinstance(format, PostgresRows):
            self._postgres(result, format)
        else:
            writers[format](result)

    def _bind(self, query: Query, relations: list[Relation]) -> _Result:
        sql, parameters = query.sql, query.parameters
        if query.wants_plan:
            sql, parameters = "SELECT $plan AS plan", {"plan": self._plan(query)}
        elif query.pivots_on_data:
            # Run twice, it could find other columns the second time.
            table = f"{INTERNAL_PREFIX}pivoted"
            self._connection.execute(f"CREATE TABLE {table} AS FROM ({sql}\n)", parameters).fetchall()
            sql, parameters = f"FROM {table}", {}
        bound = self._connection.sql(sql, params=parameters or None)
        names = [without_view_schemas(name) for name in bound.columns]
        if sql is query.sql and self._time_zone == "UTC" and (faster := utc.faster_text(sql, query.visits, relations)):
            with suppress(duckdb.BinderException, duckdb.ParserException):
                sql = faster if self._connection.sql(faster, params=parameters or None).types == bound.types else sql
        numbered = ", ".join(f"c{i}" for i in range(len(names)))
        return _Result(
            f"FROM ({sql}\n) AS result({numbered})",
            parameters,
            names,
            bound.types,
            labels.masked_columns(query, relations, names),
        )

    def _plan(self, query: Query) -> str:
        rows = self._connection.execute(f"EXPLAIN {query.sql}", query.parameters).fetchall()
        # The estimates come from statistics of all rows, also those that a view hides.
        plan = _ROW_ESTIMATE.sub(lambda estimate: " " * len(estimate[0]), rows[0][1])
        return without_view_schemas(plan)

    def _json(self, result: _Result) -> None:
        """A line for each row. The server counts and joins them."""
        self._write_lines(f"json_array({', '.join(result.values(conversions.for_json))}), '\n'", result)

    def _csv(self, result: _Result) -> None:
        self._pipe.write(",".join(map(conversions.csv_heading, result.names)).encode() + b"\r\n")
        cells = ", ',', ".join(conversions.csv_cell(f"c{i}", type_) for i, type_ in enumerate(result.types))
        self._write_lines(f"{cells}, '\r\n'", result)

    def _parquet(self, result: _Result) -> None:
        options = f"FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE {_ROW_GROUP_ROWS}, USE_TMP_FILE false"
        copy = f"COPY ({result.select(conversions.for_parquet)}) TO {literal(self._pipe_path)} ({options})"
        ((self.rows,),) = self._connection.execute(copy, result.parameters).fetchall()

    def _arrow(self, result: _Result) -> None:
        # Imported on demand, to keep the spare worker small.
        import pyarrow as pa

        batches = self._stream(result.select(conversions.for_arrow), result, _ARROW_BATCH_ROWS)
        # No `with`: after a failure the stream must not get its end marker and look whole.
        fields = zip(batches.schema, result.masked, strict=True)
        schema = pa.schema([each.with_metadata({"masked": "true"}) if masked else each for each, masked in fields])
        writer = pa.ipc.new_stream(self._pipe, schema)
        for batch in batches:
            self.rows += len(batch)
            writer.write_batch(batch)
        writer.close()

    def _postgres(self, result: _Result, format: PostgresRows) -> None:
        # Imported on demand, with pyarrow.
        from fondaco.engine.worker.postgres import rows

        select = rows.query(result.types, result.source, format, is_utc=self._time_zone == "UTC")
        if format.copy and format.copy.header:
            (heading,) = self._connection.sql(rows.heading(result.names, format)).to_arrow_reader()
            self._pipe.writelines(rows.runs(heading, format, counts=False))
        for at, batch in enumerate(self._stream(select, result, _POSTGRES_BATCH_ROWS)):
            self.rows += len(batch)
            self._pipe.writelines(rows.runs(batch, format, is_first=not at))

    def _write_lines(self, pieces: str, result: _Result) -> None:
        # Not COPY, which holds the text of whole row groups in memory. In an Arrow column of strings
        # the lines lie end to end already.
        for batch in self._stream(f"SELECT concat({pieces}) {result.source}", result, _LINE_BATCH_ROWS):
            self.rows += len(batch)
            lines = batch.column(0)
            _, offsets, text = lines.buffers()
            bounds = memoryview(offsets).cast("B").cast("i")
            self._pipe.write(text[bounds[lines.offset] : bounds[lines.offset + len(lines)]])

    def _stream(self, select: str, result: _Result, batch_rows: int) -> Any:
        return self._connection.sql(select, params=result.parameters or None).to_arrow_reader(batch_rows)
