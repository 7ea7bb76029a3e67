"""Runs recorded queries again, each with its author's present rights, through the guard and the door.

Nothing is traced, so a replay is no usage. Texts and results stay in this module; only counts leave it.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from fondaco.advisor.answers import are_same
from fondaco.advisor.looking import Look, Record, Tools
from fondaco.advisor.trials import PASSING
from fondaco.core.errors import FondacoError
from fondaco.core.settings import MB
from fondaco.engine.models import Parameters, Relation
from fondaco.governed.workspace import DEFAULT_SEARCH_PATH, Viewpoint, Workspace
from fondaco.sql.models import DEFAULT_WAREHOUSE
from fondaco.tables.models import Table
from fondaco.usage.datasets import MAX_TEXT

LABEL = "-- a trial of the advisor"
_SAMPLE = 24
_KEPT_BYTES = 16 * MB


@dataclass(frozen=True)
class Query:
    principal_id: str
    text: str = field(repr=False)
    parameters: Parameters | None = field(default=None, repr=False)
    search_path: Sequence[str] = DEFAULT_SEARCH_PATH
    time_zone: str = "UTC"
    warehouse: str = DEFAULT_WAREHOUSE


class Outcome(NamedTuple):
    bytes_read: int
    seconds: float
    size: int
    # As an Arrow stream; None if it is too large to keep.
    result: bytes | None


class Swap(NamedTuple):
    """Other files in the place of a table's."""

    is_own: Callable[[str], bool]
    files: Sequence[str]


@dataclass
class Tally:
    replayed: int = 0
    changed_answers: int = 0
    unchecked_answers: int = 0
    bytes_before: int = 0
    bytes_after: int = 0
    seconds_before: float = 0
    seconds_after: float = 0

    @property
    def gain(self) -> float:
        return self.bytes_before / max(self.bytes_after, 1)


async def workload_of(look: Look, table: Table) -> list[Query]:
    """An even sample of all its reads, so that those which a key would slow down have their say."""
    found = await look.select(
        f"""
        SELECT principal_id, text, parameters, search_path, coalesce(time_zone, 'UTC') AS time_zone, warehouse
        FROM queries WHERE {look.in_window} AND command = 'SELECT' AND length(text) < {MAX_TEXT}
            AND query_id IN (SELECT query_id FROM table_uses WHERE {look.reads_of(table)} AND suffix <> '__raw')
        ORDER BY hash(query_id) LIMIT {_SAMPLE}
        """
    )
    return list(map(_query, found))


async def compare(tools: Tools, workload: Sequence[Query], before: Swap, after: Swap) -> Tally:
    """A query that can no longer run is left out."""
    tally = Tally()
    for query in workload:
        try:
            # The first run pays for whatever the worker has yet to load.
            _, old, new = await measure(tools, query, [after, before, after])
        except PASSING:
            raise
        except FondacoError:
            continue
        tally.replayed += 1
        tally.bytes_before += old.bytes_read
        tally.bytes_after += new.bytes_read
        tally.seconds_before += old.seconds
        tally.seconds_after += new.seconds
        if old.result is None or new.result is None:
            tally.unchecked_answers += 1
        elif not await asyncio.to_thread(are_same, old.result, new.result):
            tally.changed_answers += 1
    return tally


async def measure(tools: Tools, query: Query, swaps: Sequence[Swap | None] = (None,)) -> list[Outcome]:
    """One run for each swap, all over the same state of its tables."""
    author, outcomes, opens = await tools.acting_as(query.principal_id), [], None
    async with tools.machinery.queries.running(author, LABEL, query.warehouse, query.search_path) as run:
        for swap in swaps:
            uses = await run.engine.analyze(query.text, query.parameters, query.time_zone)
            opens = opens or await run.open(Viewpoint(run.caller, workspace=Workspace(query.search_path)), uses)
            relations = [_swapped(each, swap) if swap else each for each in opens.relations]
            cost, started, size, kept = run.engine.cost, time.perf_counter(), 0, []
            async for chunk in run.engine.run(relations, "arrow"):
                size += len(chunk)
                kept += [chunk] if size <= _KEPT_BYTES else []
            result = b"".join(kept) if size <= _KEPT_BYTES else None
            outcomes.append(Outcome((run.engine.cost - cost).bytes_read, time.perf_counter() - started, size, result))
    return outcomes


def _swapped(relation: Relation, swap: Swap) -> Relation:
    parts = (
        replace(part, files=tuple(swap.files)) if any(map(swap.is_own, part.files)) else part for part in relation.parts
    )
    view = relation.view and replace(
        relation.view, relations=[_swapped(each, swap) for each in relation.view.relations]
    )
    others = {name: _swapped(each, swap) for name, each in relation.others.items()}
    return replace(relation, parts=tuple(parts), others=others, view=view)


def _query(record: Record) -> Query:
    parameters = record.pop("parameters")
    return Query(**record, parameters=parameters and msgspec.json.decode(parameters))
