"""The relation that the door gave, as a plan for Spark."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from sqlglot import exp

from fondaco.engine.errors import SqlNotAllowed
from fondaco.engine.models import Column, Part, Relation, ViewBody
from fondaco.engine.quoting import INTERNAL_PREFIX, fold
from fondaco.governed.sight import Projected
from fondaco.spark import masks, plans
from fondaco.spark.analysis import cte_of
from fondaco.spark.column_types import on_spark
from fondaco.spark.dialect import identifier
from fondaco.spark.models import Endpoint
from fondaco.spark.translation.selects import Rows, Selects, parsed, select_list
from fondaco.spark.translation.values import Unequal

# Spark moves no expression beneath a filter that is not deterministic, so the query's own never meet hidden rows.
_BARRIER = "monotonically_increasing_id() >= 0"


def plan_of(name: str, relation: Relation, endpoint: Endpoint) -> plans.Plan:
    rendering = _Rendering(endpoint)
    try:
        rows = rendering.table(relation)
    except (Unequal, RecursionError) as cause:
        reason = cause if isinstance(cause, Unequal) else "it is nested too deeply"
        raise SqlNotAllowed(
            f"Spark cannot read {name!r} with the same results: {reason}. Use another warehouse."
        ) from None
    named = ", ".join(f"c{at} AS {identifier(each.name)}" for at, each in enumerate(rows.columns)) or "1 AS _"
    return plans.query(f"SELECT {named} FROM ({rows.sql})", rendering.files)


@contextmanager
def _about(subject: str) -> Iterator[None]:
    try:
        yield
    except Unequal as cause:
        raise Unequal(f"in {subject}, {cause}") from None


class _Rendering:
    def __init__(self, endpoint: Endpoint) -> None:
        self.files: dict[str, plans.Plan] = {}
        self._endpoint = endpoint

    def table(self, relation: Relation) -> Rows:
        rows = self._rows(relation)
        return rows._replace(sql=f"SELECT * FROM ({rows.sql}) WHERE {_BARRIER}") if relation.secure else rows

    def _rows(self, relation: Relation) -> Rows:
        sources = {name: self._rows(each) for name, each in relation.others.items()}
        if isinstance(relation, Projected):
            where = f" WHERE {relation.condition}" if relation.condition else ""
            return _projected(relation, _translated(f"SELECT * FROM clear{where}", sources))
        stored = self._view(relation.view, relation.columns) if relation.view else self._stored(relation)
        if not sources and relation.select == "SELECT * FROM stored":
            return stored
        with _about("its row filter" if relation.fallback else "the rule for its duplicates or its latest versions"):
            return _translated(relation.select, sources | {"stored": stored})

    def _stored(self, relation: Relation) -> Rows:
        columns = relation.columns
        parts = [self._part(each, columns) for each in relation.parts if each.files]
        nothing = f"SELECT {select_list([f'CAST(NULL AS {on_spark(each.type)})' for each in columns])} WHERE false"
        return Rows(" UNION ALL ".join(parts) or nothing, columns)

    def _part(self, part: Part, columns: Sequence[Column]) -> str:
        if part.format != "parquet" or not all(each.startswith("s3://") for each in part.files):
            raise Unequal("its rows are made on this server, and are not in the bucket")
        names = [identifier(each.stored_as or each.name) for each in columns]
        fields = {name: on_spark(each.type) for name, each in zip(names, columns, strict=True)}
        schema = ", ".join(f"{name} {kind}" for name, kind in fields.items()) or f"{INTERNAL_PREFIX}absent INT"
        view = f"files_{len(self.files)}"
        self.files[view] = plans.parquet([self._endpoint.path_of(each) for each in part.files], schema)
        rows = Rows(f"SELECT {select_list(names)} FROM {view}", columns)
        return _translated(f"SELECT * FROM part WHERE {part.where}", {"part": rows}).sql if part.where else rows.sql

    def _view(self, body: ViewBody, columns: Sequence[Column]) -> Rows:
        tables = [self.table(each) for each in body.relations]
        with _about("the view's query"):
            tree = parsed(body.sql)
            # The door has one relation for each distinct name, in the order of the text.
            named = [each for each in tree.find_all(exp.Table) if isinstance(each.this, exp.Identifier)]
            named.sort(key=lambda each: each.this.meta.get("start", 0))
            names = list(dict.fromkeys(_parts(each) for each in named if not cte_of(each)))
            if len(names) != len(tables):
                raise Unequal("it names a table in a way that only DuckDB knows")
            rows = Selects(lambda table: tables[names.index(_parts(table))]).of(tree)
        values = [f"CAST(c{each.stored_as} AS {on_spark(each.type)})" for each in columns]
        return Rows(f"SELECT {select_list(values)} FROM ({rows.sql})", columns)


def _parts(table: exp.Table) -> tuple[str, ...]:
    return tuple(fold(each.name) for each in table.parts)


def _translated(sql: str, sources: Mapping[str, Rows]) -> Rows:
    # A table of which no column is read still has rows.
    filled = {name: rows._replace(columns=rows.columns or [Column("_", "INTEGER")]) for name, rows in sources.items()}
    return Selects(lambda table: filled[table.name]).of(parsed(sql))


def _projected(relation: Projected, clear: Rows) -> Rows:
    found = {each.name: (f"c{at}", each.type) for at, each in enumerate(clear.columns)}
    values = []
    for column in relation.shown:
        value, sql_type = found[column.name]
        with _about(f"the column {column.name!r}"):
            treatment = relation.treatments.get(column.name)
            values.append(masks.treated(value, sql_type, treatment) if treatment else value)
    return Rows(f"SELECT {select_list(values)} FROM ({clear.sql})", relation.shown)
