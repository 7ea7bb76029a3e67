"""The messages between the server and a worker: one line of JSON each, over a socket.

Results travel apart, over a pipe: a line that lists the columns, then plain bytes. A reply follows
the last byte of its result, so the server has the whole result once it has seen the reply and emptied the pipe.
"""

from msgspec import Struct

from fondaco.core.errors import FondacoError
from fondaco.engine.errors import InvalidSql, QueryOutOfMemory, SqlNotAllowed, WorkerFailed
from fondaco.engine.models import (
    Column,
    Cost,
    Description,
    Examination,
    Format,
    Limits,
    NewFile,
    Parameters,
    PostgresRows,
    Relation,
    ResolvedColumn,
    TableUse,
    WritePlan,
)

_ERRORS = {error.code: error for error in (InvalidSql, QueryOutOfMemory, SqlNotAllowed, WorkerFailed)}


class Analyze(Struct, tag=True):
    sql: str
    # None while their values are not known.
    parameters: Parameters | None
    # The first request fixes a worker's limits for life.
    limits: Limits
    time_zone: str = "UTC"
    # The byte offsets at which the query names the table that is being changed.
    targets: list[int] = []
    # The user, the database and, if there is one, the schema.
    asker: tuple[str, ...] = ()


class Resolve(Struct, tag=True):
    """For the analysed query, or for a view's `sql`."""

    tables: list[tuple[Column, ...]]
    sql: str | None


class Examine(Struct, tag=True):
    tables: list[tuple[Column, ...]]


class Describe(Struct, tag=True):
    relations: list[Relation]


class Write(Struct, tag=True):
    # None if there is no query.
    relations: list[Relation] | None
    plan: WritePlan
    limits: Limits


class Run(Struct, tag=True):
    relations: list[Relation]
    format: Format | PostgresRows
    max_rows: int | None = None


class CheckPredicate(Struct, tag=True):
    predicate: str
    columns: tuple[Column, ...] | None
    limits: Limits


class Checked(Struct, tag=True):
    names: frozenset[str]


class Analyzed(Struct, tag=True):
    uses: list[TableUse]
    # Its columns cannot be known without its data.
    pivots_on_data: bool


class Resolved(Struct, tag=True):
    columns: list[ResolvedColumn]


class Examined(Struct, tag=True):
    examination: Examination | None


class Described(Struct, tag=True):
    description: Description


class Written(Struct, tag=True):
    """The files are the server's to take, until the worker's next request."""

    files: list[NewFile]
    # The places of the old files that they replace.
    replaced: list[int]
    rows: int


class Finished(Struct, tag=True):
    rows: int


class Failed(Struct, tag=True):
    code: str
    message: str

    def error(self) -> FondacoError:
        return _ERRORS[self.code](self.message)

    @property
    def spares_worker(self) -> bool:
        """Whether the fault was the query's alone, and the worker is fit for another."""
        return self.code in (InvalidSql.code, SqlNotAllowed.code)


Request = Analyze | Resolve | Examine | Describe | Run | Write | CheckPredicate
Reply = Analyzed | Resolved | Examined | Described | Written | Checked | Finished | Failed
# What a worker sends: the cost is that of the request, and then that of its life so far.
Answer = tuple[Reply, Cost, Cost]
