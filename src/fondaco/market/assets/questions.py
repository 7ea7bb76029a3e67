"""Turns a question to a logical model into SQL.

Each entity's measures are worked out apart, over its own rows, each of which counts once in a group however many
rows it is joined to. So no sum depends on a key being as unique as its publisher thought.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from fondaco.core.errors import InvalidRequest
from fondaco.core.models import Input
from fondaco.engine.models import Format
from fondaco.engine.quoting import fold, identifier
from fondaco.market.assets.entities import LogicalModel
from fondaco.market.assets.queries import Heading, enclosed

_GRAINS = ("year", "quarter", "month", "week", "day", "hour", "minute")
_WITH_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]")
_FRACTION = re.compile(r"[-+]?[0-9]*\.[0-9]+")
_Value = str | bool | int | float
# The entities on the way from that of a measure to another.
_Path = tuple[str, ...]


class Filter(Input, frozen=True):
    field: Heading = Field(description="A dimension, or one of the measures asked for.")
    op: Literal["=", "!=", "<", "<=", ">", ">="] = "="
    value: _Value | Annotated[list[_Value], Field(min_length=1, max_length=1000)] | None = Field(
        description="`=` and `!=` also take null, or a list for any or none of its values."
    )


class Question(Input, frozen=True):
    measures: list[Heading] = Field(min_length=1, max_length=50, description="`entity.name`, or a name that is unique.")
    by: list[Heading] = Field(default=[], max_length=20, description="Dimensions. A time may end in `:month`.")
    filters: list[Filter] = Field(default=[], max_length=50)
    order_by: list[Heading] = Field(default=[], max_length=20, description="With `-` before it for descending.")
    limit: int | None = Field(default=None, ge=1, lt=2**31)
    format: Format = "json"


class _Field(NamedTuple):
    entity: str
    sql: str
    aggregate: str | None = None


class Plan:
    def __init__(self, model: LogicalModel, question: Question) -> None:
        self.parameters: dict[str, Any] = {}
        # The datasets and columns that it joins by.
        self.keys: set[tuple[str, str]] = set()
        self._entities = model.entities
        names = [*question.by, *question.measures]
        if len(set(names)) < len(names):
            raise InvalidRequest("Ask for each measure and dimension once.")
        by = [self._field(name, "dimension") for name in question.by]
        measures = {name: self._field(name, "measure") for name in question.measures}
        filters = [
            (self._field(each.field, "dimension"), each) for each in question.filters if each.field not in measures
        ]
        branches = [
            self._branch(entity, measures, by, filters)
            for entity in sorted({each.entity for each in measures.values()})
        ]
        shown = [f"d{at} AS {identifier(name)}" for at, name in enumerate(question.by)]
        for at, (name, measure) in enumerate(measures.items()):
            is_count = measure.aggregate in ("count", "count_distinct")
            shown.append(f"{f'coalesce(max(m{at}), 0)' if is_count else f'max(m{at})'} AS {identifier(name)}")
        having = [self._test(identifier(each.field), each) for each in question.filters if each.field in measures]
        if unknown := [each for each in question.order_by if each.removeprefix("-") not in names]:
            raise InvalidRequest(f"{unknown[0]!r} is not among what is asked for, so it cannot give the order.")
        order = [f"{identifier(each.removeprefix('-'))}{' DESC' * each.startswith('-')}" for each in question.order_by]
        self.sql = (
            f"FROM (SELECT {', '.join(shown)} FROM ({' UNION ALL BY NAME '.join(branches)}) GROUP BY ALL) "
            f"WHERE {' AND '.join(having) or 'true'} ORDER BY {', '.join([*order, *map(identifier, names)])}"
        ) + (f" LIMIT {question.limit}" if question.limit else "")

    def _field(self, written: str, noun: str) -> _Field:
        name, _, grain = written.partition(":")
        known: dict[str, _Field] = {}
        for owner, entity in self._entities.items():
            if noun == "measure":
                known |= {f"{owner}.{n}": _Field(owner, m.of or "1", m.aggregate) for n, m in entity.measures.items()}
            else:
                known |= {f"{owner}.{n}": _Field(owner, sql) for n, sql in entity.dimensions.items()}
        if len(found := [each for each in known if name in (each, each.partition(".")[2])]) != 1:
            raise InvalidRequest(f"{name!r} is not one {noun}. Choose from {', '.join(found or known)[:2000]}.")
        if grain and (grain not in _GRAINS or noun == "measure"):
            raise InvalidRequest(f"Only a dimension has a grain, which is one of {', '.join(_GRAINS)}.")
        sql = enclosed(known[found[0]].sql)
        return known[found[0]]._replace(sql=f"date_trunc('{grain}', {sql})" if grain else sql)

    def _branch(
        self, root: str, measures: dict[str, _Field], by: Sequence[_Field], filters: Sequence[tuple[_Field, Filter]]
    ) -> str:
        # What each joined entity gives. No other column is named, since the consumer may have no other.
        given: dict[_Path, list[str]] = {(root,): []}
        joins: dict[_Path, str] = {}

        def alias(path: _Path) -> str:
            return f"t{list(given).index(path)}"

        def column(path: _Path, sql: str) -> str:
            if path not in given:
                pairs = list(self._columns_between(*path[-2:]))
                near = [column(path[:-1], own) for own, _ in pairs]
                given[path] = []
                far = [column(path, theirs) for _, theirs in pairs]
                joins[path] = " AND ".join(map(" = ".join, zip(near, far, strict=True)))
            given[path].append(f"{sql} AS _{len(given[path])}")
            return f"{alias(path)}._{len(given[path]) - 1}"

        own = {f"m{at}": each for at, each in enumerate(measures.values()) if each.entity == root}
        picked = [f"{column(self._path(root, each.entity), each.sql)} AS d{at}" for at, each in enumerate(by)]
        picked += [f"{column((root,), each.sql)} AS {name}" for name, each in own.items()]
        tests = [self._test(column(self._path(root, field.entity), field.sql), each) for field, each in filters]
        if joins:
            picked.append(column((root,), "row_number() OVER ()"))
        tables = {
            path: f"(SELECT {', '.join(columns)} FROM {identifier(self._entities[path[-1]].dataset)}) AS {alias(path)}"
            for path, columns in given.items()
        }
        source = tables[root,] + "".join(f" LEFT JOIN {tables[path]} ON {on}" for path, on in joins.items())
        rows = (
            f"SELECT {'DISTINCT ' * bool(joins)}{', '.join(picked)} FROM {source} WHERE {' AND '.join(tests) or 'true'}"
        )
        totals = [
            f"count(DISTINCT {name}) AS {name}"
            if each.aggregate == "count_distinct"
            else f"{each.aggregate}({name}) AS {name}"
            for name, each in own.items()
        ]
        return f"(SELECT {', '.join([*(f'd{at}' for at in range(len(by))), *totals])} FROM ({rows}) GROUP BY ALL)"

    def _columns_between(self, one: str, other: str) -> Iterator[tuple[str, str]]:
        near, far = self._entities[one], self._entities[other]
        pairs = (
            near.relations[other].items()
            if other in near.relations
            else [(b, a) for a, b in far.relations[one].items()]
        )
        for own, theirs in pairs:
            self.keys |= {(near.dataset, fold(own)), (far.dataset, fold(theirs))}
            yield identifier(own), identifier(theirs)

    def _path(self, start: str, end: str) -> _Path:
        """The shortest. One that only follows references comes before one that also goes against them."""
        for may_go_back in (False, True):
            ways: dict[str, list[_Path]] = {start: [(start,)]}
            seen = {start}
            while ways and end not in ways:
                further: dict[str, list[_Path]] = {}
                for name, paths in ways.items():
                    for other in self._entities.keys() - seen:
                        is_back = may_go_back and name in self._entities[other].relations
                        if is_back or other in self._entities[name].relations:
                            further[other] = [*further.get(other, ()), *((*path, other) for path in paths)][:2]
                ways, seen = further, seen | further.keys()
            if len(found := ways.get(end, [])) > 1:
                raise InvalidRequest(f"{start} is related to {end} in two ways: {' and '.join(map('>'.join, found))}.")
            if found:
                return found[0]
        raise InvalidRequest(f"{start} has no relation to {end}.")

    def _test(self, column: str, wanted: Filter) -> str:
        values, marks = wanted.value if isinstance(wanted.value, list) else [wanted.value], list[str]()
        if wanted.op not in ("=", "!=") and (wanted.value is None or isinstance(wanted.value, list)):
            raise InvalidRequest(f"The filter on {wanted.field!r} compares with {wanted.op}, which takes one value.")
        if wanted.value is None:
            return f"{column} IS {'NOT ' * (wanted.op == '!=')}NULL"
        for value in values:
            marks.append(f"$v{len(self.parameters)}")
            self.parameters[marks[-1][1:]] = value
        comparison = f"{ {'=': 'IN', '!=': 'NOT IN'}.get(wanted.op, wanted.op) } ({', '.join(marks)})"
        test = f"{column} {comparison}"
        if any(isinstance(each, str) and _FRACTION.fullmatch(each) for each in values):
            # Text takes its field's type, which would round 5.4 to 5.
            rounds = f"regexp_matches(typeof({column}), 'INT(EGER)?$|^DECIMAL')"
            test = f"if({rounds}, TRY_CAST({column} AS DECIMAL(38, 18)) {comparison}, {test})"
        elif any(isinstance(each, str) and _WITH_TIME.match(each) for each in values):
            # And would cut the time off a day.
            test = f"if(typeof({column}) = 'DATE', TRY_CAST({column} AS TIMESTAMP) {comparison}, {test})"
        return f"({column} IS NULL OR {test})" if wanted.op == "!=" else test
