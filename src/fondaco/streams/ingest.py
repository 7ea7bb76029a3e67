"""Takes posted events: authorises, parses, and acknowledges after a commit that all waiting requests share."""

import asyncio
import hashlib
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Self

import msgspec

from fondaco.access import rights
from fondaco.core import metrics
from fondaco.core.clock import to_micros
from fondaco.core.errors import FondacoError, InvalidRequest
from fondaco.core.settings import MB, StreamSettings
from fondaco.core.store import Actor, Generation, Store
from fondaco.identity.tokens import Tokens
from fondaco.streams import compression, datasets
from fondaco.streams.entries import HTTP
from fondaco.streams.errors import Held
from fondaco.streams.inbox import Inbox
from fondaco.streams.parsing import Parser
from fondaco.streams.service import schema_for_events
from fondaco.streams.submissions import Append, Outcome, Submission
from fondaco.streams.validation import Validator, validator_for
from fondaco.tables.models import Table
from fondaco.tables.names import TableName

# Changes that only add to what is allowed. Any other one sends every ticket to be checked again.
_HARMLESS = frozenset(
    {
        "hook.created",
        "tenant.created",
        "stream.created",
        "grant.created",
        "token.created",
        "table.created",
        "table.written",
        "service_account.created",
    }
)
_MAX_TICKETS = 100_000
_MAX_KEY_LENGTH = 255
_LISTED_PROBLEMS = 10
# Smaller bodies are parsed in less time than the hop to a thread takes.
THREAD_BYTES = 64 * 1024
_INLINE_SECONDS = 0.003
_GROUP_BYTES = 32 * MB
_LARGE_BYTES = 4 * MB
_HELD_SECONDS = 30
# Senders of webhooks retry for days, and let people deliver again for a month.
_REDELIVERY_MICROS = 30 * 86_400 * 10**6
_GATHERED_POSTS = 256


class Ticket(msgspec.Struct, frozen=True, gc=False):
    """Leave to write to a stream, as of one generation of the control store."""

    # Gives the ticket as of now, or raises why there is none.
    renew: Callable[[], "Ticket"]
    generation: int
    expires_micros: int
    sender: str
    tenant_id: str
    table_id: str
    raw: str
    validator: Validator | None
    key_scope: str
    # Whether a key that comes again with another body is an error, or a repeat like any.
    key_binds_body: bool

    @classmethod
    def to(
        cls,
        table: Table,
        validator: Validator | None,
        sender: Actor,
        renew: Callable[[], "Ticket"],
        generation: int,
        expires_micros: int,
        scope: str = "",
        key_binds_body: bool = True,
    ) -> Self:
        place = (sender.name, sender.tenant_id, table.id, datasets.raw_of(table.id))
        return cls(renew, generation, expires_micros, *place, validator, table.id + scope, key_binds_body)


class _Post(msgspec.Struct, gc=False):
    ticket: Ticket
    submission: Submission
    accepted: int
    quarantined: int
    size: int


class _Redo(FondacoError):
    """The stream changed while the body was being checked against it."""


class Ingest:
    def __init__(
        self, store: Store, tokens: Tokens, inbox: Inbox, settings: StreamSettings, wake_flusher: Callable[[], None]
    ) -> None:
        self.max_body_bytes = int(settings.max_body_mb * MB)
        self._store = store
        self._tokens = tokens
        self._inbox = inbox
        self._parser = Parser(settings)
        self._flush_bytes = settings.flush_mb * MB
        self._wake_flusher = wake_flusher
        self._unannounced_bytes = 0
        self._small_commit_seconds = 0.0
        self.generation = Generation(store, _HARMLESS)
        self._tickets: dict[tuple[str | None, str], Ticket] = {}
        self._waiting: list[tuple[_Post, asyncio.Future[Outcome]]] = []
        self._draining: asyncio.Task[None] | None = None
        self._committer = ThreadPoolExecutor(1, "commit")
        self._parsers = ThreadPoolExecutor(2, "parse")
        self._heavy_validation = ThreadPoolExecutor(1, "validate")
        # A compressed body can grow to the limit, so only a few are open at a time.
        self._inflating = asyncio.Semaphore(max(int(settings.max_in_flight_mb / settings.max_body_mb), 1))

    def cached_ticket(self, token: str | None, stream: str) -> Ticket | None:
        """It may be outdated by a change that this node has not seen yet; the commit checks that."""
        ticket = self._tickets.get((token, stream))
        fresh = ticket and ticket.generation == self.generation.value
        return ticket if ticket and fresh and ticket.expires_micros > self._store.clock.micros() else None

    def ticket(self, token: str | None, stream: str) -> Ticket:
        generation = self.generation.catch_up()
        if ticket := self.cached_ticket(token, stream):
            return ticket
        caller = self._tokens.authenticate(token)
        with self._store.read() as db:
            table, held = rights.holdings(db, caller, TableName.parse(stream, caller.tenant), "write")
            validator = validator_for(schema_for_events(db, table))
        assert caller.expires_at is not None
        if len(self._tickets) >= _MAX_TICKETS:
            self._tickets.clear()
        granted_until = max(each.expires_at or caller.expires_at for each in held)
        expires, renew = to_micros(min(caller.expires_at, granted_until)), partial(self.ticket, token, stream)
        ticket = Ticket.to(table, validator, caller, renew, generation, expires)
        self._tickets[token, stream] = ticket
        return ticket

    async def post(self, ticket: Ticket, body: bytes, encoding: str | None, key: str | None) -> tuple[bytes, bool]:
        """Returns the receipt as JSON, and whether it is that of an earlier request with the same key."""
        if codec := compression.codec_of(body, encoding):
            async with self._inflating:
                body = await asyncio.get_running_loop().run_in_executor(
                    self._parsers, compression.decompress, body, codec, self.max_body_bytes
                )
                if len(body) > _LARGE_BYTES:
                    return await self._post(ticket, body, key)
        return await self._post(ticket, body, key)

    def close(self) -> None:
        self._parsers.shutdown()
        self._heavy_validation.shutdown()
        self._committer.shutdown()
        self.generation.close()

    async def _post(self, ticket: Ticket, body: bytes, key: str | None) -> tuple[bytes, bool]:
        loop = asyncio.get_running_loop()
        if ticket.validator and not ticket.validator.is_light:
            post = await loop.run_in_executor(self._heavy_validation, self._prepare, ticket, body, key)
        elif len(body) < THREAD_BYTES and ticket.raw not in self._inbox.screening.revisions:
            post = self._prepare(ticket, body, key)
        else:
            post = await loop.run_in_executor(self._parsers, self._prepare, ticket, body, key)
        outcome = await self._enqueue(post, loop)
        if isinstance(outcome, Held):
            outcome = await self._when_released(post, outcome)
        if outcome is None:
            return post.submission.receipt, False
        if isinstance(outcome, bytes):
            return outcome, True
        if isinstance(outcome, _Redo):
            return await self._post(await asyncio.to_thread(ticket.renew), body, key)
        raise outcome

    def _enqueue(self, post: _Post, loop: asyncio.AbstractEventLoop) -> asyncio.Future[Outcome]:
        done: asyncio.Future[Outcome] = loop.create_future()
        self._waiting.append((post, done))
        if self._draining is None:
            self._draining = loop.create_task(self._drain())
        return done

    async def _when_released(self, post: _Post, outcome: Outcome) -> Outcome:
        deadline = time.monotonic() + _HELD_SECONDS
        while isinstance(outcome, Held) and time.monotonic() < deadline:
            await asyncio.sleep(0.05)
            outcome = await self._enqueue(post, asyncio.get_running_loop())
        return outcome

    def _prepare(self, ticket: Ticket, body: bytes, key: str | None) -> _Post:
        parsed = self._parser.parse(body)
        if ticket.validator:
            parsed = ticket.validator.apply(parsed)
        events, refused = parsed.events, parsed.refused
        appends = []
        if len(events):
            rows = events if isinstance(events, list) else datasets.raw_rows(events, ticket.sender, HTTP)
            appends.append(Append(ticket.raw, rows, len(body), ticket.sender))
        if refused:
            rows = datasets.quarantine_rows(refused, ticket.sender, HTTP)
            appends.append(Append(datasets.quarantine_of(ticket.table_id), rows, rows.nbytes))
            problems = [{"line": r.line, "code": r.code, "reason": r.reason} for r in refused[:_LISTED_PROBLEMS]]
            receipt = msgspec.json.encode({"accepted": len(events), "quarantined": len(refused), "problems": problems})
        else:
            receipt = b'{"accepted":%d,"quarantined":0}' % len(events)
        digest = b""
        if key is not None:
            if not 0 < len(key) <= _MAX_KEY_LENGTH:
                raise InvalidRequest(f"An Idempotency-Key has 1 to {_MAX_KEY_LENGTH} characters.")
            key = f"{ticket.key_scope}/{key}"
            digest = hashlib.sha256(body).digest()[:16] if ticket.key_binds_body else b""
        longer_micros = 0 if ticket.key_binds_body else _REDELIVERY_MICROS
        self._inbox.screening.prepare(appends)
        submission = Submission(appends, None, key, digest, receipt, (), longer_micros)
        return _Post(ticket, submission, len(events), len(refused), len(body))

    async def _drain(self) -> None:
        try:
            while self._waiting:
                await self._gather()
                group = self._next_group()
                posts = [post for post, _ in group]
                try:
                    outcomes = await self._commit_somewhere(posts)
                except Exception as error:
                    for _, done in group:
                        if not done.cancelled():
                            done.set_exception(error)
                    continue
                for (_, done), outcome in zip(group, outcomes, strict=True):
                    if not done.cancelled():
                        done.set_result(outcome)
        finally:
            self._draining = None

    async def _gather(self) -> None:
        """Let requests that have already arrived join the group. It never waits for new ones."""
        count = 0
        while count < (count := len(self._waiting)) < _GATHERED_POSTS:
            # One turn of the loop reads a request, and the next one runs it.
            await asyncio.sleep(0)
            await asyncio.sleep(0)

    async def _commit_somewhere(self, posts: list[_Post]) -> list[Outcome]:
        """On a fast disk, a small commit takes less time than passing the GIL to and from a thread."""
        is_small = self._store.database.is_local and sum(post.size for post in posts) < THREAD_BYTES
        started = time.perf_counter()
        if is_small and self._small_commit_seconds < _INLINE_SECONDS:
            outcomes = self._commit(posts)
        else:
            outcomes = await asyncio.get_running_loop().run_in_executor(self._committer, self._commit, posts)
        seconds = time.perf_counter() - started
        metrics.COMMIT_SECONDS.observe(seconds)
        if is_small:
            self._small_commit_seconds += (seconds - self._small_commit_seconds) / 8
        return outcomes

    def _next_group(self) -> list[tuple[_Post, asyncio.Future[Outcome]]]:
        count = size = 0
        for post, _ in self._waiting:
            count += 1
            size += post.size
            if size >= _GROUP_BYTES:
                break
        group, self._waiting = self._waiting[:count], self._waiting[count:]
        return group

    def _commit(self, posts: list[_Post]) -> list[Outcome]:
        generation = self.generation.catch_up()
        refusals = [None if post.ticket.generation == generation else self._recheck(post.ticket) for post in posts]
        allowed = [post.submission for post, refusal in zip(posts, refusals, strict=True) if not refusal]
        stored = iter(self._inbox.commit(allowed))
        outcomes = [refusal or next(stored) for refusal in refusals]
        self._account([post for post, outcome in zip(posts, outcomes, strict=True) if outcome is None])
        return outcomes

    def _recheck(self, ticket: Ticket) -> FondacoError | None:
        try:
            fresh = ticket.renew()
        except FondacoError as refusal:
            return refusal
        return None if (fresh.table_id, fresh.validator) == (ticket.table_id, ticket.validator) else _Redo()

    def _account(self, stored: list[_Post]) -> None:
        size = sum(post.size for post in stored)
        metrics.ACCEPTED.inc(sum(post.accepted for post in stored))
        metrics.QUARANTINED.inc(sum(post.quarantined for post in stored))
        metrics.INGESTED_BYTES.inc(size)
        self._unannounced_bytes += size
        if self._unannounced_bytes >= self._flush_bytes:
            self._unannounced_bytes = 0
            self._wake_flusher()
