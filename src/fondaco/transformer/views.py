"""A stream's typed rows as of one moment, however far the cache has come."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import pyarrow as pa

from fondaco.core.scope import Scope
from fondaco.streams.contents import Contents
from fondaco.streams.datasets import raw_of
from fondaco.streams.flusher import Flusher
from fondaco.tables.delta import Delta
from fondaco.tables.files import ID
from fondaco.tables.models import Table
from fondaco.transformer import segments
from fondaco.transformer.filler import Filler
from fondaco.transformer.layout import outdated, stored_table
from fondaco.transformer.model import Model, TypedTable
from fondaco.transformer.options import Modelling
from fondaco.transformer.registry import Registry, State
from fondaco.transformer.segments import Segment
from fondaco.transformer.shredder import Shredded

# Up to this much is shredded for each query. More goes into the cache first, so that the work is done once.
_INLINE_BYTES = 512 * 1024
_INLINE_FILES = 32


class Outdated(Exception):
    """A column has widened, or events were removed meanwhile. Call `Views.rebuild`, and read the stream again."""


@dataclass(frozen=True)
class View:
    model: Model
    options: Modelling
    folder: str
    segments: list[Segment]
    rest: Shredded | None
    # The segments may reach past these ids on either side.
    first_id: int
    last_id: int

    @cached_property
    def outdated(self) -> frozenset[str]:
        return frozenset().union(*(each.outdated for each in self.segments))

    def files(self, table: TypedTable, columns: Collection[str]) -> list[str]:
        stored = stored_table(table.path)
        if not self.outdated.isdisjoint((stored, *columns)):
            raise Outdated
        return [f"{self.folder}/{each.id}/{each.files[stored].name}" for each in self.segments if stored in each.files]

    def files_filter(self) -> str | None:
        held = [each.events for each in self.segments if each.events]
        is_exact = not held or (held[0].first_id >= self.first_id and held[-1].last_id <= self.last_id)
        return None if is_exact else f"{ID} BETWEEN {self.first_id} AND {self.last_id}"

    def rows(self, table: TypedTable, columns: Collection[str]) -> pa.Table | None:
        """The rows that are in no file."""
        if self.rest is None or table.path not in self.rest.tables:
            return None
        schema = pa.schema(
            [field for field in self.rest.schema(table.path) if field.name in columns or field.name == ID]
        )
        return pa.concat_tables(self.rest.rows(table.path, schema))


class Views:
    def __init__(self, registry: Registry, filler: Filler, delta: Delta, flusher: Flusher) -> None:
        self._registry = registry
        self._filler = filler
        self._delta = delta
        self._flusher = flusher

    def of(self, table: Table, contents: Contents, scope: Scope) -> View:
        """Every event of `contents` is checked against the registry first, so the model has all their fields."""
        while True:
            scope.check()
            state, found = self._filler.current(table, contents.snapshot)
            found = [each for each in found if each.last_id >= contents.first_id and each.first_id <= contents.last_id]
            gaps = segments.gaps(found, contents.first_id, contents.last_id)
            if state.removal != contents.snapshot.removal:
                if contents.is_latest:
                    raise Outdated
                return self._apart(table, state, contents, scope)
            rest = None
            if gaps:
                if (raw := self._small_enough(contents, gaps)) is None:
                    if not self._fill(table, gaps):
                        return self._apart(table, state, contents, scope)
                    continue
                rest = Shredded(state.shape, raw)
                if rest.shape != state.shape:
                    if not contents.is_latest and gaps[0][0] < self._delta.snapshot(raw_of(table.id)).first_id:
                        return self._apart(table, state, contents, scope)
                    self._registry.commit(table, state, [rest.shape])
                    continue
            if state.row["model_before"] and contents.is_latest:
                self._registry.settle(table, state)
            folder = self._delta.storage.location(segments.folder_of(table.id))
            return View(state.model, state.options, folder, found, rest, contents.first_id, contents.last_id)

    def rebuild(self, table: Table, scope: Scope) -> None:
        while any(segment.outdated for segment in self._registry.load(table.id)[1]):
            scope.check()
            self._filler.fill(table)

    def _small_enough(self, contents: Contents, gaps: list[segments.Range]) -> list[pa.Table] | None:
        tail = [segments.between(contents.tail, *gap) for gap in gaps] if contents.tail is not None else []
        files = [file for file in contents.files if any(file.last_id >= a and file.first_id <= b for a, b in gaps)]
        room = _INLINE_BYTES - sum(rows.nbytes for rows in tail)
        if len(files) > _INLINE_FILES or room < 0:
            return None
        storage, dataset = self._delta.storage, contents.snapshot.dataset
        parts = [part for gap in gaps for part in islice(segments.slices(storage, dataset, files, gap), 1)]
        if sum(part.size for part in parts) > room:
            return None
        rows = [*(each for part in parts for each in segments.read_slice(storage, part)), *tail]
        return [pa.concat_tables(rows).sort_by(ID)] if len(rows) > 1 else rows

    def _fill(self, table: Table, gaps: list[segments.Range]) -> bool:
        """False if the gaps hold events that have expired since, which the cache must not take back."""
        if gaps[0][0] < self._flusher.flush(raw_of(table.id)).first_id:
            return False
        self._filler.fill(table, rebuild=False)
        return True

    def _apart(self, table: Table, state: State, contents: Contents, scope: Scope) -> View:
        """Typed from scratch for this query alone, with the names of today."""
        folder, known = scope.scratch(), state.shape
        while True:
            known, built = self._filler.build_apart(contents.snapshot, contents.files, known, folder)
            rest = Shredded(known, _tail_of(contents))
            if not outdated(known, rest.shape):
                break
            known = rest.shape
        model = self._registry.model_apart(table, state, rest.shape)
        return View(model, state.options, f"{folder}/typed", built, rest, contents.first_id, contents.last_id)


def _tail_of(contents: Contents) -> Iterator[pa.Table]:
    if contents.tail is not None:
        yield segments.between(contents.tail, contents.first_id, contents.last_id)
