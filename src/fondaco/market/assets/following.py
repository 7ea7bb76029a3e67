"""Hands a stream's events to a follower, a page at a time, through the door."""

import asyncio
import time
from collections.abc import Container
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import msgspec

from fondaco.core.settings import MB
from fondaco.engine.models import Relation
from fondaco.engine.quoting import identifier
from fondaco.governed.stream_tables import RAW
from fondaco.market.assets import cursors
from fondaco.market.assets.arrivals import Arrivals, Mark
from fondaco.market.assets.confinement import Confinement
from fondaco.market.assets.leave import Leave, Wanted, leave_for
from fondaco.market.assets.predecessors import gone, readable
from fondaco.market.assets.tables import LiveStream
from fondaco.market.tools import Tools
from fondaco.streams.contents import Contents
from fondaco.streams.datasets import raw_of
from fondaco.tables.files import ID
from fondaco.tables.models import Table

_PAGE_BYTES = 8 * MB
# Where a row filter hides a whole page, the next look is this much wider, up to a limit.
_WIDENING, _WIDEST = 8, 100_000
_PAGE = """
SELECT _id, _ingested_at, payload, sum(strlen(payload)) OVER (ORDER BY _id) AS reached FROM {}
WHERE _id > $after AND _id <= $until QUALIFY coalesce(reached - strlen(payload), 0) < $bytes ORDER BY _id LIMIT $most"""


class _Look(NamedTuple):
    leave: Leave[LiveStream]
    table: Table
    contents: Contents
    position: int
    mark: Mark


class Following:
    def __init__(self, tools: Tools, confinement: Confinement) -> None:
        self._tools = tools
        self._queries = tools.machinery.queries
        self._confinement = confinement
        self.arrivals = Arrivals(tools.store, tools.inbox)

    async def page(self, wanted: Wanted, cursor: str, limit: int, wait_seconds: float) -> dict[str, Any]:
        """It has no events only if there were none within that time, or if a row filter hid all that it looked at."""
        deadline, width = time.monotonic() + wait_seconds, limit
        while True:
            look = await self._queries.in_thread(self._look, wanted, cursor)
            events, position = list[dict[str, Any]](), look.position
            if position < look.contents.last_id:
                events, position = await self._read(look, min(position + width, look.contents.last_id), limit)
            cursor, is_behind = cursors.cursor_at(look.table, position), position < look.contents.last_id
            page, mark = {"events": events, "cursor": cursor, "has_more": is_behind}, look.mark
            # Its tail must not stay in memory while the follower waits.
            del look
            left, is_widest = deadline - time.monotonic(), width >= _WIDEST
            if events or (left <= 0 and (is_widest or not is_behind)):
                return page
            if is_behind:
                width = min(width * _WIDENING, _WIDEST)
            elif not await self._arrives(wanted, mark, deadline):
                return page
            wanted = replace(wanted, caller=await self._queries.refreshed(wanted.caller))

    async def _arrives(self, wanted: Wanted, mark: Mark, deadline: float) -> bool:
        """Whether an event comes in time. Meanwhile, the end of the agreement or the token is raised."""
        while await self.arrivals.wait(mark, deadline - time.monotonic()):
            if (await asyncio.to_thread(self._tools.inbox.lane, mark.dataset)).last_id != mark.last_id:
                return True
            mark = mark._replace(control=await asyncio.to_thread(self.arrivals.control_head))
            wanted = replace(wanted, caller=await self._queries.refreshed(wanted.caller))
            await asyncio.to_thread(leave_for, self._tools.store, wanted, LiveStream)
        return False

    def _look(self, wanted: Wanted, cursor: str) -> _Look:
        """Each mark is taken before what it stands for is read, so that no change falls between."""
        tools, control = self._tools, self.arrivals.control_head()
        leave = leave_for(tools.store, wanted, LiveStream)
        with tools.store.snapshot() as db:
            found = list(readable(db, wanted.caller, leave.product, leave.spec.table, leave.product.created_at))
        if not (streams := [each for each in found if each.kind == "stream"]):
            raise gone(wanted.asset)
        table = next((each for each in streams if cursors.is_of(each, cursor)), streams[-1])
        leave = replace(leave, spec=leave.spec.model_copy(update={"table": table.name}))
        mark = Mark(raw := raw_of(table.id), tools.inbox.lane(raw).last_id, control)
        contents = tools.stores.reader.latest(raw)
        return _Look(leave, table, contents, cursors.position_of(cursor, table, contents, tools.stores.storage), mark)

    async def _read(self, look: _Look, until: int, limit: int) -> tuple[list[dict[str, Any]], int]:
        after, sql = look.position, _PAGE.format(identifier(look.leave.wanted.asset + RAW))
        values = {"after": after, "until": until, "bytes": _PAGE_BYTES, "most": limit}
        outside = {file.name for file in look.contents.files if file.last_id <= after or file.first_id > until}
        async with self._confinement.opened(look.leave, sql, values) as opened:
            (table,) = opened.opens.tables
            narrowed = _narrowed(table.relation, f"{ID} BETWEEN {after + 1} AND {until}", outside)
            # Retention may have passed the cursor since it was checked.
            now = await self._queries.in_thread(self._tools.stores.reader.latest, look.mark.dataset)
            cursors.require_kept(after, look.table, now)
            opens = opened.opens._replace(tables=[replace(table, relation=narrowed)])
            rows = (await opened._replace(opens=opens).rows()).rows
            if not rows:
                # Nobody pays for a page that their filter left empty.
                opened.trace.read = None
        events = await asyncio.to_thread(lambda: [_event(look.table, *row[:3]) for row in rows])
        is_cut = rows and (len(rows) == limit or (msgspec.json.decode(rows[-1][3]) or 0) >= _PAGE_BYTES)
        return events, events[-1]["id"] if is_cut else until


def _event(table: Table, number: msgspec.Raw, ingested_at: msgspec.Raw, payload: msgspec.Raw) -> dict[str, Any]:
    position, text = msgspec.json.decode(number), msgspec.json.decode(payload) or "null"
    cursor = cursors.cursor_at(table, position)
    return {"id": position, "ingested_at": ingested_at, "cursor": cursor, "payload": msgspec.Raw(text)}


def _narrowed(relation: Relation, where: str, outside: Container[str]) -> Relation:
    """A query's own condition stops at a secure view, and would leave the whole stream to be read for each page."""
    parts = [
        msgspec.structs.replace(part, files=files, where=f"({part.where}) AND {where}" if part.where else where)
        for part in relation.parts
        if (files := tuple(each for each in part.files if PurePosixPath(each).name not in outside))
    ]
    others = {name: _narrowed(each, where, outside) for name, each in relation.others.items()}
    return msgspec.structs.replace(relation, parts=tuple(parts), others=others)
