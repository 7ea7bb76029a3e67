"""Carries out the runs that this node has claimed."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from fondaco.core.database import DatabaseUnavailable
from fondaco.core.errors import FondacoError, Unauthenticated
from fondaco.core.jobs import report_failure
from fondaco.core.peers.alone import Peers
from fondaco.core.settings import TaskSettings
from fondaco.core.store import Store
from fondaco.engine.errors import QueryTimeout
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.sql.models import About, QueryCancelled
from fondaco.sql.scripts import Scripts, statements_in
from fondaco.sql.sessions import SqlSession
from fondaco.sql.statements.models import Alter, Control, Rename, Statement
from fondaco.sql.traces import Channel, TaskAttempt
from fondaco.tasks.leases import Attempt, Leases

_MAX_ERROR_LENGTH = 2000
_MAX_WARNINGS = 10
# Leases are renewed from the same loop.
_MAX_PAUSE_SECONDS = 2


class Runner:
    def __init__(
        self,
        store: Store,
        scripts: Scripts,
        leases: Leases,
        settings: TaskSettings,
        peers: Peers,
        after_run: Callable[[], None],
    ) -> None:
        self.after_attempt: list[Callable[[TaskAttempt], None]] = []
        self._store = store
        self._scripts = scripts
        self._leases = leases
        self._peers = peers
        self._pause_seconds = min(settings.poll_seconds, _MAX_PAUSE_SECONDS, peers.review_seconds)
        self._after_run = after_run
        self._attempts: dict[asyncio.Task[None], Attempt] = {}
        # The part of each attempt that may be cancelled, by lease.
        self._work: dict[str, asyncio.Task[None]] = {}
        self._woken = asyncio.Event()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._is_stopping = False

    def wake(self) -> None:
        """From any thread."""
        if self._loop and not self._is_stopping:
            self._loop.call_soon_threadsafe(self._woken.set)

    def stop(self) -> None:
        self._is_stopping = True
        self._woken.set()

    async def serve(self) -> None:
        """Until `stop`, and then until every attempt is accounted for."""
        self._loop = asyncio.get_running_loop()
        while not self._is_stopping or self._attempts:
            self._woken.clear()
            try:
                await self._tend()
            except Exception:
                report_failure("task runs")
            with suppress(TimeoutError):
                async with asyncio.timeout(self._pause_seconds):
                    await self._woken.wait()

    async def _tend(self) -> None:
        held = {each.lease_id: each for each in self._attempts.values()}
        going_on = set() if self._is_stopping else await asyncio.to_thread(self._leases.renew, held.keys())
        for lease_id in held.keys() - going_on:
            if not held[lease_id].is_committing and (work := self._work.pop(lease_id, None)):
                work.cancel()
        if self._peers.has("background") and not (self._is_stopping or self._peers.is_draining):
            for attempt in await asyncio.to_thread(self._leases.claim, list(self._attempts.values())):
                self._work[attempt.lease_id] = work = asyncio.create_task(self._execute(attempt))
                self._attempts[task := asyncio.create_task(self._account_for(attempt, work))] = attempt
                task.add_done_callback(self._forget)

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._work.pop(self._attempts.pop(task).lease_id, None)
        self._woken.set()
        self._after_run()

    async def _account_for(self, attempt: Attempt, work: asyncio.Task[None]) -> None:
        leases, code = self._leases, "ok"
        try:
            await work
            outcome = partial(leases.succeed, attempt)
        except asyncio.CancelledError:
            code, outcome = QueryCancelled.code, partial(leases.give_up, attempt)
        except FondacoError as error:
            can_retry = not isinstance(error, QueryCancelled | Unauthenticated)
            text = str(error)[:_MAX_ERROR_LENGTH].encode(errors="replace").decode().replace("\0", "?")
            code, outcome = error.code, partial(leases.fail, attempt, error.code, text, can_retry)
        except Exception:
            report_failure("task runs", task=attempt.task.id)
            code = FondacoError.code
            outcome = partial(leases.fail, attempt, code, "The server failed. See its log.", True)
        self._announce(attempt, code)
        try:
            await asyncio.to_thread(outcome)
        except Exception:
            # Its lease will lapse, which ends it as interrupted.
            report_failure("task runs", task=attempt.task.id)

    def _announce(self, attempt: Attempt, code: str) -> None:
        task, seconds = attempt.task, (self._store.clock.now() - attempt.started_at).total_seconds()
        which = (attempt.owner, task.name, attempt.run, attempt.lease_id, task.warehouse)
        rows = attempt.rows if attempt.has_committed else None
        for hook in self.after_attempt:
            hook(TaskAttempt(*which, attempt.started_at, seconds, code, rows))

    async def _execute(self, attempt: Attempt) -> None:
        """As a request's script is run, but with a check before each commit, and no result to keep."""
        task = attempt.task
        deadline = asyncio.get_running_loop().time() + task.timeout_seconds
        statements = await asyncio.to_thread(statements_in, task.sql)
        session = self._scripts.session(await asyncio.to_thread(self._owner, task.owner_id), task.warehouse)
        session.channel = Channel("task", attempt.lease_id, task.name)
        try:
            for statement in statements:
                step = partial(session.execute, statement, None, "arrow", _discard)
                if isinstance(statement, Control) and statement.command == "COMMIT":
                    await self._commit(attempt, session, step)
                    continue
                async with asyncio.timeout_at(deadline):
                    _note(attempt, statement, await step())
            await self._commit(attempt, session, session.finish)
        except TimeoutError:
            raise QueryTimeout(f"The run passed its time limit of {task.timeout_seconds:g} seconds.") from None
        finally:
            attempt.published = session.published
            await session.close()

    async def _commit(self, attempt: Attempt, session: SqlSession, commit: Callable[[], Awaitable[object]]) -> None:
        """Nothing stops a commit that has begun, so that its outcome is known."""
        if not session.has_changes:
            await commit()
            return
        if not await asyncio.to_thread(self._leases.before_commit, attempt):
            raise asyncio.CancelledError
        had_committed = attempt.has_committed
        attempt.is_committing = attempt.has_committed = True
        try:
            await commit()
        except FondacoError as error:
            # A database that went away may have stored it, and a retry would then write it twice.
            attempt.has_committed = had_committed or isinstance(error, DatabaseUnavailable)
            raise
        finally:
            attempt.is_committing = False

    def _owner(self, owner_id: str) -> Caller:
        """A group acts as itself, with none of its members' own rights."""
        with self._store.read() as db:
            if (owner := principals.as_caller(db, owner_id)) is None:
                raise Unauthenticated("The task's owner has left.")
        return replace(owner, at=self._store.clock.now())


async def _discard(_chunk: bytes, _about: About) -> None:
    pass


def _note(attempt: Attempt, statement: Statement, about: About) -> None:
    if about.rows is not None and not about.columns:
        attempt.rows = (attempt.rows or 0) + about.rows
    attempt.warnings = [*attempt.warnings, *about.warnings][:_MAX_WARNINGS]
    if isinstance(statement, Alter):
        attempt.renamed |= {each.to[-1].lower() for each in statement.actions if isinstance(each, Rename)}
