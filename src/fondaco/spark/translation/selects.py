"""One query. Names are resolved here by DuckDB's rules, and Spark is given columns by their places alone."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from fondaco.engine.models import Column
from fondaco.engine.quoting import fold
from fondaco.spark.analysis import cte_of
from fondaco.spark.translation.expressions import Expressions, name_of, require_only
from fondaco.spark.translation.values import Unequal, Value, alike

_CLAUSES = {"expressions", "from_", "joins", "where", "group", "having", "qualify", "distinct", "with_", "order"}
_MAX_CHARACTERS = 2_000_000


class Rows(NamedTuple):
    """In `sql` the columns are c0, c1 and so on."""

    sql: str
    columns: Sequence[Column]


class _Seen(NamedTuple):
    table: str
    name: str
    value: Value
    # The second of two that USING has joined, which only its table's name reaches.
    is_merged: bool = False


@lru_cache(maxsize=256)
def parsed(sql: str) -> exp.Expr:
    try:
        return sqlglot.parse_one(sql, dialect="duckdb")
    except (SqlglotError, RecursionError):
        raise Unequal("it uses syntax that only DuckDB has") from None


def select_list(values: Sequence[str]) -> str:
    return ", ".join(f"{value} AS c{at}" for at, value in enumerate(values or ["1"]))


class Selects:
    def __init__(self, table: Callable[[exp.Table], Rows]) -> None:
        self._table = table

    def of(self, node: exp.Expr) -> Rows:
        if isinstance(node, exp.Subquery):
            require_only(node, {"this", "alias"})
            return self.of(node.this)
        if not isinstance(node, exp.Union | exp.Select):
            raise Unequal(f"it uses {name_of(node)}")
        if clause := node.args.get("with_"):
            require_only(clause, {"expressions"})
        rows = self._union(node) if isinstance(node, exp.Union) else self._select(node)
        if len(rows.sql) > _MAX_CHARACTERS:
            raise Unequal("it is too long once its CTEs and views are written out")
        return rows

    def _union(self, node: exp.Union) -> Rows:
        require_only(node, {"this", "expression", "distinct", "with_"})
        left, right = self.of(node.this), self.of(node.expression)
        if [each.type for each in left.columns] != [each.type for each in right.columns]:
            raise Unequal("it unites columns of different types")
        for each in left.columns if node.args.get("distinct") else ():
            alike([Value("", each.type)])
        return Rows(f"({left.sql}) UNION {'' if node.args.get('distinct') else 'ALL'} ({right.sql})", left.columns)

    def _select(self, node: exp.Select) -> Rows:
        """Without a LIMIT, its order means nothing to the query around it."""
        require_only(node, _CLAUSES)
        seen: list[_Seen] = []
        values = Expressions(lambda column: _resolved(column, seen), self._subquery)
        clauses = f" FROM {self._source(node.args['from_'].this, seen, 0)}" if node.args.get("from_") else ""
        for number, join in enumerate(node.args.get("joins") or (), 1):
            clauses += self._join(join, seen, number, values)
        shown = [each for item in node.expressions for each in _shown(item, seen, values)]
        if where := node.args.get("where"):
            clauses += f" WHERE {values.condition(where.this).sql}"
        if group := node.args.get("group"):
            clauses += _grouping(group, shown, seen, values)
        if having := node.args.get("having"):
            _require_no_alias(having, shown, seen)
            clauses += f" HAVING {values.condition(having.this).sql}"
        listed = [value.sql for _, value in shown]
        if qualify := node.args.get("qualify"):
            _require_no_alias(qualify, shown, seen)
            inner = select_list([*listed, values.condition(qualify.this).sql])
            listed, clauses = (
                [f"c{at}" for at in range(len(listed))],
                f" FROM (SELECT {inner}{clauses}) WHERE c{len(listed)}",
            )
        if distinct := node.args.get("distinct"):
            require_only(distinct, set())
            for _, value in shown:
                alike([value])
        columns = [Column(name, value.type) for name, value in shown]
        return Rows(f"SELECT {'DISTINCT ' * bool(distinct)}{select_list(listed)}{clauses}", columns)

    def _source(self, node: exp.Expr, seen: list[_Seen], number: int) -> str:
        names = node.alias_column_names
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            require_only(node, {"this", "db", "catalog", "alias"})
            cte = cte_of(node)
            rows = self.of(cte.this) if cte else self._table(node)
            names = [*names, *(cte.alias_column_names[len(names) :] if cte else ())]
        else:
            rows = self.of(node)
        names = [*names, *(each.name for each in rows.columns[len(names) :])]
        for at, (name, column) in enumerate(zip(names, rows.columns, strict=False)):
            seen.append(_Seen(fold(node.alias_or_name), name, Value(f"t{number}.c{at}", column.type)))
        return f"({rows.sql}) AS t{number}"

    def _join(self, join: exp.Join, seen: list[_Seen], number: int, values: Expressions) -> str:
        require_only(join, {"this", "on", "side", "kind", "using"})
        using, before = join.args.get("using") or (), len(seen)
        is_comma = not (join.kind or using or join.args.get("on"))
        if join.kind not in ("", "INNER", "OUTER", "CROSS") or (using and join.side not in ("", "LEFT")):
            raise Unequal(f"it uses a {' '.join(filter(None, [join.side, join.kind]))} join in this form")
        # A comma binds more loosely than the joins after it.
        if is_comma and join.parent and join is not join.parent.args["joins"][-1]:
            raise Unequal("it has a comma before another join")
        source = self._source(join.this, seen, number)
        tests = [values.condition(on).sql] if (on := join.args.get("on")) else []
        for name in using:
            column = exp.column(name.name)
            left, right = _resolved(column, seen[:before]), _resolved(column, seen[before:])
            tests.append(" = ".join(each.sql for each in alike([left, right])))
            seen[:] = [each._replace(is_merged=True) if each.value is right else each for each in seen]
        return f" {join.side} JOIN {source} ON {' AND '.join(tests) or 'true'}"

    def _subquery(self, node: exp.Expr) -> Value:
        rows = self.of(node)
        return Value(f"({rows.sql})", rows.columns[0].type)


def _matches(column: exp.Column, seen: Sequence[_Seen]) -> list[_Seen]:
    reached = (each for each in seen if (each.table == fold(column.table) if column.table else not each.is_merged))
    return [each for each in reached if column.is_star or fold(each.name) == fold(column.name)]


def _resolved(column: exp.Column, seen: Sequence[_Seen]) -> Value:
    if column.db or column.is_star or len(found := _matches(column, seen)) != 1:
        raise Unequal(f"{column.sql('duckdb')[:200]} in it is not plainly one column of its tables")
    return found[0].value


def _shown(item: exp.Expr, seen: Sequence[_Seen], values: Expressions) -> list[tuple[str, Value]]:
    column = (
        item if isinstance(item, exp.Column) else exp.Column(this=item.copy()) if isinstance(item, exp.Star) else None
    )
    if column is None or not isinstance(column.this, exp.Star):
        return [(item.alias_or_name if column or item.alias else "", values.of(item.unalias()))]
    require_only(column.this, {"except_"})
    excluded = [_resolved(each, seen) for each in column.this.args.get("except_") or ()]
    if column.db or not (found := _matches(column, seen)):
        raise Unequal("it spreads something other than a table with *")
    return [(each.name, each.value) for each in found if each.value not in excluded]


def _grouping(group: exp.Group, shown: list[tuple[str, Value]], seen: Sequence[_Seen], values: Expressions) -> str:
    require_only(group, {"expressions", "all"})
    keys = []
    if group.args.get("all") and group.parent:
        if any(each.is_star for each in group.parent.expressions):
            raise Unequal("it has * with GROUP BY ALL")
        keys = [shown[at][1] for at, each in enumerate(group.parent.expressions) if not each.find(exp.AggFunc)]
    for each in group.expressions:
        aliased = [value for name, value in shown if isinstance(each, exp.Column) and fold(name) == fold(each.name)]
        if each.is_int and 0 < int(each.name) <= len(shown):
            keys.append(shown[int(each.name) - 1][1])
        else:
            keys.append(aliased[0] if len(aliased) == 1 and not _matches(each, seen) else values.of(each))
    # To Spark, a bare number would be a place.
    return f" GROUP BY {', '.join(_no_place(alike([each])[0]) for each in keys)}" if keys else ""


def _no_place(key: Value) -> str:
    return "true" if key.text is not None else key.sql


def _require_no_alias(clause: exp.Expr, shown: list[tuple[str, Value]], seen: Sequence[_Seen]) -> None:
    """Here DuckDB may prefer an alias to the column that it hides."""
    for column in clause.find_all(exp.Column):
        named = (value for name, value in shown if not column.table and fold(name) == fold(column.name))
        if any(value != _resolved(column, seen) for value in named):
            raise Unequal(f"{column.name[:200]!r} in it is both a column and an alias")
