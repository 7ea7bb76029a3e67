"""Checks a row filter, which will later be set into trusted SQL."""

from collections.abc import Sequence
from typing import Any

import duckdb

from fondaco.engine.errors import InvalidSql, SqlNotAllowed
from fondaco.engine.models import Column
from fondaco.engine.quoting import fold, identifier
from fondaco.engine.worker import guard
from fondaco.engine.worker.columns import names_defined
from fondaco.engine.worker.database import Connection
from fondaco.engine.worker.parsing import parse
from fondaco.engine.worker.tokens import tokenize

# They parse as columns.
_VALUE_KEYWORDS = {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}
_OF_THE_ASKER = guard.ALLOWED["replaced"] - {"format_type", "to_timestamp", "version"}
_REFUSED = {"SUBQUERY", "STAR", "WINDOW", "PARAMETER", "POSITIONAL_REFERENCE"}


def check(connection: Connection, predicate: str, columns: Sequence[Column] | None) -> frozenset[str]:
    """The names that it reads. With `columns`, it must also bind to them and give a boolean."""
    # With its brackets balanced it cannot reach out of the pair that it is set in.
    depths = [token.depth for token in tokenize(f"({predicate}\n)")]
    if "\0" in predicate or depths.count(0) != 2 or min(depths) < 0:
        raise SqlNotAllowed("A row filter is one expression, with its brackets balanced.")
    root = parse(connection, f"SELECT ({predicate}\n)").root
    visits = guard.inspect(root).visits
    expressions: list[Any] = [visit.node for visit in visits if "class" in visit.node]
    if any(node["class"] in _REFUSED for node in expressions):
        raise SqlNotAllowed("A row filter is an expression over one row: no subquery, star, window or parameter.")
    if any(fold(node.get("function_name", "")) in _OF_THE_ASKER for node in expressions):
        raise SqlNotAllowed("In a row filter, the reader is _principal, of _tenant and in _groups.")
    names = {fold(node["column_names"][0]) for node in expressions if node["class"] == "COLUMN_REF"}
    # In `region.lower()` the column stands in the function's name.
    calls = (guard.path_of(node) for node in expressions if node["class"] == "FUNCTION")
    names |= {fold(path[0]) for path in calls if len(path) > 1 and fold(path[0]) not in ("main", "system")}
    free = names - names_defined(visits) - _VALUE_KEYWORDS
    if columns is not None:
        nulls = [f"NULL{f'::{each.type}' if each.type else ''} AS {identifier(each.name)}" for each in columns]
        try:
            bound = connection.sql(
                f"SELECT try(({predicate}\n)) FROM (SELECT {', '.join(nulls)}) WHERE try(({predicate}\n))"
            )
        except duckdb.BinderException as error:
            raise _unfit(error, free - {fold(each.name) for each in columns}) from None
        if str(bound.types[0]) != "BOOLEAN":
            raise SqlNotAllowed(f"A row filter must be true or false, not {bound.types[0]}.")
    return frozenset(names if columns else free)


def _unfit(error: Exception, unknown: set[str]) -> InvalidSql:
    if unknown:
        return InvalidSql(
            f"The row filter names {min(unknown)[:200]!r}, which is not a column of the table. "
            "Check its spelling, or put text in single quotes."
        )
    reason = str(error).removeprefix("Binder Error: ").partition("\n")[0]
    return InvalidSql(f"The row filter does not fit the table's columns. {reason[:500]}")
