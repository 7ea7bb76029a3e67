"""A table or view that SQL made, under a reader's grants and the masks that it has or inherits."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from fondaco.access.patterns import rules_of
from fondaco.engine.json_masking import Rules
from fondaco.engine.models import ROW_COLUMN, Column, Relation
from fondaco.engine.quoting import INTERNAL_PREFIX
from fondaco.governed import allowances
from fondaco.governed.allowances import READER_COLUMNS, Allowance
from fondaco.governed.ancestry import Ancestry, Eyes
from fondaco.governed.policy import Policy
from fondaco.governed.sight import Projection, Sight
from fondaco.tables.definition import Ancestor, TableColumn
from fondaco.transformer.model import Field, Model, TypedTable

_NARROW = 64
_PASSES = f"{INTERNAL_PREFIX}passes_"
NUMBER = Column(ROW_COLUMN, "BIGINT")


def field_of(column: TableColumn) -> Field:
    return Field(column.key, (column.key,), column.type, column.name)


def model_of(columns: Sequence[TableColumn]) -> Model:
    """So that grants and masks treat it as they do a stream's events."""
    return Model((TypedTable("", (), tuple(map(field_of, columns))),))


class PlainTable:
    def __init__(self, policy: Policy, columns: Sequence[TableColumn], ancestry: Ancestry, eyes: Eyes) -> None:
        self._policy = policy
        self._columns = columns
        self._ancestry = ancestry
        self._table = Ancestor.of(policy.table)
        rules = rules_of(ancestry.masks_on(self._table, eyes)) + ancestry.inherited_by(self._table, columns, eyes)
        rules += policy.withholding
        self._allowances = self._in_force(eyes)
        self.sight = Sight(rules, allowances.visible_paths(self._allowances) if policy.limits else None)

    def shown(self) -> list[tuple[TableColumn, Column]]:
        fields = ((column, field_of(column)) for column in self._columns)
        return [(column, self.sight.column(column.name, each)) for column, each in fields if self.sight.shows(each)]

    def relation(
        self, named: frozenset[str] | None, clear: Callable[[list[Column]], Relation], *, numbered: bool = False
    ) -> Relation:
        """`clear` gives the rows with these columns as they are stored."""
        keeps_all = named is None or (
            not self._policy.limits and not self.sight.rules and len(self._columns) <= _NARROW
        )
        chosen = [column for column, _ in self.shown() if keeps_all or column.name.lower() in (named or ())]
        usable = []
        if self._policy.limits:
            usable = allowances.usable(self._allowances, [(each.key,) for each in chosen], (), self._table.name)
        filters = [] if any(each.filter is None for each in usable) else usable
        read = {each.key for each in chosen} | {field.name for each in filters for field in each.bound.values()}
        stored = [Column(each.name, each.type) for each in self._columns if each.key in read]
        projection = Projection(self.sight, has_documents=True)
        for column in chosen:
            projection.add(column.name, field_of(column))
        projection.add_plain([NUMBER] * numbered)
        rows = clear(stored + [NUMBER] * numbered)
        if not filters:
            return projection.over(rows, None)
        # Each filter has its own groups, so each is tested in a layer of its own.
        for number, each in enumerate(filters):
            assert each.filter is not None
            values = dict(zip(READER_COLUMNS, allowances.about_reader(self._policy.reader, each.groups), strict=True))
            added = {column.name: value for column, value in values.items() if column.name not in read}
            # An error would show the hidden value that caused it, so a row that raises one is not selected.
            kept = f"* EXCLUDE ({', '.join(added)})" if added else "*"
            layer = (
                f"SELECT {kept}, {{}} AS {_PASSES}{number} FROM (SELECT {', '.join(['*', *added.values()])} FROM below)"
            )
            select, fallback = (layer.replace("{}", test, 1) for test in (f"try(({each.filter.sql}\n))", "false"))
            rows = Relation((), (), select, {"below": rows}, fallback=fallback)
        return projection.over(rows, {}, " OR ".join(f"{_PASSES}{number}" for number in range(len(filters))))

    def _in_force(self, eyes: Eyes) -> list[Allowance]:
        """A filter looks beneath no inherited mask of its author's. In a view it would meet the reader's, too."""

        def blind(limit: allowances.Limit) -> Rules:
            if limit.author is None:
                return ()
            readers = (limit.author, *(eyes.readers if self._policy.table.kind == "view" else ()))
            return limit.blind + self._ancestry.inherited_by(self._table, self._columns, Eyes(readers))

        limits = [replace(limit, blind=blind(limit)) for limit in self._policy.limits]
        return allowances.in_force(limits, model_of(self._columns)) if limits else []
