"""The messages between the server and a worker: one line of JSON each, over a socket.

Results travel apart, over a pipe: a line that lists the columns, then plain bytes.
 A reply follows the last byte of its result,
so the server has the whole result once it has seen the reply and emptied the pipe.
"""

from msgspec import Struct

from fondaco.core.errors import FondacoError
from fondaco.engine.errors import InvalidSql, QueryOutOfMemory, SqlNotAllowed, WorkerFailed
from fondaco.engine.models import Column, Format, Limits, Parameters, Relation, TableUse

_ERRORS = {error.code: error for error in (InvalidSql, QueryOutOfMemory, SqlNotAllowed, WorkerFailed)}


class Analyze(Struct, tag=True):
    sql: str
    parameters: Parameters
    # The first request fixes a worker's limits for life.
    limits: Limits


class Run(Struct, tag=True):
    relations: list[Relation]
    format: Format


class CheckPredicate(Struct, tag=True):
    predicate: str
    columns: tuple[Column, ...] | None
    limits: Limits


class Checked(Struct, tag=True):
    names: frozenset[str]


class Analyzed(Struct, tag=True):
    uses: list[TableUse]


class Finished(Struct, tag=True):
    pass


class Failed(Struct, tag=True):
    code: str
    message: str

    def error(self) -> FondacoError:
        return _ERRORS[self.code](self.message)

    @property
    def spares_worker(self) -> bool:
        """Whether the fault was the query's alone, and the worker is fit for another."""
        return self.code in (InvalidSql.code, SqlNotAllowed.code)


Request = Analyze | Run | CheckPredicate
Reply = Analyzed | Checked | Finished | Failed
