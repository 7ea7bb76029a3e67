"""One expression. Every result is in brackets, so Spark's order of operators never counts."""

import re
from collections.abc import Callable

from sqlglot import exp

from fondaco.spark.column_types import INSTANT
from fondaco.spark.dialect import literal
from fondaco.spark.translation import numbers
from fondaco.spark.translation.values import MOMENTS, NULL, TEXTS, Unequal, Value, alike, cast, made_of, moment

_COMPARISONS: dict[type, str] = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.NullSafeEQ: "IS NOT DISTINCT FROM",
    exp.NullSafeNEQ: "IS DISTINCT FROM",
}
_TEXT_TESTS: dict[type, str] = {exp.StartsWith: "startswith", exp.EndsWith: "endswith", exp.Contains: "contains"}
_CALENDAR: dict[type, str] = {exp.Year: "year", exp.Month: "month", exp.Day: "day"}
# Where the list holds a NULL, Spark alone answers NULL for no match.
_LISTED = "array_contains(array_compact({}), {})"
_T = exp.DType
_CASTS = {
    _T.TEXT: "VARCHAR",
    _T.VARCHAR: "VARCHAR",
    _T.DATE: "DATE",
    _T.TIMESTAMPNTZ: "TIMESTAMP",
    _T.TIMESTAMPTZ: INSTANT,
}
# A node with any other argument is of a form that is not known here.
_ARGUMENTS = {"this", "expression", "expressions", "to", "low", "high", "ifs", "default", "true", "unit", "query"}
_ARGUMENTS |= {"field", "negate", "safe", "typed", "big_int", "is_string", "input_type_preserved", "value_constructor"}


def require_only(node: exp.Expr, known: set[str]) -> None:
    if others := sorted(name for name, value in node.args.items() if value and name not in known):
        raise Unequal(f"it uses {others[0].strip('_').replace('_', ' ').upper()} in {name_of(node)}")


def name_of(node: exp.Expr) -> str:
    if isinstance(node, exp.Func):
        return f"{(node.name if isinstance(node, exp.Anonymous) else node.sql_name()).lower()[:100]}()"
    return re.sub("(?<=[a-z])(?=[A-Z])", " ", type(node).__name__).upper()


class Expressions:
    def __init__(self, column: Callable[[exp.Column], Value], subquery: Callable[[exp.Expr], Value]) -> None:
        self._column, self._subquery = column, subquery

    def of(self, node: exp.Expr) -> Value:
        if isinstance(node, exp.Column):
            return self._column(node)
        if isinstance(node, exp.Window):
            return self._row_number(node)
        value = self._constant(node) or self._test(node) or self._other(node) or numbers.of(node, self._operand)
        if value is None:
            raise Unequal(f"it uses {name_of(node)}")
        require_only(node, _ARGUMENTS)
        return value

    def condition(self, node: exp.Expr) -> Value:
        return self._typed(self.of(node), "BOOLEAN")

    def _operand(self, node: exp.Expr) -> Value:
        """Without brackets, another parser than DuckDB's could bind a test within a test differently."""
        if isinstance(node, exp.Predicate | exp.Connector | exp.Not):
            raise Unequal("it has a test within a test, without brackets")
        return self.of(node)

    def _typed(self, value: Value, sql_type: str) -> Value:
        if value.type not in (sql_type, NULL):
            raise Unequal(f"it takes a {value.type[:100]} for a {sql_type}")
        return cast(value, sql_type)

    def _text(self, node: exp.Expr) -> Value:
        return self._typed(self._operand(node), "VARCHAR")

    def _constant(self, node: exp.Expr) -> Value | None:
        match node:
            case exp.Null():
                return Value("NULL", NULL)
            case exp.Boolean():
                return Value(str(node.this).lower(), "BOOLEAN")
            case exp.Literal() if node.is_string:
                return Value(literal(node.name), "VARCHAR", text=node.name)
            case exp.CurrentDate() if not node.this:
                return Value("current_date()", "DATE")
            case exp.CurrentTimestamp() | exp.Anonymous(name="now"):
                return Value("current_timestamp()", INSTANT)
            case exp.Array():
                items = [self._text(each) for each in node.expressions]
                return made_of(f"CAST(array({', '.join(each.sql for each in items)}) AS ARRAY<STRING>)", TEXTS, *items)
        return None

    def _test(self, node: exp.Expr) -> Value | None:
        match node:
            case exp.And() | exp.Or():
                form, parts = f"{{}} {node.key.upper()} {{}}", [self.condition(node.left), self.condition(node.right)]
            case exp.Not():
                form, parts = "NOT {}", [self.condition(node.this)]
            case exp.Is(expression=exp.Null()):
                form, parts = "{} IS NULL", [self._operand(node.this)]
            case exp.Between():
                form = "{} BETWEEN {} AND {}"
                parts = alike([self._operand(node.args[each]) for each in ("this", "low", "high")])
            case exp.In() if node.args.get("query"):
                form, parts = "{} IN {}", [self._operand(node.this), self._subquery(node.args["query"])]
                self._typed(alike(parts[:1])[0], parts[1].type)
            case exp.In() if node.expressions:
                parts = alike([self._operand(each) for each in (node.this, *node.expressions)])
                form = f"{{}} IN ({', '.join(['{}'] * len(node.expressions))})"
            case exp.In() if isinstance(listed := node.args.get("field"), exp.Column):
                form, parts = _LISTED, [self._typed(self.of(listed), TEXTS), self._text(node.this)]
            case exp.Like(expression=exp.Literal(is_string=True) as pattern):
                # To Spark alone, a backslash escapes.
                escaped = Value(literal(pattern.name.replace("\\", "\\\\")), "VARCHAR")
                form, parts = "{} LIKE {}", [self._text(node.this), escaped]
            case exp.ArrayContains():
                form = _LISTED
                parts = [self._typed(self._operand(node.this), TEXTS), self._text(node.expression)]
            case _ if type(node) in _TEXT_TESTS:
                form, parts = (
                    f"{_TEXT_TESTS[type(node)]}({{}}, {{}})",
                    [self._text(node.this), self._text(node.expression)],
                )
            case _ if type(node) in _COMPARISONS:
                form = f"{{}} {_COMPARISONS[type(node)]} {{}}"
                parts = alike([self._operand(node.this), self._operand(node.expression)])
            case _:
                return None
        sql = form.format(*(each.sql for each in parts))
        return made_of(f"NOT ({sql})" if node.args.get("negate") else sql, "BOOLEAN", *parts)

    def _other(self, node: exp.Expr) -> Value | None:
        match node:
            case exp.Paren():
                return self.of(node.this)
            case exp.Try():
                if (value := self.of(node.this)).can_fail:
                    raise Unequal("it computes something that can fail, which Spark cannot pass over row by row")
                return value
            case exp.Coalesce():
                parts = alike([self.of(each) for each in (node.this, *node.expressions)])
                return made_of(f"coalesce({', '.join(each.sql for each in parts)})", parts[0].type, *parts)
            case exp.Case():
                return self._case(node)
            case exp.DPipe():
                parts = [self._text(node.left), self._text(node.right)]
                return made_of(" || ".join(each.sql for each in parts), "VARCHAR", *parts)
            case exp.Length():
                return made_of(f"bigint(length({(text := self._text(node.this)).sql}))", "BIGINT", text)
            case exp.Cast():
                return self._cast(self._operand(node.this), node.to)
            case exp.Add(expression=exp.Interval() as span) | exp.Sub(expression=exp.Interval() as span):
                return self._shifted(self._operand(node.this), "+" if isinstance(node, exp.Add) else "-", span)
            case _ if type(node) in _CALENDAR and (value := self.of(node.this)).type in MOMENTS:
                return made_of(f"bigint({_CALENDAR[type(node)]}({value.sql}))", "BIGINT", can_fail=True)
        return None

    def _case(self, node: exp.Case) -> Value:
        branches = node.args["ifs"]
        tests = [exp.EQ(this=node.this.copy(), expression=e.this.copy()) if node.this else e.this for e in branches]
        conditions = [self.condition(each) for each in tests]
        results = [*(each.args["true"] for each in branches), node.args.get("default") or exp.Null()]
        *values, otherwise = alike([self.of(each) for each in results])
        whens = " ".join(f"WHEN {test.sql} THEN {value.sql}" for test, value in zip(conditions, values, strict=True))
        return made_of(f"CASE {whens} ELSE {otherwise.sql} END", otherwise.type, *conditions, *values, otherwise)

    def _cast(self, value: Value, to: exp.DataType) -> Value:
        wanted = TEXTS if to.sql("duckdb") == "TEXT[]" else _CASTS.get(to.this, "")
        if value.type == wanted or (wanted and value.type == NULL):
            return cast(value, wanted)
        if wanted in MOMENTS and value.type == "VARCHAR":
            return moment(value, wanted)
        if wanted == "DATE" and value.type in MOMENTS:
            return made_of(f"CAST({value.sql} AS DATE)", "DATE", can_fail=True)
        raise Unequal(f"it casts a {value.type[:100]} to {to.sql('duckdb')[:100]}")

    def _shifted(self, value: Value, sign: str, span: exp.Interval) -> Value:
        unit, amount = span.text("unit").upper().removesuffix("S"), span.this
        is_plain = isinstance(amount, exp.Literal) and re.fullmatch("[0-9]{1,5}", amount.name)
        if not is_plain or unit != "DAY" or value.type not in ("TIMESTAMP", INSTANT):
            raise Unequal("it uses an INTERVAL other than whole days from a timestamp")
        is_now = value.sql == "current_timestamp()"
        return made_of(f"{value.sql} {sign} INTERVAL '{amount.name}' DAY", value.type, value, can_fail=not is_now)

    def _row_number(self, node: exp.Window) -> Value:
        require_only(node, {"this", "partition_by", "order", "over"})
        if not isinstance(node.this, exp.RowNumber) or not (order := node.args.get("order")):
            raise Unequal("it uses a window other than row_number() with an order")
        keys = [self.key(each).sql for each in node.args.get("partition_by") or ()]
        terms = [
            f"{self.key(each.this).sql} {'DESC' if each.args.get('desc') else 'ASC'} "
            f"NULLS {'FIRST' if each.args.get('nulls_first') else 'LAST'}"
            for each in order.expressions
        ]
        partition = f"PARTITION BY {', '.join(keys)} " if keys else ""
        return made_of(f"bigint(row_number() OVER ({partition}ORDER BY {', '.join(terms)}))", "BIGINT", can_fail=True)

    def key(self, node: exp.Expr) -> Value:
        """What rows are grouped or sorted by."""
        return alike([self.of(node)])[0]
