"""A run of statements that share a transaction, temporary tables and settings."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Literal, Self

from fondaco.core.errors import FondacoError, InvalidRequest
from fondaco.core.models import new_id
from fondaco.engine.errors import SqlNotAllowed
from fondaco.engine.models import Description, Format, Parameters, PostgresRows, Relation
from fondaco.governed.workspace import DEFAULT_SEARCH_PATH, Viewpoint, Workspace
from fondaco.identity.models import Caller
from fondaco.sql.models import DEFAULT_WAREHOUSE, About, Deliver
from fondaco.sql.statements.models import Control, Select, Statement, Write
from fondaco.sql.traces import Channel, Trace
from fondaco.sql.transactions import Step
from fondaco.sql.writes import dispatch, dropping
from fondaco.sql.writes.writing import Machinery, Writing
from fondaco.tables.definition import Ancestor
from fondaco.tables.names import TEMPORARY


class TransactionFailed(InvalidRequest):
    code = "transaction_failed"


class ReadOnly(SqlNotAllowed):
    code = "read_only_transaction"


class SqlSession:
    """Outside BEGIN, statements share a transaction until `finish`. Use it from one task at a time, and `close` it."""

    def __init__(self, machinery: Machinery, caller: Caller, warehouse: str = DEFAULT_WAREHOUSE) -> None:
        self.caller = caller
        self.warehouse = warehouse
        self.search_path: Sequence[str] = DEFAULT_SEARCH_PATH
        self.time_zone = "UTC"
        self.channel = Channel(session_id=new_id())
        self.is_read_only_by_default = False
        self.as_principal: str | None = None
        # Of a query's result. What a write reads is never cut.
        self.max_rows: int | None = None
        # By a bare name that statements can read.
        self.uploads: Mapping[str, Relation] = {}
        self.state: Literal["idle", "open", "failed"] = "idle"
        # The versions that this session has committed, each with its table's id.
        self.published: set[tuple[str, int]] = set()
        self._machinery = machinery
        self._transaction = machinery.new_transaction()
        self._read_only: bool | None = None
        self._temporary_schema: str | None = None
        # The names that this session has taken from a table, and that table's owner.
        self._vacated: dict[str, str] = {}
        self._is_fresh = True

    @property
    def has_changes(self) -> bool:
        return self._transaction.has_changes

    @property
    def is_read_only(self) -> bool:
        is_asked = self.is_read_only_by_default if self._read_only is None else self._read_only
        return self.caller.is_read_only or bool(self.as_principal) or is_asked

    async def execute(
        self, statement: Statement, parameters: Parameters | None, format: Format | PostgresRows, deliver: Deliver
    ) -> About:
        """Only a query calls `deliver`. An error, or cancelling the task, fails the transaction."""
        try:
            if isinstance(statement, Control):
                return await self._control(statement)
            await self.begin_statement()
            if isinstance(statement, Select):
                return await self._select(statement.sql, parameters, format, deliver)
            return await self._write(statement, parameters)
        except BaseException:
            self.fail()
            raise

    async def read(
        self, sql: str, parameters: Parameters | None, format: Format | PostgresRows, deliver: Deliver
    ) -> About:
        """A query that can be abandoned without failing the transaction. Once it delivers, others may run beside it."""
        await self.begin_statement()
        return await self._select(sql, parameters, format, deliver)

    async def write(self, statement: Write) -> About:
        """For a statement that the platform makes. After an error, close the session."""
        await self.begin_statement()
        return await self._write(statement, None)

    def add_step(self, step: Step) -> None:
        """A change to the control store that commits with the statements, or not at all."""
        self._transaction.add_step(step)

    async def describe(self, statement: Statement) -> Description:
        """Without running it. Only a query has columns."""
        if isinstance(statement, Control):
            return Description([], {})
        await self.begin_statement()
        writing = self._writing(statement, None)
        if not (sql := statement.sql if isinstance(statement, Select) else await dispatch.query_of(writing, statement)):
            return Description([], {})
        found = await writing.describe(sql, takes_spark=dispatch.takes_spark(statement))
        return found if isinstance(statement, Select) else Description([], found.parameter_types)

    async def finish(self) -> None:
        """Commit, unless a BEGIN is open."""
        if self.state == "idle":
            await self._commit()

    async def rehearse_commit(self) -> None:
        await self._machinery.queries.in_thread(self._transaction.rehearse_commit, self.caller)

    def fail(self) -> None:
        """For an error that the session has not seen itself."""
        if self.state == "idle":
            self._end()
            return
        if not self._transaction.has_savepoints:
            self._end()
        self.state = "failed"

    async def close(self) -> None:
        self._end()
        if self._temporary_schema:
            store, schema = self._machinery.store, f"{self.caller.tenant}.{self._temporary_schema}"
            with suppress(FondacoError):
                await asyncio.shield(asyncio.to_thread(dropping.drop_temporary, store, schema))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_error: object) -> None:
        await self.close()

    async def begin_statement(self) -> None:
        if self.state == "failed":
            raise TransactionFailed("The transaction has failed, and takes no statement until ROLLBACK.")
        if not self._is_fresh:
            self.caller = await self._machinery.queries.refreshed(self.caller)
        self._is_fresh = False

    async def _select(
        self, sql: str, parameters: Parameters | None, format: Format | PostgresRows, deliver: Deliver
    ) -> About:
        queries = self._machinery.queries
        with queries.tracer.tracing(self.caller, self.channel, self.warehouse, sql, parameters) as trace:
            trace.command = "SELECT"
            async with (
                queries.running(
                    self.caller, sql, self.warehouse, self.search_path, trace=trace, takes_spark=True
                ) as local,
                self._machinery.placed(local, self.time_zone) as run,
            ):
                uses = await run.engine.analyze(sql, parameters, self.time_zone)
                opens = await run.open(Viewpoint(run.caller, self.as_principal, workspace=self._workspace()), uses)
                self._transaction.note_read(opens.versions)
                return await run.stream(opens, format, deliver, self.max_rows)

    async def _write(self, statement: Write, parameters: Parameters | None) -> About:
        tracer, transaction = self._machinery.queries.tracer, self._transaction
        with tracer.tracing(self.caller, self.channel, self.warehouse, statement.written_as, parameters) as trace:
            if self.is_read_only:
                raise ReadOnly("The transaction is read-only.")
            before = dict(transaction.drafts)
            about = await dispatch.execute(self._writing(statement, parameters, trace), statement)
            changed = (each.table for key, each in transaction.drafts.items() if each is not before.get(key))
            trace.written = [Ancestor.of(table) for table in changed if not table.is_temporary]
            trace.command, trace.rows = about.command, about.rows
            return about

    async def _control(self, statement: Control) -> About:
        command, transaction, warnings = statement.command, self._transaction, []
        if command in ("COMMIT", "ROLLBACK"):
            warnings += ["There is no transaction in progress."] * (self.state == "idle")
            command = "ROLLBACK" if self.state == "failed" else command
            self.state = "idle"
            await self._commit() if command == "COMMIT" else self._end()
        elif command == "ROLLBACK TO":
            transaction.go_back(statement.savepoint)
            command, self.state = "ROLLBACK", "open"
        elif self.state == "failed":
            await self.begin_statement()
        elif command in ("BEGIN", "SET"):
            warnings += ["There is already a transaction in progress."] * (command == "BEGIN" and self.state == "open")
            self.state = "open" if command == "BEGIN" else self.state
            self._read_only = self._read_only if statement.read_only is None else statement.read_only
        elif self.state == "idle":
            raise InvalidRequest("Savepoints need a transaction. Start one with BEGIN.")
        else:
            (transaction.save if command == "SAVEPOINT" else transaction.forget)(statement.savepoint)
        return About(command, warnings=warnings)

    async def _commit(self) -> None:
        transaction = self._transaction
        self._transaction, self._read_only = self._machinery.new_transaction(), None
        await self._machinery.commit(transaction, self.caller)
        self.published |= {(key, each.base.version + 1) for key, each in transaction.drafts.items() if each.operation}

    def _end(self) -> None:
        self._transaction.end()
        self._transaction, self._read_only = self._machinery.new_transaction(), None

    def _workspace(self) -> Workspace:
        transaction = self._transaction
        drafts = {key: draft.head for key, draft in transaction.drafts.items()}
        control = partial(transaction.control, self.caller)
        return Workspace(self.search_path, self._temporary_schema, control, drafts, self.uploads)

    def _writing(self, statement: Statement, parameters: Parameters | None, trace: Trace | None = None) -> Writing:
        if dispatch.is_temporary(statement):
            self._temporary_schema = self._temporary_schema or f"{TEMPORARY}_{new_id()}"
        settings = (self.warehouse, self.time_zone, self._vacated, trace)
        return Writing(self._machinery, self.caller, self._transaction, self._workspace, parameters, *settings)
