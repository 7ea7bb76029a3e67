"""Copies of a table's files in another order, made by the code that would sort the table itself."""

import asyncio
import os
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Protocol, TypeVar

from sqlalchemy import Connection

from fondaco.advisor.looking import Tools
from fondaco.advisor.replaying import LABEL, Swap
from fondaco.core.errors import Unavailable
from fondaco.core.settings import MB
from fondaco.governed.workspace import Workspace
from fondaco.sql.models import DEFAULT_WAREHOUSE
from fondaco.sql.upkeep import ROUND_FILES
from fondaco.sql.writes.clustering import masked_columns, sight_of_anyone, sorting_plan
from fondaco.sql.writes.writing import Found, Writing
from fondaco.tables import heads
from fondaco.tables.models import Table
from fondaco.tables.paths import Path as FieldPath
from fondaco.tables.storage import Storage
from fondaco.transformer.clustering import sortable
from fondaco.transformer.filler import unsorted_runs

T = TypeVar("T")


class Cloner(Protocol):
    # The columns that could be its key, with their paths. None can while it has one.
    keys: dict[str, FieldPath]
    # Of as much as may be copied.
    rows: int

    async def unsorted(self, folder: Path) -> Swap: ...

    async def sorted_by(self, column: str, folder: Path) -> Swap: ...


class TableCloner:
    def __init__(self, tools: Tools, db: Connection, table: Table) -> None:
        self._tools, self._table, self._files = tools, table, tools.machinery.files
        self._head = head = heads.head_of(db, table)
        masked = masked_columns(db, table, head.definition)
        columns = () if head.definition.cluster_by else head.definition.columns
        self.keys: dict[str, FieldPath] = {each.name: (each.key,) for each in columns if each.name not in masked}
        self._sample = _within(
            tools, self._files.at(table.id, head.delta_version)[:ROUND_FILES], lambda file: file.size
        )
        self.rows = sum(file.rows for file in self._sample)

    async def unsorted(self, folder: Path) -> Swap:
        return self._swap(self._files.location(self._table.id, file) for file in self._sample)

    async def sorted_by(self, column: str, folder: Path) -> Swap:
        machinery, owner = self._tools.machinery, await self._tools.acting_as(self._table.owner_id)
        writing = Writing(machinery, owner, machinery.new_transaction(), Workspace, None, DEFAULT_WAREHOUSE, "UTC", {})
        place = [each.name for each in self._head.definition.columns].index(column)
        plan = sorting_plan(writing, Found(self._table, self._head), self._sample, [place])
        async with machinery.queries.running(owner, LABEL, DEFAULT_WAREHOUSE) as run:
            written = (await run.engine.write(None, plan)).files
            moved = [str(folder / f"{at}.parquet") for at in range(len(written))]
            await asyncio.to_thread(lambda: list(map(os.rename, (each.path for each in written), moved)))
        return self._swap(moved)

    def _swap(self, files: Iterable[str]) -> Swap:
        own = self._files.folder(self._table.id)
        return Swap(lambda path: path.startswith(own), list(files))


class StreamCloner:
    def __init__(self, tools: Tools, db: Connection, table: Table) -> None:
        self._filler, self._table = tools.filler, table
        self._state, found = tools.filler.cached(table)
        fields = () if self._state.options.cluster_by else sortable(self._state.model)
        self._fields = {each.name: each for each in fields}
        self._own = {tools.filler.events_file(table, each) for each in found if each.events}
        self._runs = _within(tools, list(unsorted_runs(found)), lambda run: sum(each.size for each in run))
        self.rows = sum(each.events.rows for run in self._runs for each in run if each.events)
        sight = sight_of_anyone(db, table)
        self.keys = {name: each.path for name, each in self._fields.items() if not sight.masks(each)}

    async def unsorted(self, folder: Path) -> Swap:
        """Merged, as it would soon be anyway, so that the key gets no credit for that."""
        return await self._merged((), folder)

    async def sorted_by(self, column: str, folder: Path) -> Swap:
        return await self._merged((self._fields[column].stored_as,), folder)

    async def _merged(self, order: tuple[str, ...], folder: Path) -> Swap:
        files = []
        for run in self._runs:
            work = asyncio.ensure_future(
                asyncio.to_thread(self._filler.merged, self._table, self._state, run, order, Storage(str(folder)))
            )
            try:
                files.append(self._filler.events_file(self._table, await asyncio.shield(work), folder))
            except OSError:
                raise Unavailable("The cache changed while it was being copied.") from None
            finally:
                # It cannot be stopped, and must not write to a folder that has been removed.
                await asyncio.wait([work])
        return Swap(self._own.__contains__, files)


def cloner_for(tools: Tools, db: Connection, table: Table) -> Cloner:
    return (StreamCloner if table.kind == "stream" else TableCloner)(tools, db, table)


def _within(tools: Tools, parts: Sequence[T], size_of: Callable[[T], int]) -> list[T]:
    limit = tools.machinery.settings.advisor.clone_mb * MB
    return [part for part, total in zip(parts, accumulate(map(size_of, parts)), strict=True) if total <= limit]
