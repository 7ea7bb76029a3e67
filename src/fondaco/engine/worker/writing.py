"""Turns a guarded query's rows into a table's new files. Only this trusted SQL reads the table's clear rows."""

import secrets
from pathlib import Path

from msgspec.structs import replace

from fondaco.engine.errors import InvalidSql
from fondaco.engine.models import FILE_SHIFT, ROW_COLUMN, Column, NewFile, Part, WritePlan, WrittenColumn
from fondaco.engine.protocol import Written
from fondaco.engine.quoting import INTERNAL_PREFIX, fold, identifier, literal, qualified
from fondaco.engine.worker import guard
from fondaco.engine.worker.analysis import Query
from fondaco.engine.worker.database import Connection
from fondaco.engine.worker.storing import storing_of
from fondaco.engine.worker.views import Views

_CHANGES, _OLD = f"{INTERNAL_PREFIX}changes", f"{INTERNAL_PREFIX}old"


class Writer:
    def __init__(self, connection: Connection, views: Views, folder: Path, plan: WritePlan) -> None:
        self._connection = connection
        self._views = views
        self._folder = folder
        self._plan = plan

    def write(self, query: Query | None) -> Written:
        plan = self._plan
        every_file = list(range(len(plan.old.parts[0].files))) if plan.old else []
        if query is None:
            return Written(self._save(self._rewritten(every_file, is_changed=False)), every_file, 0)
        source = f"({query.sql}\n) AS _({', '.join(f'c{at}' for at in range(plan.width))})"
        if not plan.actions:
            values = (_fallback(each) if each.value is None else f"c{each.value}" for each in plan.columns)
            files = self._save(f"SELECT {', '.join(values)} FROM {source}", query.parameters)
            return Written(files, [], sum(file.rows for file in files))
        rows = self._gather_changes(source, query)
        touched = f"SELECT DISTINCT c0 >> {FILE_SHIFT} FROM {_CHANGES} WHERE c0 IS NOT NULL ORDER BY 1"
        replaced = [number for (number,) in self._connection.execute(touched).fetchall()]
        values = (self._set_or(each, _fallback(each)) for each in plan.columns)
        inserted = f"SELECT {', '.join(values)} FROM {_CHANGES} WHERE c0 IS NULL"
        kept = f"{self._rewritten(replaced, is_changed=True)} UNION ALL " if replaced else ""
        return Written(self._save(kept + inserted) if rows else [], replaced, rows)

    def _gather_changes(self, source: str, query: Query) -> int:
        """Each has the row that it is for (none, for a new one), its action's number, and its values."""
        target = next(view for view, use in zip(query.views, query.uses, strict=True) if use.reference.is_target)
        self._refuse_whole_rows(query, target)
        # So that no way of writing the statement reaches a row that the writer cannot see.
        seen = (
            f" WHERE c0 IS NULL OR c0 IN (SELECT {ROW_COLUMN} FROM {qualified(target)})"
            if self._plan.hides_rows
            else ""
        )
        self._connection.execute(f"CREATE TABLE {_CHANGES} AS FROM {source}{seen}", query.parameters).fetchall()
        counts = f"SELECT count(*), count(c0) - count(DISTINCT c0) FROM {_CHANGES}"
        rows, repeats = self._connection.execute(counts).fetchall()[0]
        if repeats and self._plan.refuses_repeats:
            raise InvalidSql("Cardinality Error: MERGE would change a row twice, since several source rows match it.")
        if repeats:
            self._connection.execute(f"CREATE OR REPLACE TABLE {_CHANGES} AS SELECT DISTINCT ON (c0) * FROM {_CHANGES}")
        return int(rows - repeats)

    def _refuse_whole_rows(self, query: Query, target: tuple[str, ...]) -> None:
        """As a value, a row would have its number as one more field."""
        nodes = [visit.node for visit in query.visits]
        tables = (node for node in nodes if node.get("type") == "BASE_TABLE" and guard.path_of(node) == target)
        names = {fold(node["alias"] or node["table_name"]) for node in tables}
        names -= {fold(each.name) for each in self._plan.columns}
        for path in (node["column_names"] for node in nodes if node.get("class") == "COLUMN_REF"):
            if len(path) == 1 and fold(path[0]) in names:
                raise InvalidSql(
                    f"Binder Error: {path[0]!r} is the table that is changed, whose whole row cannot be used as a "
                    "value. Name the columns, each with its table."
                )

    def _rewritten(self, numbers: list[int], *, is_changed: bool) -> str:
        old = self._plan.old
        assert old is not None
        files = tuple(old.parts[0].files[number] for number in numbers)
        # Under its own name, a clear column could be what a default such as `user` or `current_date` binds to.
        names = {each.name: f"o{at}" for at, each in enumerate(old.columns[:-1])}
        columns = (*(Column(names[each.name], each.type, each.name) for each in old.columns[:-1]), old.columns[-1])
        self._views.create((_OLD,), replace(old, columns=columns, parts=(Part("parquet", files),)), secure=False)
        values = [f"old.{names[each.was]}" if each.was else _fallback(each) for each in self._plan.columns]
        if not is_changed:
            return f"SELECT {', '.join(values)} FROM {_OLD} old"
        values = [self._set_or(*pair, "change.") for pair in zip(self._plan.columns, values, strict=True)]
        # Among fewer files, each has another number.
        number = f"({numbers}::BIGINT[])[(old.{ROW_COLUMN} >> {FILE_SHIFT}) + 1]"
        row = f"({number} << {FILE_SHIFT}) + (old.{ROW_COLUMN} & {(1 << FILE_SHIFT) - 1})"
        deletions = [at for at, action in enumerate(self._plan.actions) if action == "delete"]
        stays = f"change.c1 IS NULL OR change.c1 NOT IN ({', '.join(map(str, deletions))})" if deletions else "true"
        return (
            f"SELECT {', '.join(values)} FROM {_OLD} old LEFT JOIN {_CHANGES} change ON change.c0 = {row} WHERE {stays}"
        )

    def _set_or(self, column: WrittenColumn, otherwise: str, prefix: str = "") -> str:
        if not column.set_by:
            return otherwise
        actions = ", ".join(map(str, column.set_by))
        return f"CASE WHEN {prefix}c1 IN ({actions}) THEN {prefix}c{column.value} ELSE {otherwise} END"

    def _save(self, select: str, parameters: dict[str, object] | None = None) -> list[NewFile]:
        columns = self._plan.columns
        stored = ", ".join(
            f"{self._stored(f'v{at}', each)} AS {identifier(each.name)}" for at, each in enumerate(columns)
        )
        names = ", ".join(f"v{at}" for at in range(len(columns)))
        order = ", ".join(f"{INTERNAL_PREFIX}new.v{at}" for at in self._plan.order_by)
        rows = (
            f"SELECT {stored} FROM ({select}) AS {INTERNAL_PREFIX}new({names}){f' ORDER BY {order}' if order else ''}"
        )
        options = f"FORMAT parquet, FILE_SIZE_BYTES {self._plan.file_bytes}, PRESERVE_ORDER true, RETURN_STATS"
        # A filter on the key skips whole row groups, so smaller ones skip more.
        options += ", ROW_GROUP_SIZE 30720" if order else ""
        copy = f"COPY ({rows}) TO {literal(str(self._folder / secrets.token_hex(8)))} ({options})"
        written = self._connection.execute(copy, parameters).fetchall()
        return [NewFile(path, size, count) for path, count, size, *_ in written if count]

    def _stored(self, value: str, column: WrittenColumn) -> str:
        storing = storing_of(self._connection.sqltype(column.type))
        assert storing is not None
        stored = f"CAST(CAST({value} AS {column.type}) AS {storing.physical})"
        if not column.not_null:
            return stored
        return f"coalesce({stored}, error({literal(f'NOT NULL constraint failed: {column.name}')}))"


def _fallback(column: WrittenColumn) -> str:
    return f"CAST(({column.default or 'NULL'}\n) AS {column.type})"
