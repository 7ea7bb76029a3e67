"""Reads a table through the door, as its reader, to learn its state or to copy it.

Original files are never offered, even to a reader with no mask. They can hold columns that were dropped, duplicates
that a key hides and types that the protocol lacks, and what is withheld until a scan is withheld only by the door.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from fondaco.core.errors import Unavailable
from fondaco.core.models import new_id
from fondaco.core.store import Store
from fondaco.engine.models import TableUse
from fondaco.engine.quoting import identifier
from fondaco.governed.door import Opens
from fondaco.governed.workspace import Viewpoint
from fondaco.identity.models import Caller
from fondaco.sharing import types
from fondaco.sharing.catalogue import Offer
from fondaco.sharing.copies import Copies, Copy, require_room
from fondaco.sharing.digests import Leave, leave_of, state_of
from fondaco.sql.models import DEFAULT_WAREHOUSE
from fondaco.sql.queries import Queries, Run
from fondaco.sql.traces import Channel, Trace

_CHANNEL = Channel("delta-sharing")
_TRIES = 3


@dataclass(frozen=True)
class Snapshot:
    leave: Leave
    state: str
    version: int
    delta_schema: str
    # Gives the copy's rows.
    sql: str


class Snapshots:
    def __init__(self, store: Store, queries: Queries, copies: Copies) -> None:
        self._store = store
        self._queries = queries
        self._copies = copies

    async def describe(self, reader: Caller, offer: Offer) -> Snapshot:
        """It reads no rows, and so is no use of the table."""
        async with self._opened(reader, offer, None) as (_, _, snapshot):
            return snapshot

    async def copy(self, reader: Caller, offer: Offer, row_limit: int | None) -> Copy:
        """Counts as one query, whether or not the copy was there already."""
        in_thread = self._queries.in_thread
        with self._queries.tracer.tracing(reader, _CHANNEL, DEFAULT_WAREHOUSE, _select(offer), None) as trace:
            trace.command = "SELECT"
            async with self._opened(reader, offer, trace) as (run, opens, snapshot):
                copy = await in_thread(self._copies.find, reader, offer.address, snapshot.state, row_limit)
                copy = copy or await self._write(run, opens, offer, snapshot, row_limit)
            trace.rows = copy.row_count
            return copy

    @asynccontextmanager
    async def _opened(
        self, reader: Caller, offer: Offer, trace: Trace | None
    ) -> AsyncIterator[tuple[Run, Opens, Snapshot]]:
        sql, in_thread = _select(offer), self._queries.in_thread
        async with self._queries.running(reader, sql, DEFAULT_WAREHOUSE, trace=trace) as run:
            # Made before anything is read: erasure waits for every statement that has such a folder.
            scratch = run.engine.scratch
            opens, leave = await self._under_one_policy(run, offer, await run.engine.analyze(sql))
            (opened,) = opens.tables
            columns = await run.engine.resolve([opened.columns])
            cast = f"SELECT {types.select_list(columns)} FROM {_source(offer)}"
            state = await in_thread(state_of, opened, cast, leave, scratch)
            version = await in_thread(self._copies.version_of, reader, offer.address, state)
            yield run, opens, Snapshot(leave, state, version, types.schema_of(columns), cast)

    async def _under_one_policy(self, run: Run, offer: Offer, uses: list[TableUse]) -> tuple[Opens, Leave]:
        """Opening a table can itself bring a scan, and so a mask."""

        def present() -> Leave:
            with self._store.snapshot() as db:
                return leave_of(db, run.caller, str(offer.name))

        leave = await self._queries.in_thread(present)
        for _ in range(_TRIES):
            opens = await run.open(Viewpoint(run.caller), uses)
            before, leave = leave, await self._queries.in_thread(present)
            if leave == before:
                return opens, leave
        raise Unavailable("The table's grants or masks kept changing while it was opened. Try again.")

    async def _write(self, run: Run, opens: Opens, offer: Offer, snapshot: Snapshot, row_limit: int | None) -> Copy:
        in_thread, payer_id = self._queries.in_thread, run.caller.payer.tenant_id
        draft, size = run.engine.scratch / "copy.parquet", 0
        room = await in_thread(self._copies.room, run.caller, offer.address, snapshot.version)
        await run.engine.analyze(snapshot.sql + ("" if row_limit is None else f" LIMIT {row_limit}"))
        with draft.open("wb") as file:
            async for chunk in run.engine.run(opens.relations, "parquet"):
                require_room(size := size + len(chunk), room)
                await in_thread(file.write, chunk)
        copy = Copy(
            id=new_id(),
            reader_id=run.caller.id,
            payer_tenant_id=payer_id,
            address=offer.address,
            table_name=str(offer.name),
            policy=snapshot.leave.digest,
            state=snapshot.state,
            row_limit=row_limit if run.engine.rows == row_limit else None,
            source_ids=snapshot.leave.source_ids,
            agreement_ids=snapshot.leave.agreement_ids,
            version=snapshot.version,
            delta_schema=snapshot.delta_schema,
            row_count=run.engine.rows or 0,
            size=size,
            linked_until=self._copies.end_of_new_link(),
        )
        await in_thread(self._copies.add, copy, draft)
        return copy


def _source(offer: Offer) -> str:
    return ".".join(map(identifier, offer.name))


def _select(offer: Offer) -> str:
    return f"SELECT {', '.join(map(identifier, offer.columns)) if offer.columns else '*'} FROM {_source(offer)}"
