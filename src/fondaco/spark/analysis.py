"""Turns a user's Spark SQL into text of our own, in which every table has a name of our own."""

import math
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from sqlglot import exp

from fondaco.engine.errors import InvalidSql, SqlNotAllowed
from fondaco.engine.models import Parameters, TableReference, TableUse
from fondaco.engine.quoting import fold
from fondaco.spark import dialect, guard

TABLE, _CTE = "table_", "cte_"
# It is parsed in the server's own process.
_MAX_CHARACTERS, _MAX_NODES = 200_000, 100_000


@dataclass(frozen=True)
class Query:
    """In `sql` and `tree`, each of `uses` is named `TABLE` and its place."""

    sql: str
    tree: exp.Expr
    uses: list[TableUse]


def analyze(sql: str, parameters: Parameters | None, time_zone: str = "UTC") -> Query:
    """With no `parameters`, each is NULL."""
    if len(sql) > _MAX_CHARACTERS:
        raise InvalidSql(f"A query on Spark may have {_MAX_CHARACTERS:,} characters.")
    try:
        sql.encode()
        tree = _with_values(dialect.parse(sql), parameters)
        _mark_units(tree)
        guard.inspect(tree)
        uses = _rename_tables(tree, time_zone)
        text = dialect.generate(tree)
        text.encode()
        _guard_again(text, len(uses))
    except RecursionError:
        raise InvalidSql("The query is nested too deeply.") from None
    except UnicodeEncodeError:
        raise InvalidSql("The query or one of its parameters is not valid Unicode.") from None
    return Query(text, tree, uses)


def cte_of(table: exp.Table) -> exp.CTE | None:
    """The one that this name means, where it stands."""
    inner: exp.Expr = table
    while not table.db and (outer := inner.parent):
        visible = []
        if isinstance(outer, exp.With):
            visible = outer.expressions[: (inner.index or 0) + bool(outer.recursive)]
        elif (clause := outer.args.get("with_")) and clause is not inner:
            visible = clause.expressions
        if found := [each for each in visible if each.alias.lower() == table.name.lower()]:
            return found[-1]  # type: ignore[no-any-return]
        inner = outer
    return None


def _guard_again(text: str, tables: int) -> None:
    """So that safety does not rest on the writing being right."""
    guard.inspect(tree := dialect.parse(text))
    expected = {f"{TABLE}{at}" for at in range(tables)}
    for table in _named_tables(tree):
        if table.db or not (table.name in expected or (table.name.startswith(_CTE) and cte_of(table))):
            raise SqlNotAllowed("A table cannot be read in this position on Spark.")


def _named_tables(tree: exp.Expr) -> list[exp.Table]:
    return [each for each in tree.find_all(exp.Table, bfs=False) if not isinstance(each.this, exp.Anonymous)]


def _with_values(tree: exp.Expr, parameters: Parameters | None) -> exp.Expr:
    given = dict(enumerate(parameters, 1)) if isinstance(parameters, list) else parameters or {}
    values = {fold(str(name)): value for name, value in given.items()}
    marks, size = list(tree.find_all(exp.Parameter, exp.Placeholder)), 0
    for mark in marks:
        if parameters is None:
            mark.replace(exp.Literal.number(0) if isinstance(mark.parent, exp.Limit | exp.Offset) else exp.Null())
        elif (name := fold(mark.name)) not in values:
            raise InvalidSql(f"No value was given for the parameter ${name[:100]}.")
        elif (size := size + 1 + len(repr(values[name])) // 8) > _MAX_NODES:
            raise InvalidSql("The parameters are too large for a query on Spark.")
        else:
            mark.replace(_constant(values[name]))
    if isinstance(parameters, list) and (unused := values.keys() - {each.name for each in marks}):
        raise InvalidSql(f"A value was given for the parameter ${min(unused)}, which the query does not have.")
    return tree


def _constant(value: Any) -> exp.Expr:
    if isinstance(value, list):
        return exp.Anonymous(this="array", expressions=list(map(_constant, value)))
    if isinstance(value, dict):
        return exp.Anonymous(this="named_struct", expressions=[_constant(x) for pair in value.items() for x in pair])
    if isinstance(value, float):
        text = repr(value) if not math.isnan(value) else "NaN"
        return exp.Cast(this=exp.Literal.string(text), to=exp.DataType(this=exp.DType.DOUBLE))
    if value is None or isinstance(value, bool):
        return exp.Null() if value is None else exp.Boolean(this=value)
    if isinstance(value, int):
        return exp.Paren(this=exp.Literal.number(value)) if value < 0 else exp.Literal.number(value)
    return exp.Literal.string(str(value))


def _mark_units(tree: exp.Expr) -> None:
    """In `timestampadd(DAY, ...)` the unit is a keyword, which must not be quoted."""
    for call in list(tree.find_all(exp.Anonymous)):
        is_three = call.name.lower() in guard.ALLOWED["with_unit"] and len(call.expressions) == 3
        if is_three and isinstance(unit := call.expressions[0], exp.Column):
            unit.replace(exp.Var(this=unit.name))


def _rename_tables(tree: exp.Expr, time_zone: str) -> list[TableUse]:
    """A CTE is renamed too, so that whatever Spark takes a name to mean, it is none that the user chose."""
    ctes = {id(each): (each, f"{_CTE}{at}") for at, each in enumerate(tree.find_all(exp.CTE))}
    places: dict[TableReference, int] = {}
    for table, cte in [(each, cte_of(each)) for each in _named_tables(tree)]:
        parts = tuple(fold(each.name) for each in table.parts)
        if cte and table.args.get("version"):
            raise InvalidSql("Only a table has earlier versions.")
        name = ctes[id(cte)][1] if cte else None
        name = name or f"{TABLE}{places.setdefault(_reference(table, parts, time_zone), len(places))}"
        # PIVOT takes no alias before it.
        if not table.alias and not table.args.get("pivots"):
            table.set("alias", exp.TableAlias(this=table.this.copy()))
        for place, value in {"this": exp.Identifier(this=name), "db": None, "catalog": None, "version": None}.items():
            table.set(place, value)
    for cte, name in ctes.values():
        cte.args["alias"].set("this", exp.Identifier(this=name))
    qualified = {each.parts[-2:] for each in places}
    for column in tree.find_all(exp.Column):
        if (fold(column.db), fold(column.table)) in qualified:
            column.set("db", None)
            column.set("catalog", None)
    columns = _names_read(tree)
    return [TableUse(reference, columns) for reference in places]


def _reference(table: exp.Table, parts: tuple[str, ...], time_zone: str) -> TableReference:
    if not (version := table.args.get("version")):
        return TableReference(parts)
    value = version.expression.this if isinstance(version.expression, exp.Cast) else version.expression
    with suppress(ValueError, OverflowError):
        if isinstance(value, exp.Literal) and version.name.upper() == "TIMESTAMP":
            moment = datetime.fromisoformat(value.name)
            return TableReference(
                parts, None, moment.replace(tzinfo=moment.tzinfo or ZoneInfo(time_zone)).astimezone(UTC)
            )
        if isinstance(value, exp.Literal) and 0 <= int(value.name) < 10**18:
            return TableReference(parts, int(value.name))
    raise InvalidSql("Write VERSION AS OF with a whole number, or TIMESTAMP AS OF with an ISO 8601 moment in quotes.")


def _names_read(tree: exp.Expr) -> frozenset[str] | None:
    """None if any column could be."""
    stars = (each for each in tree.find_all(exp.Star) if not _is_counted(each))
    by_place = (each for each in _named_tables(tree) if each.alias_column_names and each.name.startswith(TABLE))
    is_natural = any(each.method for each in tree.find_all(exp.Join))
    if is_natural or next(stars, None) or next(by_place, None) or tree.find(exp.Pivot):
        return None
    return frozenset(each.name.lower() for each in tree.find_all(exp.Identifier))


def _is_counted(star: exp.Star) -> bool:
    return isinstance(star.parent, exp.Anonymous) and star.parent.name.lower() == "count"
