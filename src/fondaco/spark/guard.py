"""Refuses all that `allowed.toml` does not list. It is the only wall, since the cluster can read the whole bucket."""

import re
import tomllib
from importlib.resources import files

from sqlglot import exp

from fondaco.engine.errors import SqlNotAllowed

ALLOWED = {
    kind: frozenset(names.split())
    for kind, names in tomllib.loads(files("fondaco.spark").joinpath("allowed.toml").read_text("utf-8")).items()
}
_FUNCTIONS = ALLOWED["functions"] | ALLOWED["with_unit"] | ALLOWED["table_functions"]
_NUMBER = re.compile(r"-?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_QUERY = (exp.Select, exp.SetOperation, exp.Subquery, exp.Values)
_SOURCE = (exp.Table, exp.Subquery, exp.Values, exp.Lateral)
# Where Spark would take a name for a table's or a function's, or text is written unquoted, only these may stand.
_PLACES: dict[type[exp.Expr], dict[str, tuple[type[exp.Expr], ...]]] = {
    exp.From: {"this": _SOURCE},
    exp.Join: {"this": _SOURCE},
    exp.Lateral: {"this": (exp.Anonymous, exp.Subquery)},
    exp.Table: {"this": (exp.Identifier, exp.Anonymous), "db": (exp.Identifier,), "catalog": (exp.Identifier,)},
    exp.Subquery: {"this": (*_QUERY, exp.Table)},
    exp.Extract: {"this": (exp.Var,)},
    exp.Interval: {"unit": (exp.Var, exp.IntervalSpan)},
    exp.DataTypeParam: {"this": (exp.Literal,)},
    exp.CTE: {"this": _QUERY},
    exp.Column: {"this": (exp.Identifier, exp.Star)},
    exp.Dot: {"expression": (exp.Identifier, exp.Star)},
    **{kind: {"this": _QUERY, "expression": _QUERY} for kind in (exp.Union, exp.Intersect, exp.Except)},
}


def inspect(tree: exp.Expr) -> None:
    if not isinstance(tree, _QUERY):
        raise SqlNotAllowed(
            "On Spark, a query starts with SELECT, WITH, FROM or VALUES. Use another warehouse for this."
        )
    for node in tree.walk():
        if type(node).__name__ not in ALLOWED["nodes"]:
            raise SqlNotAllowed(f"{_spelled(node)} is not allowed on Spark.")
        for place, kinds in _PLACES.get(type(node), {}).items():
            if (child := node.args.get(place)) is not None and not isinstance(child, kinds):
                raise SqlNotAllowed(f"This form of {_spelled(node)} is not allowed on Spark.")
        _inspect_text(node)


def _inspect_text(node: exp.Expr) -> None:
    """All text but strings and names is written out as it is."""
    if isinstance(node, exp.Anonymous):
        name, table = node.name.lower(), node.parent if isinstance(node.parent, exp.Table) else None
        if not node.name.isascii() or name not in (ALLOWED["table_functions"] if table else _FUNCTIONS):
            raise SqlNotAllowed(f"The function {name[:100]!r} is not allowed on Spark.")
        if table and table.db:
            raise SqlNotAllowed("A function of a schema is not allowed on Spark.")
    elif isinstance(node, exp.Identifier):
        if node.name.lower() == "_metadata":
            raise SqlNotAllowed("The column _metadata is not allowed on Spark.")
    elif isinstance(node, exp.Literal):
        _require(node.is_string or _NUMBER.fullmatch(node.name), node)
    elif isinstance(node, exp.HexString):
        _require(re.fullmatch("[0-9a-fA-F]*", node.name), node)
    elif isinstance(node, exp.Var):
        _require(node.name.isascii() and node.name.lower() in ALLOWED["units"], node)
    elif isinstance(node, exp.DataType) and node.this == exp.DType.TIME:
        # sqlglot would write it as TIMESTAMP.
        raise SqlNotAllowed("The type TIME is not allowed on Spark. Use STRING or TIMESTAMP_NTZ.")
    elif isinstance(node, exp.DataType) and node.this == exp.DType.USERDEFINED:
        _require(False, node)
    else:
        values = (each for value in node.args.values() for each in (value if isinstance(value, list) else [value]))
        words = {word for each in values if isinstance(each, str) for word in each.lower().split()}
        _require(words <= ALLOWED["keywords"], node)


def _require(is_plain: object, node: exp.Expr) -> None:
    if not is_plain:
        raise SqlNotAllowed(f"{(node.name or _spelled(node))[:100]!r} is not allowed in this place on Spark.")


def _spelled(node: exp.Expr) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", " ", type(node).__name__).upper()
