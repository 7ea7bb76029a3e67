"""Turns a statement that changes rows into one query, which is guarded and governed like any other."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from fondaco.engine.errors import InvalidSql
from fondaco.engine.models import ROW_COLUMN, Action
from fondaco.engine.quoting import fold, identifier, qualified
from fondaco.sql.statements.models import Change, Clause, Insert
from fondaco.sql.writes.writing import TARGET, Writing
from fondaco.tables.definition import Definition, TableColumn

_SOURCE = '"merge source"'


class ChangeQuery(NamedTuple):
    """Each of its rows has the number of a row of the table, that of an action, and a value for each of `columns`."""

    sql: str
    actions: list[Action]
    # With the actions that set each.
    columns: dict[str, list[int]]


def columns_named(definition: Definition, names: Sequence[str] | None) -> list[TableColumn]:
    """None is all of them."""
    found: dict[str, TableColumn] = {}
    by_key = {column.key: column for column in definition.columns}
    for name in by_key if names is None else names:
        if (column := by_key.get(fold(name))) is None:
            raise InvalidSql(f"Binder Error: the table has no column {name[:200]!r}.")
        if column.key in found:
            raise InvalidSql(f"Binder Error: the column {column.name!r} is named twice.")
        found[column.key] = column
    return list(found.values())


def for_insert(statement: Insert, definition: Definition) -> str:
    query = statement.query
    if query is None:
        columns = columns_named(definition, statement.columns)
        query = "VALUES " + ",".join(
            f"({', '.join(_values(columns, row).values()) or 'NULL'})" for row in statement.rows
        )
    return f"{statement.ctes}\nSELECT * FROM ({query}\n)" if statement.ctes else query


async def spelled_out(writing: Writing, statement: Change) -> Change:
    """With the source's columns as the values of each clause that gives none."""
    bare = [each for each in statement.clauses if each.action in ("update", "insert") and each.values is None]
    if not bare:
        return statement
    names = [each.name for each in (await writing.describe(f"{statement.ctes}\nFROM {statement.source}")).columns]
    values: list[str | None] = [qualified([statement.source_alias, name]) for name in names]
    clauses = [
        replace(each, columns=names if each.by_name else None, values=values) if each in bare else each
        for each in statement.clauses
    ]
    return replace(statement, clauses=clauses)


def for_change(statement: Change, definition: Definition) -> ChangeQuery:
    acting = [(at, each) for at, each in enumerate(statement.clauses) if each.action != "nothing"]
    values = [_assigned(clause, definition) for _, clause in acting]
    columns = {
        name: [at for at, given in enumerate(values) if name in given]
        for name in dict.fromkeys(name for given in values for name in given)
    }
    ctes, source = statement.ctes, statement.source or ""
    if len(acting) > 1 and source.startswith("("):
        # Each clause reads it, and all must see the same rows.
        ctes = f"{ctes + ',' if ctes else 'WITH'} {_SOURCE} AS MATERIALIZED (FROM {source}\n)"
        source = f"{_SOURCE} AS {identifier(statement.source_alias)}"
    branches = []
    for number, ((at, clause), given) in enumerate(zip(acting, values, strict=True)):
        row = "NULL::BIGINT" if clause.match == "source" else ROW_COLUMN
        selected = ", ".join([row, str(number), *(given.get(name, "NULL") for name in columns)])
        tests = [
            _is_chosen(statement.clauses, at),
            *(_is_visible(statement, name) for name in given if clause.action == "update"),
        ]
        branches.append(f"SELECT {selected} FROM {_tables(statement, clause, source)}\nWHERE {' AND '.join(tests)}")
    actions: list[Action] = [clause.action for _, clause in acting if clause.action != "nothing"]
    return ChangeQuery(f"{ctes}\n" + "\nUNION ALL ".join(branches), actions, columns)


def _tables(statement: Change, clause: Clause, source: str) -> str:
    alias = statement.target.alias
    target = f"{TARGET}{qualified(statement.target.name)}{f' AS {identifier(alias)}' if alias else ''}"
    if not statement.join:
        return f"{target}, {source}" if source else target
    left, right = (source, target) if clause.match == "source" else (target, source)
    return f"{left}\n{'JOIN' if clause.match == 'both' else 'ANTI JOIN'} {right}\n{statement.join}"


def _is_chosen(clauses: Sequence[Clause], at: int) -> str:
    """A row takes the first clause of its kind whose condition holds."""
    *earlier, own = (f"({each.condition or 'true'}\n)" for each in clauses[: at + 1] if each.match == clauses[at].match)
    return f"CASE {' '.join(f'WHEN {each} THEN false' for each in earlier)} ELSE {own} END" if earlier else own


def _is_visible(statement: Change, column: str) -> str:
    """Always true, but it binds only if the writer's grant covers the column."""
    return f"(true OR {qualified([statement.target.alias or statement.target.name[-1], column])} IS NULL)"


def _assigned(clause: Clause, definition: Definition) -> dict[str, str]:
    if clause.action == "delete":
        return {}
    return _values(columns_named(definition, clause.columns), clause.values or ())


def _values(columns: Sequence[TableColumn], values: Sequence[str | None]) -> dict[str, str]:
    require_width(columns, len(values))
    pairs = zip(columns, values, strict=True)
    return {column.name: f"CAST({value or column.default or 'NULL'} AS {column.type})" for column, value in pairs}


def require_width(columns: Sequence[TableColumn], width: int) -> None:
    if len(columns) != width:
        raise InvalidSql(f"Binder Error: {len(columns)} columns are given {width} values.")
