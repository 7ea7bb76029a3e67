"""One query, from its text to the last byte of its result."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from fondaco.engine.errors import InvalidSql, QueryTimeout, ResultTooLarge, WorkerFailed
from fondaco.engine.models import (
    Column,
    Cost,
    Description,
    Examination,
    Format,
    Limits,
    Parameters,
    PostgresRows,
    Relation,
    ResolvedColumn,
    ResultColumn,
    TableUse,
    WritePlan,
)
from fondaco.engine.process import WorkerProcess
from fondaco.engine.protocol import (
    Analyze,
    Analyzed,
    Checked,
    CheckPredicate,
    Describe,
    Described,
    Examine,
    Examined,
    Failed,
    Finished,
    Reply,
    Request,
    Resolve,
    Resolved,
    Run,
    Write,
    Written,
)
from fondaco.engine.serving import Loan, admitted

R = TypeVar("R")
_HELD_BACK_BYTES = 1 << 20


class Session:
    """Call `analyze`, then `run`. When the time limit passes, the worker is killed wherever it is."""

    def __init__(
        self, worker: WorkerProcess, limits: Limits, scratch: Path, new_loan: Callable[[], Loan] | None
    ) -> None:
        self._new_loan = new_loan
        self._worker = worker
        self._limits = limits
        self._scratch = scratch
        self.used_scratch = False
        # Of the result; set before its first piece.
        self.columns: list[ResultColumn] = []
        # Set after its last.
        self.rows: int | None = None
        self.analyzed: Analyze | None = None
        self.pivots_on_data = False
        self._cost_before = worker.cost
        self.asker: tuple[str, ...] = ()
        self._ended = False
        self._timed_out = False
        self._deadline = asyncio.get_running_loop().call_later(limits.timeout_seconds, self._time_out)

    @property
    def cost(self) -> Cost:
        return self._worker.cost - self._cost_before

    @property
    def scratch(self) -> Path:
        """An empty folder for this query's own files, removed when the session ends."""
        if not self.used_scratch:
            assert not self._ended, "the session has ended"
            self._scratch.mkdir(mode=0o700)
            self.used_scratch = True
        return self._scratch

    async def analyze(
        self,
        sql: str,
        parameters: Parameters | None = None,
        time_zone: str = "UTC",
        targets: Sequence[int] = (),
        *,
        unbound: bool = False,
    ) -> list[TableUse]:
        """Parse and guard the query, and list the distinct tables that it names. `unbound` makes parameters NULL."""
        try:
            given = None if unbound else parameters or []
            self.analyzed = Analyze(sql, given, self._limits, time_zone, list(targets), self.asker)
            reply = await self._ask(self.analyzed, Analyzed)
        except UnicodeEncodeError:
            raise InvalidSql("The query or one of its parameters is not valid Unicode.") from None
        except RecursionError:
            raise InvalidSql("A parameter is nested too deeply.") from None
        self.pivots_on_data = reply.pivots_on_data
        return reply.uses

    async def check_predicate(self, predicate: str, columns: tuple[Column, ...] | None) -> frozenset[str]:
        """Guard a row filter and, given columns, bind it. Returns the names that it reads."""
        return (await self._ask(CheckPredicate(predicate, columns, self._limits), Checked)).names

    async def resolve(self, tables: list[tuple[Column, ...]], view_sql: str | None = None) -> list[ResolvedColumn]:
        """The columns of the analysed query, or of a view, and what each is made from."""
        return (await self._ask(Resolve(tables, view_sql), Resolved)).columns

    async def examine(self, tables: list[tuple[Column, ...]]) -> Examination | None:
        return (await self._ask(Examine(tables), Examined)).examination

    async def describe(self, relations: list[Relation]) -> Description:
        relations = await self._lent(relations, needs_rows=self.pivots_on_data)
        return (await self._ask(Describe(relations), Described)).description

    async def write(self, relations: list[Relation] | None, plan: WritePlan) -> Written:
        lent = await self._lent([*(relations or ()), *filter(None, [plan.old])])
        if plan.old:
            plan = msgspec.structs.replace(plan, old=lent.pop())
        return await self._ask(Write(relations and lent, plan, self._limits), Written)

    async def run(
        self, relations: list[Relation], format: Format | PostgresRows, max_rows: int | None = None
    ) -> AsyncIterator[bytes]:
        """Run the analysed query over one relation for each table it names, and yield the result.

        Nothing is yielded before the first megabyte or the end, so most errors come before any output.
        """
        items = self._exchange(Run(await self._lent(relations), format, max_rows))
        chunks: AsyncIterator[bytes] = (item async for item in items if isinstance(item, bytes))
        columns, rest = b"", b""
        async for chunk in chunks:
            line, ended, rest = chunk.partition(b"\n")
            columns += line
            if ended:
                break
        self.columns = msgspec.json.decode(columns, type=list[ResultColumn])
        chunks = _after(rest, chunks)
        if format == "json":
            chunks = self._json_document(columns, chunks)
        held: list[bytes] = []
        total_bytes = 0
        async for chunk in chunks:
            held.append(chunk)
            total_bytes += len(chunk)
            if total_bytes >= _HELD_BACK_BYTES:
                yield b"".join(held)
                held.clear()
        if held:
            yield b"".join(held)

    def end(self) -> None:
        self._ended = True
        self._deadline.cancel()
        self._worker.ranges.lend(None)

    async def _lent(self, relations: list[Relation], *, needs_rows: bool = True) -> list[Relation]:
        """From now on the worker can read these remote files, and no others."""
        if (new_loan := self._new_loan) is None:
            return relations

        def admit() -> tuple[Loan, list[Relation]]:
            loan = new_loan()
            return loan, [admitted(each, loan, needs_rows=needs_rows) for each in relations]

        loan, lent = await asyncio.to_thread(admit)
        self._worker.ranges.lend(loan)
        return lent

    async def _json_document(self, columns: bytes, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        """Join the worker's lines, one for each row, once all are within the limits."""
        limits = self._limits
        held = [b'{"columns":' + columns + b',"rows":[']
        total_bytes = lines = 0
        async for chunk in chunks:
            total_bytes += len(chunk)
            lines += chunk.count(b"\n")
            if lines > limits.max_json_rows:
                raise self._too_large(f"{limits.max_json_rows:,} rows")
            if total_bytes > limits.max_json_mb << 20:
                raise self._too_large(f"{limits.max_json_mb:,} MB")
            held.append(chunk.replace(b"\n", b","))
        held[-1] = held[-1].removesuffix(b",") + b"]}"
        for piece in held:
            yield piece

    def _too_large(self, limit: str) -> ResultTooLarge:
        self._worker.kill()
        return ResultTooLarge(
            f"The result is over the limit of {limit} for JSON. "
            "Add a LIMIT, or ask for the format arrow, csv or parquet."
        )

    async def _ask(self, request: Request, kind: type[R]) -> R:
        (reply,) = [item async for item in self._exchange(request)]
        assert isinstance(reply, kind)
        return reply

    async def _exchange(self, request: Request) -> AsyncIterator[bytes | Reply]:
        assert not self._ended, "the session has ended"
        try:
            async for item in self._worker.exchange(request):
                if isinstance(item, Failed):
                    raise next(iter(self._worker.ranges.failures), item.error())
                if isinstance(item, Finished):
                    self.rows = item.rows
                yield item
        except WorkerFailed:
            if not self._timed_out:
                raise
            raise QueryTimeout(
                f"The query was stopped at its time limit of {self._limits.timeout_seconds:g} seconds. "
                "Narrow it, or use a warehouse with a longer limit."
            ) from None

    def _time_out(self) -> None:
        self._timed_out = True
        self._worker.kill()


async def _after(first: bytes, rest: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    if first:
        yield first
    async for chunk in rest:
        yield chunk
