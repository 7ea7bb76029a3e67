"""INSERT, UPDATE, DELETE, MERGE, TRUNCATE and RESTORE."""

from msgspec.structs import replace

from fondaco.access import rights
from fondaco.core.errors import AccessDenied
from fondaco.engine.errors import InvalidSql
from fondaco.engine.quoting import qualified
from fondaco.sql.statements.models import Change, Insert, Restore, Truncate
from fondaco.sql.writes import literals, row_queries
from fondaco.sql.writes.evaluating import Evaluation, clear_rows, draft, evaluating, plan_for, written
from fondaco.sql.writes.row_queries import ChangeQuery
from fondaco.sql.writes.writing import Found, Writing
from fondaco.tables import heads
from fondaco.tables.definition import Definition, TableColumn
from fondaco.tables.models import HistoryUnavailable
from fondaco.tables.row_files import RowFile


async def insert(writing: Writing, statement: Insert) -> int:
    found = await writing.lock(statement.target.name, "write")
    definition = found.head.definition
    sql = await writing.machinery.queries.in_thread(_insert_query, writing, statement, definition)
    has_query = statement.query is not None
    async with evaluating(writing, sql, resolves=has_query, takes_spark=has_query) as evaluation:
        names = [each.name for each in evaluation.columns] if statement.by_name else statement.columns
        columns = row_queries.columns_named(definition, names)
        if statement.query is not None:
            row_queries.require_width(columns, len(evaluation.columns))
        values = {column.name: at for at, column in enumerate(columns)}
        definition = await evaluation.derive(found.table, definition, values)
        plan = plan_for(writing, [written(each, value=values.get(each.name)) for each in definition.columns])
        files, rows = await evaluation.store(replace(plan, width=max(len(values), 1)), writing.files_of(found))
    if rows or definition.derivation != found.head.definition.derivation:
        draft(writing, found, "insert", definition, files)
    return rows


def _insert_query(writing: Writing, statement: Insert, definition: Definition) -> str:
    if statement.rows and (
        listed := literals.as_parameter(row_queries.columns_named(definition, statement.columns), statement.rows)
    ):
        writing.parameters = {literals.PARAMETER: listed[1]}
        return listed[0]
    return row_queries.for_insert(statement, definition)


async def change(writing: Writing, statement: Change) -> int:
    found = await writing.lock(statement.target.name, "write")
    table, definition = found.table, found.head.definition
    writing.transaction.require_unchanged(table, found.head)
    query = row_queries.for_change(await row_queries.spelled_out(writing, statement), definition)
    if not query.actions:
        return 0
    is_whole = statement.command == "DELETE" and not statement.source and not statement.clauses[0].condition
    if is_whole and await _sees_all(writing, found):
        return _empty(writing, found, "delete")
    async with evaluating(writing, query.sql) as evaluation:
        definition = await evaluation.derive(table, definition, values_of(query))
        files, rows = await apply(evaluation, found, definition, query, refuses_repeats=statement.command == "MERGE")
    if rows or definition.derivation != found.head.definition.derivation:
        draft(writing, found, statement.command.lower(), definition, files)
    return rows


def values_of(query: ChangeQuery) -> dict[str, int]:
    return {name: at for at, name in enumerate(query.columns, 2)}


async def apply(
    evaluation: Evaluation, found: Found, definition: Definition, query: ChangeQuery, *, refuses_repeats: bool = False
) -> tuple[list[RowFile], int]:
    """A cell that no action sets is copied from the clear rows, so never replaced by its mask."""
    writing, values, before = evaluation.writing, values_of(query), found.head.definition.columns
    if len(evaluation.columns) != len(values) + 2:
        raise InvalidSql("Binder Error: each column must be given one value.")
    columns = [
        written(
            each,
            was=each.name if each.type == old.type else None,
            value=values.get(each.name),
            set_by=tuple(query.columns.get(each.name, ())),
        )
        for each, old in zip(definition.columns, before, strict=True)
    ]
    files = writing.files_of(found)
    opened = zip(evaluation.uses, evaluation.opens.tables, strict=True)
    plan = replace(
        plan_for(writing, columns),
        width=len(values) + 2,
        old=clear_rows(writing, found, files),
        actions=query.actions,
        refuses_repeats=refuses_repeats,
        hides_rows=any(each.relation.secure for use, each in opened if use.reference.is_target),
    )
    return await evaluation.store(plan, files)


async def truncate(writing: Writing, statement: Truncate) -> int:
    rows = 0
    for name in statement.names:
        found = await writing.lock(name, "write")
        if not await _sees_all(writing, found):
            raise AccessDenied(f"Only someone who sees every row of {found.table.name!r} may truncate it. Use DELETE.")
        writing.transaction.require_unchanged(found.table, found.head)
        rows += _empty(writing, found, "truncate")
    return rows


async def restore(writing: Writing, statement: Restore) -> int:
    found, moment = await writing.lock(statement.name, "own"), None
    if statement.timestamp:
        async with writing.running(
            sql := f"FROM {qualified(statement.name)} AT (TIMESTAMP => ({statement.timestamp}\n))"
        ) as run:
            moment = (await writing.analyze(run, sql))[0].reference.timestamp
    earlier = await writing.look(
        lambda db: heads.earlier(db, found.table, writing.caller.at, statement.version, moment)
    )
    files = writing.files_of(Found(found.table, earlier))
    if not all(writing.machinery.files.exists(found.table.id, file) for file in files):
        raise HistoryUnavailable("That state's files were deleted while the table kept a shorter history.")
    columns = tuple(_with_later_names(each, found.head.definition) for each in earlier.definition.columns)
    draft(writing, found, "restore", replace(earlier.definition, columns=columns), files)
    return sum(file.rows for file in files)


def _with_later_names(column: TableColumn, latest: Definition) -> TableColumn:
    """Tables may have been derived from it under those."""
    lines = ((each.key, *each.former_names) for each in latest.columns)
    later = (name for names in lines if column.key in names for name in names if name != column.key)
    return replace(column, former_names=tuple(dict.fromkeys((*column.former_names, *later))))


async def _sees_all(writing: Writing, found: Found) -> bool:
    table = found.table
    held = await writing.look(lambda db: rights.holdings_on(db, writing.caller, table.name, table.owner_id))
    return any(each.right == "select" and not each.terms.is_limited for each in held)


def _empty(writing: Writing, found: Found, operation: str) -> int:
    """With its rows goes all that it was derived from."""
    definition = found.head.definition
    columns = tuple(replace(column, origins=()) for column in definition.columns)
    draft(writing, found, operation, replace(definition, columns=columns, sources=()), [])
    return sum(file.rows for file in writing.files_of(found))
