"""What each column of a query's result is made from. Masks follow the answer, so in doubt it names too much."""

import hashlib
from collections.abc import Sequence

from sqlglot import exp

from fondaco.engine.models import Column, Examination, Lineage, Read
from fondaco.spark.analysis import TABLE, Query, cte_of
from fondaco.spark.fields import Field, Reads, Unsure, key_of, keyed, named, read_as, reads_of, renamed

_OF_SEVERAL_COLUMNS = ("explode", "posexplode", "inline", "json_tuple", "stack")
_FILTERS: dict[type, str] = {
    **dict.fromkeys((exp.EQ, exp.In), "equals"),
    **dict.fromkeys((exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between), "range"),
}


def examine(query: Query, tables: Sequence[Sequence[Column]]) -> Examination | None:
    """None if the query has a form that is not followed."""
    tracer = _Tracer(tables)
    try:
        outputs = [tuple(sorted(each.reads, key=repr)) for each in tracer.fields_of(query.tree, [])]
    except (Unsure, RecursionError):
        return None
    return Examination(outputs, [*tracer.steering], tracer.filters, tracer.joins, "")


def lineages(query: Query, tables: Sequence[Sequence[Column]], found: Examination | None, width: int) -> list[Lineage]:
    """`width` is that of Spark's own result."""
    everything = tuple(Read(at, each.name, (), "expression") for at, columns in enumerate(tables) for each in columns)
    outputs = found.outputs if found and len(found.outputs) == width else [everything] * width
    whole = repr((query.sql, [each.reference.parts for each in query.uses]))
    return [
        Lineage(reads, hashlib.sha256(f"{at} {whole}".encode()).hexdigest()[:20]) for at, reads in enumerate(outputs)
    ]


class _Tracer:
    def __init__(self, tables: Sequence[Sequence[Column]]) -> None:
        self.steering: set[Read] = set()
        self.filters: list[tuple[Read, str]] = []
        self.joins: list[tuple[Read, Read]] = []
        self._tables = tables
        # None while one is being followed.
        self._ctes: dict[int, list[Field] | None] = {}

    def fields_of(self, node: exp.Expr, outer: list[Field]) -> list[Field]:
        """`outer` are those of the queries around it."""
        if node.args.get("pivots") or (node.args.get("joins") and not isinstance(node, exp.Select)):
            raise Unsure
        match node:
            case exp.Select():
                return self._select(node, outer)
            case exp.Subquery():
                return self.fields_of(node.this, outer)
            case exp.SetOperation() if not node.args.get("by_name"):
                left, right = self.fields_of(node.this, outer), self.fields_of(node.expression, outer)
                if len(left) == len(right):
                    return [one._replace(reads=one.reads | other.reads) for one, other in zip(left, right, strict=True)]
            case exp.Table(this=exp.Identifier()):
                return self._table(node, outer)
            case exp.Table(this=exp.Anonymous(name="range")):
                return [Field("", "id", read_as("expression", self._reads(node.this, outer)))]
            case exp.Lateral(this=exp.Anonymous()) | exp.Values() if node.alias_column_names:
                inner = node.expressions if isinstance(node, exp.Values) else [node.this]
                reads = read_as("expression", (read for each in inner for read in self._reads(each, outer)))
                return [Field("", name, reads) for name in node.alias_column_names]
        raise Unsure

    def _table(self, node: exp.Table, outer: list[Field]) -> list[Field]:
        if cte := cte_of(node):
            if id(cte) not in self._ctes:
                self._ctes[id(cte)] = None
                # It could read the queries around it.
                if cte.find_ancestor(exp.Select) is not cte.root() and outer:
                    raise Unsure
                self._ctes[id(cte)] = renamed(self.fields_of(cte.this, []), cte)
            if (fields := self._ctes[id(cte)]) is None:
                raise Unsure
            return fields
        at = int(node.name.removeprefix(TABLE))
        # On Spark JSON is text, in which a mask would not find what it covers.
        reads = (Read(at, each.name, (), "expression" if "JSON" in each.type else "copy") for each in self._tables[at])
        return [Field("", each.column, frozenset([each])) for each in reads] or [Field("", "_", frozenset())]

    def _select(self, node: exp.Select, outer: list[Field]) -> list[Field]:
        joins, laterals = node.args.get("joins") or [], node.args.get("laterals") or []
        # All by their tables' names, and as `*` lists them.
        own, starred = list[Field](), list[Field]()
        for step in filter(None, [node.args.get("from_"), *joins, *laterals]):
            source = step if isinstance(step, exp.Lateral) else step.this
            fields = renamed(self.fields_of(source, [*outer, *own] * isinstance(source, exp.Lateral) or outer), source)
            own += fields
            starred = self._joined(starred, fields, step) if isinstance(step, exp.Join) else starred + fields
        shown: list[Field] = []
        for item in node.expressions:
            shown += self._shown(item, own, starred, outer, shown)
        everything = [*outer, *own, *shown]
        for test in filter(None, [node.args.get("where"), *(each.args.get("on") for each in joins)]):
            self._note_tests(test, [*outer, *own])
        for clause in filter(None, map(node.args.get, ("group", "having", "qualify", "order"))):
            self.steering |= self._reads(clause, everything)
        return shown

    def _joined(self, left: list[Field], right: list[Field], join: exp.Join) -> list[Field]:
        if join.method:
            raise Unsure
        keys, merged = [key_of(each.name) for each in join.args.get("using") or ()], []
        for key in keys:
            sides = [reads_of(each for each in side if each.name in (key, None)) for side in map(keyed, (left, right))]
            merged.append(Field("", key, sides[0] | sides[1]))
            self.steering |= merged[-1].reads
            self.joins += [(one, other) for one in sides[0] for other in sides[1]]
        rest = left if join.kind in ("SEMI", "ANTI") else left + right
        return merged + [each for each in rest if each.name is None or key_of(each.name) not in keys]

    def _shown(
        self, item: exp.Expr, own: list[Field], starred: list[Field], outer: list[Field], earlier: list[Field]
    ) -> list[Field]:
        # To Spark, brackets around a star or a generator change nothing.
        while isinstance(item, exp.Paren):
            item = item.this
        if isinstance(item, exp.Star) and not any(item.args.values()):
            return starred
        if isinstance(item, exp.Column) and isinstance(item.this, exp.Star):
            fields = [each for each in own if each.table == key_of(item.table)]
            is_struct = any(each.name in (key_of(item.table), None) for each in keyed(own))
            # USING changes the order of a table's columns too.
            if item.db or is_struct or not fields or any(item.this.args.values()) or not set(fields) <= set(starred):
                raise Unsure
            return fields
        if item.is_star and not isinstance(item, exp.Subquery):
            raise Unsure
        value = item.this if isinstance(item, exp.Alias | exp.Aliases) else item
        # An earlier alias counts only where no column has its name.
        taken = {each.name.lower() for each in starred if each.name and each.name.isascii()}
        is_open = any(each.name.lower() not in taken for each in value.find_all(exp.Column))
        aliases = (each for each in earlier if (each.name.lower() not in taken if each.name else is_open))
        reads = self._reads(value, [*outer, *own, *aliases])
        if isinstance(item, exp.Aliases):
            return [Field("", each.name, reads) for each in item.expressions]
        if isinstance(value, exp.Anonymous) and value.name.lower().startswith(_OF_SEVERAL_COLUMNS) and not item.alias:
            raise Unsure
        return [Field("", item.alias_or_name if isinstance(item, exp.Alias | exp.Column) else None, reads)]

    def _reads(self, node: exp.Expr, seen: list[Field]) -> Reads:
        if isinstance(node, exp.Column) and not node.is_star:
            return named(node, seen)
        if isinstance(node, exp.Query):
            return read_as("expression", reads_of(self.fields_of(node, seen)))
        is_count = isinstance(node, exp.Anonymous) and node.name.lower() == "count"
        if is_count and isinstance(node.parent, exp.Alias | exp.Select):
            return read_as(
                "count", (read for each in node.find_all(exp.Column) if not each.is_star for read in named(each, seen))
            )
        if isinstance(node, exp.Star):
            is_counted = isinstance(node.parent, exp.Anonymous) and node.parent.name.lower() == "count"
            return frozenset() if is_counted else read_as("expression", reads_of(seen))
        if isinstance(node, exp.Window) and node.args.get("alias"):
            raise Unsure
        if isinstance(node, exp.Lambda):
            seen = [*seen, *(Field("", each.name, frozenset()) for each in node.expressions)]
        if isinstance(node, exp.Identifier):
            # In a lambda, the parser has taken it for the lambda's own.
            return (
                read_as("expression", reads_of(each for each in keyed(seen) if each.name == key_of(node.name)))
                if node.find_ancestor(exp.Lambda)
                else frozenset()
            )
        return read_as("expression", (read for each in node.iter_expressions() for read in self._reads(each, seen)))

    def _note_tests(self, clause: exp.Expr, seen: list[Field]) -> None:
        self.steering |= self._reads(clause, seen)
        root = clause.this if isinstance(clause, exp.Where) else clause
        for test in root.flatten() if isinstance(root, exp.And) else [root]:
            sides = [self._reads(each, seen) for each in test.iter_expressions()]
            copies = [read for side in sides for read in side if len(side) == 1 and read.how == "copy"]
            if isinstance(test, exp.EQ) and len(copies) == 2 and copies[0].table != copies[1].table:
                self.joins.append((copies[0], copies[1]))
                continue
            kind = _FILTERS.get(type(test), "other") if len(copies) == sum(map(len, sides)) == 1 else "other"
            self.filters += [(read, kind) for side in sides for read in side]
