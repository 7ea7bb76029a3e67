"""Gives a person's own rows. The search only says where they are; what is given comes through the door."""

import asyncio
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa

from fondaco.core.errors import InvalidRequest
from fondaco.engine.quoting import qualified
from fondaco.governed.workspace import Viewpoint
from fondaco.identity.models import Caller
from fondaco.privacy.erasure import rows
from fondaco.privacy.erasure.judging import Judge
from fondaco.privacy.erasure.models import Exported
from fondaco.privacy.erasure.scope import Target
from fondaco.privacy.erasure.stored import Stored
from fondaco.privacy.erasure.work import Work
from fondaco.sql.models import DEFAULT_WAREHOUSE
from fondaco.sql.queries import Queries
from fondaco.streams.datasets import is_raw
from fondaco.tables.files import ID

MAX_ROWS = 50_000


class Exporter:
    def __init__(self, stored: Stored, queries: Queries) -> None:
        self._stored = stored
        self._queries = queries

    async def tables(self, work: Work) -> list[Exported]:
        found = []
        for target, name, count, ids in await asyncio.to_thread(self._places, work):
            sql = f"FROM {qualified(name.split('.'))}"
            if target.table.kind == "stream":
                sql += f" WHERE {ID} IN ({', '.join(map(str, ids))}) ORDER BY {ID}"
                given = await self._read(work.caller, sql, lambda some: some)
            else:
                given = await self._read(work.caller, sql, partial(_theirs, Judge(work.terms, target.layout)))
            found.append(Exported(table=name, rows=given, withheld=max(count - len(given), 0)))
        return found

    def _places(self, work: Work) -> list[tuple[Target, str, int, list[int]]]:
        places, room = [], MAX_ROWS
        for target in work.targets:
            table, is_stream = target.table, target.table.kind == "stream"
            is_readable = target.is_own and not table.dropped_at and not table.is_temporary
            for files, latest in self._stored.datasets(work, target, work.terms) if is_readable else ():
                found = (pair for name in latest for pair in files.search(name))
                ids = [
                    group[ID][at].as_py() if is_stream else at
                    for group, verdicts in found
                    for at, each in verdicts.items()
                    if each.is_theirs
                ]
                if (room := room - len(ids)) < 0:
                    raise InvalidRequest(f"An export holds {MAX_ROWS:,} rows. Ask for fewer people or tables at once.")
                suffix = ("__raw" if is_raw(files.dataset) else "__quarantine") if is_stream else ""
                places += [(target, table.name + suffix, len(ids), ids)] if ids else []
        return places

    async def _read(self, caller: Caller, sql: str, choose: Callable[[pa.Table], pa.Table]) -> list[str]:
        async with self._queries.running(caller, "-- export", DEFAULT_WAREHOUSE) as run:
            opens = await run.open(Viewpoint(run.caller, keep_duplicates=True), await run.engine.analyze(sql, None))
            # A whole table may not fit in memory.
            path = run.engine.scratch / "export.arrow"
            with path.open("wb") as file:
                async for chunk in run.engine.run(opens.relations, "arrow"):
                    await asyncio.to_thread(file.write, chunk)
            return await asyncio.to_thread(lambda: [_json(row) for row in _chosen(path, choose)])


def _theirs(judge: Judge, some: pa.Table) -> pa.Table:
    return some.take(pa.array([at for at, each in rows.verdicts(judge, some).items() if each.is_theirs], pa.int64()))


def _chosen(path: Path, choose: Callable[[pa.Table], pa.Table]) -> Iterator[dict[str, Any]]:
    with pa.OSFile(str(path)) as source:
        for batch in pa.ipc.open_stream(source):
            yield from choose(pa.Table.from_batches([batch])).to_pylist()


def _json(row: dict[str, Any]) -> str:
    return msgspec.json.encode(row, enc_hook=str).decode()
