"""Hands each statement to the code for it."""

from fondaco.sql.models import About
from fondaco.sql.statements import models
from fondaco.sql.statements.models import Statement, Write
from fondaco.sql.writes import altering, creating, dropping, privileges, row_queries, rows
from fondaco.sql.writes.writing import Writing


def is_temporary(statement: Statement) -> bool:
    return isinstance(statement, models.Create) and statement.is_temporary


def takes_spark(statement: Statement) -> bool:
    """Whether all the SQL in it is one query of the user's, which need not be DuckDB's."""
    if isinstance(statement, models.Create | models.Insert):
        return statement.query is not None and (isinstance(statement, models.Insert) or statement.kind == "table")
    return isinstance(statement, models.Select)


async def execute(writing: Writing, statement: Write) -> About:
    count = None
    match statement:
        case models.Insert():
            command, count = "INSERT", await rows.insert(writing, statement)
        case models.Change():
            command, count = statement.command, await rows.change(writing, statement)
        case models.Truncate():
            command, count = "TRUNCATE TABLE", await rows.truncate(writing, statement)
        case models.Restore():
            command, count = "RESTORE", await rows.restore(writing, statement)
        case models.Create():
            command, count = f"CREATE {statement.kind.upper()}", await creating.create(writing, statement)
        case models.CreateSchema():
            command = "CREATE SCHEMA"
            await creating.create_schema(writing, statement)
        case models.Drop():
            command = f"DROP {statement.kind.upper()}"
            await dropping.drop(writing, statement)
        case models.Alter():
            command = f"ALTER {statement.kind.upper()}"
            await altering.alter(writing, statement)
        case models.Comment():
            command = "COMMENT"
            await altering.comment(writing, statement)
        case models.Privileges():
            command = statement.command
            await privileges.change(writing, statement)
    return About(command, rows=count, warnings=writing.warnings)


async def query_of(writing: Writing, statement: Write) -> str | None:
    """The query that holds its parameters, if it can have any."""
    if isinstance(statement, models.Create):
        return statement.query
    if not isinstance(statement, models.Insert | models.Change):
        return None
    definition = (await writing.find(statement.target.name, "write")).head.definition
    if isinstance(statement, models.Insert):
        return row_queries.for_insert(statement, definition)
    query = row_queries.for_change(await row_queries.spelled_out(writing, statement), definition)
    return query.sql if query.actions else None
