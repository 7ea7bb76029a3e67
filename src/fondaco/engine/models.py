"""What crosses between the server and a worker."""

import struct
from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from fondaco.engine.quoting import INTERNAL_PREFIX

Format = Literal["json", "csv", "parquet", "arrow"]
Parameters = list[Any] | dict[str, Any]
How = Literal["copy", "expression", "count"]
Action = Literal["update", "delete", "insert"]
# A relation with this column numbers its rows: the file's place in its part, shifted, plus the row's in the file.
ROW_COLUMN, FILE_SHIFT = f"{INTERNAL_PREFIX}row", 40
# Starts the name of a file that a worker reads through the server. It asks for a number, a start and a length,
# and gets the file's size and the bytes.
SERVED = "served://files/"
RANGE, FILE_SIZE = struct.Struct("!QQQ"), struct.Struct("!Q")


class CopyFormat(Struct, frozen=True):
    kind: Literal["text", "csv", "binary"] = "text"
    delimiter: str = "\t"
    null: str = "\\N"
    header: bool = False
    quote: str = '"'
    escape: str = '"'
    quotes_all: bool = False


class PostgresRows(Struct, frozen=True):
    """A result as DataRow or CopyData messages, in runs that each follow a `RUN_HEADER`."""

    # For each column, or one for all.
    binary: tuple[bool, ...] = ()
    copy: CopyFormat | None = None


# The rows and the bytes of a run of whole messages.
RUN_HEADER = struct.Struct("!II")


class ResultColumn(Struct, frozen=True, omit_defaults=True):
    name: str
    type: str
    masked: bool = False


class Description(Struct, frozen=True):
    columns: list[ResultColumn]
    # By name or number, where the query implies one.
    parameter_types: dict[str, str]


class Limits(Struct, frozen=True):
    memory_mb: int
    threads: int
    timeout_seconds: float
    spill_mb: int
    max_json_rows: int
    max_json_mb: int


class TableReference(Struct, frozen=True):
    """A table as a query names it: one to three parts as written, and an optional `AT (...)` clause."""

    parts: tuple[str, ...]
    version: int | None = None
    timestamp: datetime | None = None
    # The table that a statement changes, as opposed to another reading of it.
    is_target: bool = False


class TableUse(Struct, frozen=True):
    reference: TableReference
    # Lower-case names that cover every column the query can read; None when that may be all of them.
    columns: frozenset[str] | None


class Column(Struct, frozen=True):
    name: str
    type: str
    # The name in the files, where it differs.
    stored_as: str | None = None


class Part(Struct, frozen=True):
    """Some of a relation's rows. A column that a file lacks is NULL. An upload is Parquet of unknown columns."""

    format: Literal["parquet", "arrow", "upload"]
    files: tuple[str, ...]
    where: str | None = None


class MaskRule(Struct, frozen=True, omit_defaults=True):
    method: Literal["redact", "null", "hash", "partial", "generalise"]
    keep_first: int = 0
    keep_last: int = 4
    step: int = 10
    unit: Literal["year", "month", "day"] = "year"
    secret: str = ""


class JsonPolicy(Struct, frozen=True):
    """Patterns of keys with their masks, and the only paths that stay; None keeps all."""

    rules: tuple[tuple[tuple[str, ...], MaskRule], ...]
    kept: tuple[tuple[str, ...], ...] | None


class ViewBody(Struct, frozen=True):
    """A user's query, which is guarded again each time, and a relation for each table that it names."""

    sql: str
    relations: "list[Relation]"


class Relation(Struct, frozen=True):
    """What one table reference stands for. Every piece of SQL in it is trusted.

    `columns` are read from the `parts`, which form the table `stored`. The query sees the result of
    `select`, which may also read each of `others` by its name.

    A `secure` view keeps the query's expressions and the optimiser away from what `select` hides. That
    makes top-N queries several times slower, so turn it off where the reader may see all of `stored`.
    """

    columns: tuple[Column, ...]
    parts: tuple[Part, ...]
    select: str = "SELECT * FROM stored"
    others: "dict[str, Relation]" = {}
    secure: bool = True
    # The columns that `select` gives, where they are not `columns`.
    shown: tuple[Column, ...] = ()
    # Those of them that hold masked values.
    masked: frozenset[str] = frozenset()
    # Functions from JSON text to JSON text that `select` calls, by name.
    functions: dict[str, JsonPolicy] = {}
    # Text in `select` that no error message may show.
    secrets: frozenset[str] = frozenset()
    # What takes the place of `select` if that does not bind.
    fallback: str | None = None
    # In place of `parts`. Each of `columns` is then `stored_as` its place in the view's result.
    view: ViewBody | None = None
    # An error in evaluating it could quote a value that the reader may not see.
    is_discreet: bool = False

    def nested(self) -> "Iterator[Relation]":
        yield self
        for inner in (*self.others.values(), *(self.view.relations if self.view else ())):
            yield from inner.nested()


class Read(Struct, frozen=True):
    """A column that goes into a result's column. `table` is its place among the query's tables."""

    table: int
    column: str
    # The keys within its JSON or struct, without array steps.
    path: tuple[str, ...]
    how: How


class Lineage(Struct, frozen=True):
    reads: tuple[Read, ...]
    # Equal for equal expressions over columns of the same names, however the query is laid out.
    recipe: str


class Examination(Struct, frozen=True):
    """What a query uses."""

    # For each column of its result.
    outputs: list[tuple[Read, ...]]
    # Those that pick, pair, group or order its rows.
    steering: list[Read]
    # With the kind of test: equals, range or other.
    filters: list[tuple[Read, str]]
    joins: list[tuple[Read, Read]]
    plan: str


class Cost(Struct, frozen=True, array_like=True):
    cpu_seconds: float = 0
    bytes_read: int = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.cpu_seconds + other.cpu_seconds, self.bytes_read + other.bytes_read)

    def __sub__(self, other: "Cost") -> "Cost":
        return Cost(self.cpu_seconds - other.cpu_seconds, self.bytes_read - other.bytes_read)


class ResolvedColumn(Struct, frozen=True):
    name: str
    type: str
    # None if a table cannot hold the type.
    delta_type: Any
    lineage: Lineage


class WrittenColumn(Struct, frozen=True):
    name: str
    type: str
    not_null: bool
    default: str | None
    # Its name in the old files, and its place in the query's result, if it is there.
    was: str | None = None
    value: int | None = None
    # The actions that set it.
    set_by: tuple[int, ...] = ()


class WritePlan(Struct, frozen=True):
    """With no actions, the query's rows are added. With some, each row is a change. With no query, all is rewritten."""

    columns: list[WrittenColumn]
    file_bytes: int
    width: int = 0
    # The clear rows, numbered, in one part.
    old: Relation | None = None
    actions: list[Action] = []
    refuses_repeats: bool = False
    hides_rows: bool = False
    order_by: list[int] = []


class NewFile(Struct, frozen=True):
    path: str
    size: int
    rows: int
