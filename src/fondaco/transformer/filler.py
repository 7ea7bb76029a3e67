"""Brings a stream's cache up to its raw table, and keeps its segments few."""

import threading
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, groupby, islice
from pathlib import Path
from weakref import WeakValueDictionary

from fondaco.core.settings import MB
from fondaco.core.workers import Workers
from fondaco.streams.datasets import raw_of
from fondaco.tables.compaction import plan_merges
from fondaco.tables.delta import Delta, Snapshot
from fondaco.tables.files import DataFile
from fondaco.tables.models import Table
from fondaco.tables.storage import Storage
from fondaco.transformer import segments
from fondaco.transformer.clustering import GROUP_ROWS, Order, key_fields
from fondaco.transformer.layout import outdated, stored_table
from fondaco.transformer.model import Field
from fondaco.transformer.registry import Registry, State
from fondaco.transformer.segments import Segment, Slice, folder_of
from fondaco.transformer.shape import Shape

# Less than this is shredded in the server's own process, which is quicker than starting another.
_WORKER_BYTES = 2 * MB
# A query does this much itself: the workers give way to everything, and may have yet to start.
_QUERY_BYTES = 8 * MB
_SLICES_PER_WORKER = 4
_SEGMENT_BYTES = 96 * MB


class Filler:
    def __init__(self, registry: Registry, delta: Delta, workers: Workers, max_columns: int) -> None:
        # A hook: whether anyone sees the field masked.
        self.is_masked: Callable[[Table, Field], bool] = lambda _table, _field: True
        self._registry = registry
        self._delta = delta
        self._storage = delta.storage
        self._workers = workers
        self._max_columns = max_columns
        # They only spare this node from doing work twice; the registry's commit decides what counts.
        self._locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()

    def current(self, table: Table, raw: Snapshot) -> tuple[State, list[Segment]]:
        """The registry, started again if rows were removed since, and the segments that are really there."""
        while True:
            state, found = self._registry.load(table.id)
            if state.removal < raw.removal or (state.model.is_full and state.shape.limit < self._max_columns):
                self._registry.reset(table, state, max(raw.removal, state.removal))
            elif lost := self._lost(table, found):
                self._registry.commit(table, state, replaced=lost)
            elif stale := {each.order for each in found if each.order} - {self._order(table, state)}:
                # Their order may give away a column that has been masked since.
                self._registry.commit(table, state, replaced=[each for each in found if each.order in stale])
            else:
                return state, found

    def fill(self, table: Table, *, rebuild: bool = True, leave_rest: bool = False) -> bool:
        """One round: some of what is missing or, with `rebuild`, one outdated segment. False if there was none.

        `leave_rest` is for a burst, when more is coming: what does not make a whole slice waits.
        """
        with self._locks.setdefault(table.id, threading.Lock()):
            raw = self._delta.snapshot(raw_of(table.id))
            state, found = self.current(table, raw)
            if state.removal != raw.removal:
                return True
            first_id = raw.first_id
            missing = self._slices(raw, segments.gaps(found, first_id, raw.watermark))
            parts = list(islice(missing, _SLICES_PER_WORKER * self._workers.count))
            if leave_rest and parts and parts[-1].last_id == raw.watermark and not parts[-1].is_whole:
                parts.pop()
            replaced = []
            if not parts and rebuild:
                # One that holds expired events goes too, so that they leave the disk.
                replaced = [s for s in found if s.outdated or (s.events and s.events.first_id < first_id)][:1]
                parts = list(
                    self._slices(
                        raw, [(max(s.first_id, first_id), s.last_id) for s in replaced if s.last_id >= first_id]
                    )
                )
            if parts or replaced:
                built = self._build(parts, state.shape, self._storage, folder_of(table.id), is_awaited=not rebuild)
                self._commit(table, state, built, replaced)
            return bool(parts or replaced)

    def forget(self, table: Table, is_erased: Callable[[str], bool]) -> None:
        """Delete the whole cache at once, after its events were changed in place."""
        with self._locks.setdefault(table.id, threading.Lock()):
            folders = {each.base_name for each in self._storage.list(folder_of(table.id))}
            for name in folders.union(self._registry.forget(table, is_erased)):
                self._storage.delete_folder(f"{folder_of(table.id)}/{name}")

    def cached_up_to(self, table: Table) -> tuple[State, int, bool]:
        """The position before the first gap, and whether there is none."""
        raw = self._delta.snapshot(raw_of(table.id))
        state, found = self.current(table, raw)
        missing = segments.gaps(found, raw.first_id, raw.watermark)
        return state, missing[0][0] - 1 if missing else raw.watermark, not missing

    def merge(self, table: Table, quiet: bool) -> bool:
        """Merge one run of small or unsorted segments. False if there was none."""
        state, found = self._registry.load(table.id)
        order = self._order(table, state)
        found = [each for each in found if each.order in ((), order)]
        for run in chain(unsorted_runs(found) if order else (), _mergeable(found, quiet)):
            self._commit(table, state, [(self.merged(table, state, run, order, self._storage), state.shape)], run)
            return True
        return False

    def merged(self, table: Table, state: State, run: Sequence[Segment], order: Order, target: Storage) -> Segment:
        kept = {
            name
            for each in state.model.tables
            for name in (stored_table(each.path), *(f.stored_as for f in each.fields))
        }
        call = (self._storage, folder_of(table.id), run, kept, order, target)
        is_small = sum(each.size for each in run) < _WORKER_BYTES // 8
        return segments.merge(*call) if is_small else self._workers.map(segments.merge, [call])[0]

    def cached(self, table: Table) -> tuple[State, list[Segment]]:
        return self._registry.load(table.id)

    def events_file(self, table: Table, segment: Segment, root: Path | None = None) -> str:
        """`root` is the folder that it was merged into, if it is not in the cache."""
        assert segment.events is not None
        key = f"{self._key(table, segment)}/{segment.events.name}"
        return str(root / key) if root else self._storage.location(key)

    def build_apart(
        self, raw: Snapshot, files: Sequence[DataFile], known: Shape, folder: Path
    ) -> tuple[Shape, list[Segment]]:
        """Segments in `folder` for rows that the cache no longer stands for, as time travel can ask."""
        ranges = [(files[0].first_id, files[-1].last_id)] if files else []
        parts = [part for each in ranges for part in segments.slices(self._storage, raw.dataset, files, each)]
        known = known.copy()
        while True:
            built = self._build(parts, known, Storage(str(folder)), "typed")
            for _, met in built:
                known.join(met)
            if not any(outdated(met, known) for _, met in built):
                return known, [segment for segment, _ in built]

    def _lost(self, table: Table, found: Sequence[Segment]) -> list[Segment]:
        """One file stands for its segment."""
        by_key = {
            f"{self._key(table, each)}/{file.name}": each for each in found for file in islice(each.files.values(), 1)
        }
        return [by_key[key] for key in self._storage.lost(list(by_key))]

    def _order(self, table: Table, state: State) -> Order:
        fields = key_fields(state.model, state.options) if state.options.cluster_by else ()
        return tuple(each.stored_as for each in fields if not self.is_masked(table, each))

    def _slices(self, raw: Snapshot, ranges: Sequence[segments.Range]) -> Iterator[Slice]:
        return (part for each in ranges for part in segments.slices(self._storage, raw.dataset, raw.files, each))

    def _build(
        self, parts: Sequence[Slice], known: Shape, target: Storage, folder: str, *, is_awaited: bool = True
    ) -> list[tuple[Segment, Shape]]:
        encoded = known.encode()
        calls = [(self._storage, part, encoded, target, folder) for part in parts]
        if sum(part.size for part in parts) < (_QUERY_BYTES if is_awaited else _WORKER_BYTES):
            built = [segments.build(*call) for call in calls]
        else:
            built = self._workers.map(segments.build, calls)
        return [(segment, known if met == encoded else Shape.decode(met)) for segment, met in built]

    def _commit(
        self, table: Table, state: State, built: list[tuple[Segment, Shape]], replaced: Sequence[Segment]
    ) -> None:
        if not self._registry.commit(table, state, added=built, replaced=replaced):
            for segment, _ in built:
                self._storage.delete_folder(self._key(table, segment))

    def _key(self, table: Table, segment: Segment) -> str:
        return f"{folder_of(table.id)}/{segment.id}"


def unsorted_runs(found: Sequence[Segment]) -> Iterator[list[Segment]]:
    """Neighbours to sort together, where they have enough events to gain from it."""
    runs: list[list[Segment]] = []
    for segment in (each for each in found if not each.order and not each.outdated):
        run = runs[-1] if runs else None
        if run and run[-1].last_id + 1 == segment.first_id and sum(each.size for each in run) < _SEGMENT_BYTES:
            run.append(segment)
        else:
            runs.append([segment])
    return (run for run in runs if sum(each.events.rows for each in run if each.events) > GROUP_ROWS)


def _mergeable(found: Sequence[Segment], quiet: bool) -> Iterator[list[Segment]]:
    """Runs of neighbours with nothing outdated, chosen as for raw files."""
    by_id = {segment.id: segment for segment in found}
    for is_outdated, group in groupby(found, lambda segment: bool(segment.outdated)):
        as_files = [DataFile(each.id, each.size, 0, each.first_id, each.last_id, 0, 0) for each in group]
        for files in () if is_outdated else plan_merges(as_files, _SEGMENT_BYTES, quiet):
            run = [by_id[file.name] for file in files]
            if not segments.gaps(run, run[0].first_id, run[-1].last_id):
                yield run
