"""Runs a query and writes its result to the pipe, with no Python object for any row."""

import re
from dataclasses import dataclass
from typing import Any, BinaryIO

import msgspec
from duckdb.sqltypes import DuckDBPyType

from fondaco.engine.models import Format
from fondaco.engine.worker import conversions
from fondaco.engine.worker.analysis import Query, without_view_schemas
from fondaco.engine.worker.database import Connection
from fondaco.engine.worker.quoting import INTERNAL_PREFIX, identifier, literal

_ARROW_BATCH_ROWS = 16_384
_ROW_ESTIMATE = re.compile(r"~[\d,]+ rows?")


@dataclass(frozen=True)
class _Result:
    """A bound query. In `source` its columns are c0, c1 and so on, since their own names may repeat."""

    source: str
    parameters: dict[str, Any]
    names: list[str]
    types: list[DuckDBPyType]

    def values(self, rule: conversions.Rule) -> list[str]:
        return [conversions.throughout(rule, f"c{i}", type_) for i, type_ in enumerate(self.types)]

    def select(self, rule: conversions.Rule) -> str:
        named = zip(self.values(rule), self.names, strict=True)
        return f"SELECT {', '.join(f'{value} AS {identifier(name)}' for value, name in named)} {self.source}"


class Output:
    def __init__(self, connection: Connection, pipe: BinaryIO, pipe_path: str) -> None:
        self._connection = connection
        self._pipe = pipe
        self._pipe_path = pipe_path

    def write(self, query: Query, format: Format) -> None:
        writers = {"json": self._json, "csv": self._csv, "parquet": self._parquet, "arrow": self._arrow}
        writers[format](self._bind(query))

    def _bind(self, query: Query) -> _Result:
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
        numbered = ", ".join(f"c{i}" for i in range(len(names)))
        return _Result(f"FROM ({sql}\n) AS result({numbered})", parameters, names, bound.types)

    def _plan(self, query: Query) -> str:
        rows = self._connection.execute(f"EXPLAIN {query.sql}", query.parameters).fetchall()
        # The estimates come from statistics of all rows, also those that a view hides.
        plan = _ROW_ESTIMATE.sub(lambda estimate: " " * len(estimate[0]), rows[0][1])
        return without_view_schemas(plan)

    def _json(self, result: _Result) -> None:
        """A line for the columns and one for each row. The server counts and joins them."""
        columns = zip(result.names, result.types, strict=True)
        self._send(msgspec.json.encode([{"name": n, "type": str(t)} for n, t in columns]) + b"\n")
        row = f"json_array({', '.join(result.values(conversions.for_json))})"
        self._copy(f"SELECT {row} {result.source}", result, "FORMAT csv, HEADER false, QUOTE '', ESCAPE ''")

    def _csv(self, result: _Result) -> None:
        # DuckDB's own header would rename repeated names and leave formulas live.
        self._send(",".join(map(_csv_heading, result.names)).encode() + b"\r\n")
        values = ", ".join(conversions.for_csv(f"c{i}", type_) for i, type_ in enumerate(result.types))
        self._copy(f"SELECT {values} {result.source}", result, r"FORMAT csv, HEADER false, NEW_LINE '\r\n'")

    def _parquet(self, result: _Result) -> None:
        self._copy(result.select(conversions.for_parquet), result, "FORMAT parquet, COMPRESSION zstd")

    def _arrow(self, result: _Result) -> None:
        # Imported on demand, to keep the spare worker small.
        import pyarrow as pa

        converted = self._connection.sql(
            result.select(conversions.for_arrow), params=result.parameters or None
        )
        batches = converted.to_arrow_reader(_ARROW_BATCH_ROWS)
        # No `with`: after a failure the stream must not get its end marker and look whole.
        writer = pa.ipc.new_stream(self._pipe, batches.schema)
        for batch in batches:
            writer.write_batch(batch)
        writer.close()

    def _copy(self, select: str, result: _Result, options: str) -> None:
        statement = f"COPY ({select}) TO {literal(self._pipe_path)} ({options}, USE_TMP_FILE false)"
        self._connection.execute(statement, result.parameters).fetchall()

    def _send(self, data: bytes) -> None:
        self._pipe.write(data)
        self._pipe.flush()


def _csv_heading(name: str) -> str:
    if name.startswith(conversions.FORMULA_STARTS):
        name = "'" + name
    return identifier(name) if re.search('[",\r\n]', name) else name
