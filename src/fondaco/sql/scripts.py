"""Runs the statements of one request in a session of their own."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from fondaco.engine.errors import InvalidSql, ResultTooLarge, SqlNotAllowed
from fondaco.identity.models import Caller
from fondaco.sql.models import DEFAULT_WAREHOUSE, About, Deliver, QueryRequest
from fondaco.sql.sessions import SqlSession
from fondaco.sql.statements import lexer, parsing
from fondaco.sql.statements.models import Control, Select, Statement
from fondaco.sql.warehouses import is_on_spark
from fondaco.sql.writes import dispatch
from fondaco.sql.writes.writing import Machinery

_THREAD_CHARACTERS = 5000


class Scripts:
    def __init__(self, machinery: Machinery) -> None:
        self._machinery = machinery

    def session(self, caller: Caller, warehouse: str = DEFAULT_WAREHOUSE) -> SqlSession:
        return SqlSession(self._machinery, caller, warehouse)

    async def run(self, caller: Caller, request: QueryRequest, deliver: Deliver, *, client: str = "") -> About:
        """The result is that of the last statement, other than COMMIT and the like. Cancelling the task rolls back."""
        is_long = len(request.sql) > _THREAD_CHARACTERS
        statements = await asyncio.to_thread(statements_in, request.sql) if is_long else statements_in(request.sql)
        if isinstance(request.parameters, list) and request.parameters:
            _require_places(request.sql, statements, len(request.parameters))
        session = self.session(caller, request.warehouse)
        session.as_principal, session.max_rows = request.as_principal, request.max_rows
        session.channel = session.channel._replace(client=client)
        async with session:
            if len(statements) == 1 and isinstance(statements[0], Select):
                return await session.execute(statements[0], request.parameters, request.format or "json", deliver)
            return await self._run_all(session, statements, request, deliver)

    async def _run_all(
        self, session: SqlSession, statements: Sequence[Statement], request: QueryRequest, deliver: Deliver
    ) -> About:
        """The answer is held back until the last commit, which may still fail."""
        held, format, limit_mb = bytearray(), request.format or "json", self._machinery.settings.sql.max_json_mb

        async def hold(chunk: bytes, _about: About) -> None:
            held.extend(chunk)
            if len(held) > limit_mb << 20:
                raise ResultTooLarge(f"A result among other statements may hold {limit_mb} MB. Send the query alone.")

        about, warnings = About(""), list[str]()
        for statement in statements:
            if not isinstance(statement, Control):
                held.clear()
            done = await session.execute(statement, request.parameters, format, hold)
            about = about if isinstance(statement, Control) and about.command else done
            warnings += done.warnings
        if not about.columns and format != "json":
            count = Select(f'SELECT {about.rows or 0}::BIGINT AS "Count" LIMIT {int(about.rows is not None)}')
            # It only formats a number, which is no work for a cluster.
            if await self._machinery.queries.in_thread(self._is_on_spark, session):
                session.warehouse = DEFAULT_WAREHOUSE
            await session.execute(count, None, format, hold)
        await session.finish()
        about = replace(about, warnings=warnings)
        await deliver(_with_outcome(held, about) if format == "json" else bytes(held), about)
        return about

    def _is_on_spark(self, session: SqlSession) -> bool:
        with self._machinery.store.read() as db:
            return is_on_spark(db, session.caller, session.warehouse)


def statements_in(script: str) -> list[Statement]:
    """Refuses what could only be pretended in a session that ends with the script."""
    statements = [parsing.parse(sql) for sql in lexer.split(script)]
    if not statements:
        raise InvalidSql("The query is empty.")
    bounds = [
        each.command
        for each in statements
        if isinstance(each, Control) and each.command in ("BEGIN", "COMMIT", "ROLLBACK")
    ]
    if bounds and (bounds[-1] == "BEGIN" or bounds[0] != "BEGIN"):
        raise SqlNotAllowed(
            "A transaction ends with its request. Send BEGIN; ...; COMMIT together, or use the Postgres protocol."
        )
    _require_rollbacks_bounded(statements)
    if dispatch.is_temporary(statements[-1]):
        raise SqlNotAllowed("A temporary table ends with its request. Send the statements that use it along with it.")
    return statements


def _require_places(script: str, statements: Sequence[Statement], count: int) -> None:
    """For parameters by position. The worker counts a query's, but gets only parts of a write."""
    working = [each for each in statements if not isinstance(each, Control)]
    if len(working) > 1:
        raise InvalidSql("Several statements take their parameters by name, as $name.")
    if working and not isinstance(working[0], Select):
        marks = (token.text[1:] for token in lexer.tokenize(script) if token.kind == "parameter")
        if str(count) not in {mark or str(number) for number, mark in enumerate(marks, 1)}:
            raise InvalidSql(f"A value was given for the parameter ${count}, which the statement does not have.")


def _require_rollbacks_bounded(statements: Sequence[Statement]) -> None:
    """Statements outside BEGIN join the next transaction, whose ROLLBACK would undo them without a word."""
    is_open = has_loose_writes = False
    for each in statements:
        if not isinstance(each, Control):
            has_loose_writes |= not is_open and not isinstance(each, Select)
        elif each.command == "ROLLBACK" and has_loose_writes:
            raise SqlNotAllowed("This ROLLBACK would also undo writes outside its BEGIN. Send those on their own.")
        elif each.command in ("BEGIN", "COMMIT", "ROLLBACK"):
            is_open = each.command == "BEGIN"
            has_loose_writes &= is_open


def _with_outcome(result: bytearray, about: About) -> bytes:
    count = {"columns": [{"name": "Count", "type": "BIGINT"}], "rows": [] if about.rows is None else [[about.rows]]}
    outcome = msgspec.json.encode({"command": about.command, "warnings": about.warnings})
    return bytes(result or msgspec.json.encode(count))[:-1] + b"," + outcome[1:]
