"""Statements over a dataset's entries past a position. They take `name` and `after`.

They have no join, which PostgreSQL would plan while the inbox is empty, and then run in quadratic time.
"""

from typing import Any

from sqlalchemy import BigInteger, Boolean, ColumnElement, Select, bindparam, case, delete, func, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from fondaco.streams.schema import entries, lanes


class _Among(FunctionElement[bool]):
    """A column, and a subquery of values to look up in its index."""

    type = Boolean()
    inherit_cache = True


@compiles(_Among)
def _look_up(among: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(each, **options) for each in among.clauses)
    return f"{column} = ANY(ARRAY{values})" if compiler.dialect.name == "postgresql" else f"{column} IN {values}"


_WANTED = (entries.c.dataset == bindparam("name")) & (entries.c.first_id > bindparam("after"))


def _at(times: Select[Any]) -> ColumnElement[bool]:
    return _WANTED & _Among(entries.c.micros, times.correlate(None).scalar_subquery()).as_comparison(1, 2)


def _chain() -> Select[Any]:
    newest = select(lanes.c.last_micros.label("micros")).where(lanes.c.dataset == bindparam("name"))
    chain = newest.cte(recursive=True, nesting=True)
    previous = select(entries.c.previous_micros).where(entries.c.micros == chain.c.micros, _WANTED).correlate(chain)
    return select(chain.union_all(select(previous.scalar_subquery()).where(chain.c.micros.is_not(None))).c.micros)


_IN_CHAIN = _at(_chain())


def _first() -> Select[Any]:
    """Up to the entry with which they reach a size in memory. A driver may fetch all rows before it gives one."""
    held = case((entries.c.kind == "file", 0), else_=entries.c.size)
    before = (func.sum(held).over(order_by=entries.c.micros) - held).label("before")
    sums = select(entries.c.micros, before).where(_IN_CHAIN).subquery()
    return select(sums.c.micros).where(sums.c.before < bindparam("limit_bytes", type_=BigInteger))


ALL = select(entries).where(_IN_CHAIN).order_by(entries.c.micros)
FIRST = select(entries).where(_at(_first())).order_by(entries.c.micros)
PENDING = select(func.sum(entries.c.size), func.min(entries.c.micros)).where(_IN_CHAIN)
DELETE_ALL = delete(entries).where(_IN_CHAIN)
DELETE_UP_TO = DELETE_ALL.where(entries.c.first_id <= bindparam("watermark"))
