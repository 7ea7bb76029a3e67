"""The conversation with one signed-in client."""

import asyncio
from collections.abc import Mapping

import structlog

from fondaco.core.errors import FondacoError
from fondaco.core.pace import PACE
from fondaco.core.settings import MB
from fondaco.identity.models import Caller
from fondaco.pgwire import driver_queries, messages, parameters, startup
from fondaco.pgwire.backend import Backend
from fondaco.pgwire.channel import Channel
from fondaco.pgwire.context import Context, off_loop_if_long
from fondaco.pgwire.errors import NOT_SUPPORTED, Refusal, refusal_for, violation
from fondaco.pgwire.extended import Extended
from fondaco.pgwire.portals import Portal, Prepared
from fondaco.pgwire.reading import Fields, Message
from fondaco.sql.statements import lexer
from fondaco.usage.activity import Refused

log = structlog.get_logger()
SHUTTING_DOWN = Refusal("57P01", "The server is shutting down.", is_fatal=True)
_QUERY, _SYNC, _FLUSH, _CALL, _TERMINATE = b"Q", b"S", b"H", b"F", b"X"
# What is left of a COPY FROM that was refused.
_IGNORED = (b"d", b"c", b"f")
_MESSAGES_IN_A_TURN = 64


class Connection:
    def __init__(self, channel: Channel, caller: Caller, backend: Backend) -> None:
        self.tenant = caller.tenant_id
        self._channel, self._limits = channel, backend.settings.postgres
        self._address = startup.address_of(channel)
        self._context = Context(caller, backend)
        self._extended = extended = Extended(channel, self._context)
        self._steps = {
            b"P": extended.parse,
            b"B": extended.bind,
            b"D": extended.describe,
            b"E": extended.execute,
            b"C": extended.close,
        }
        # After an error in the extended protocol, all is skipped until Sync.
        self._skips = False
        self._is_ready = self._is_ending = self._may_finish_transaction = False
        self._waiting: asyncio.Timeout | None = None

    async def configure(self, options: Mapping[str, str]) -> None:
        # A session trusts its caller for its first statement, which here may come long after signing in.
        await self._context.session.begin_statement()
        await self._context.variables.configure(options)

    async def serve(self) -> None:
        """Until the client leaves, or a fatal refusal is raised. What is not committed by then is rolled back."""
        session = self._context.session
        try:
            with self._context.backend.activity.session(session.caller, session.channel, self._address):
                await self._ready()
                while True:
                    for _ in range(_MESSAGES_IN_A_TURN):
                        if (message := await self._receive()).kind == _TERMINATE:
                            return
                        PACE.note_request()
                        await self._answer(message)
                    await asyncio.sleep(0)
        finally:
            await self._context.close()

    def cancel(self) -> None:
        self._context.interruption.ask()

    def end_when_idle(self, after_transaction: bool) -> None:
        self._is_ending, self._may_finish_transaction = True, after_transaction
        if self._must_end() and self._waiting and not self._waiting.expired():
            self._waiting.reschedule(0)

    def _must_end(self) -> bool:
        is_spared = self._may_finish_transaction and self._context.session.state != "idle"
        return self._is_ending and self._is_ready and not is_spared

    async def _receive(self) -> Message:
        if self._must_end():
            raise SHUTTING_DOWN.with_traceback(None)
        session = self._context.session
        limits = [
            self._limits.idle_transaction_seconds if session.has_changes else None,
            self._context.variables.seconds("idle_in_transaction_session_timeout") if session.state != "idle" else None,
        ]
        try:
            async with asyncio.timeout(min(filter(None, limits), default=None)) as self._waiting:
                return await self._channel.receive(int(self._limits.max_message_mb * MB))
        except TimeoutError:
            idle = Refusal("25P03", "The transaction was idle for too long, and is rolled back.", is_fatal=True)
            raise SHUTTING_DOWN.with_traceback(None) if self._is_ending else idle from None
        finally:
            self._waiting, self._is_ready = None, False

    async def _answer(self, message: Message) -> None:
        kind = message.kind
        if kind not in (*self._steps, _QUERY, _SYNC, _FLUSH, _CALL, *_IGNORED):
            raise violation(f"There is no message of the kind {kind!r}.")
        if kind in _IGNORED or (self._skips and kind != _SYNC):
            return
        try:
            await self._handle(kind, Fields(message.body))
        except Exception as error:
            if (refusal := self._refusal(error)).is_fatal:
                raise refusal from None
            self._extended.batch = None
            self._context.fail()
            self._channel.send(messages.error(refusal))
            self._skips = True
        if kind in (_QUERY, _SYNC, _CALL):
            await self._ready()
        elif kind == _FLUSH or self._skips:
            await self._channel.flush()
        elif not self._extended.batch:
            await self._channel.flush_if_full()
        elif self._channel.unsent_bytes > MB:
            await self._answer(Message(_FLUSH, b""))

    async def _handle(self, kind: bytes, fields: Fields) -> None:
        if step := self._steps.get(kind):
            await step(fields)
            return
        await self._extended.settle()
        if kind == _QUERY:
            await self._query(fields)
        elif kind == _SYNC:
            await self._context.finish()
        elif kind == _CALL:
            raise Refusal(NOT_SUPPORTED, "Functions are called with SELECT.")

    async def _query(self, fields: Fields) -> None:
        script, context = fields.string(), self._context
        fields.end()
        context.statements.close("")
        context.portals.close("")
        last = b"" if (statements := await off_loop_if_long(lexer.split, script)) else messages.EMPTY_QUERY
        for sql in statements:
            self._channel.send(last)
            await self._channel.flush_if_full()
            if found := await off_loop_if_long(parameters.placeholders, sql):
                raise Refusal("42P02", f"No value was given for the parameter {found[0].text}.")
            portal = Portal(Prepared(driver_queries.answered(sql, [])[0]), owes_description=True, is_simple=True)
            last = await self._extended.run(portal, await context.command(portal.statement, (), acts=True))
        # The last statement is not reported as done before it is committed.
        await context.finish()
        self._channel.send(last)

    async def _ready(self) -> None:
        changes = [messages.status(name, value) for name, value in self._context.variables.unreported()]
        self._channel.send(*changes, messages.READY[self._context.session.state])
        self._skips, self._is_ready = False, True
        await self._channel.flush()

    def _refusal(self, error: Exception) -> Refusal:
        if isinstance(error, Refusal):
            return error
        if not isinstance(error, FondacoError):
            log.error("a statement over the Postgres protocol failed", exc_info=error)
            error = FondacoError(
                "The statement failed for a reason on the server's side, which is in the server's log."
            )
        session = self._context.session
        refused = Refused(error.code, "postgres", session.caller, error.table, session.channel.client, self._address)
        self._context.backend.activity.note_refusal(refused)
        return refusal_for(error)
