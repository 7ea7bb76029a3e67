"""What crosses between the server and a worker."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

Format = Literal["json", "csv", "parquet", "arrow"]
Parameters = list[Any] | dict[str, Any]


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
    """Some of a relation's rows. A column that a file lacks is NULL."""

    format: Literal["parquet", "arrow"]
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
