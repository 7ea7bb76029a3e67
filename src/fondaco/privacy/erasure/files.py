"""Takes people out of a dataset's files: by a commit for the latest version, and in place for all others."""

import secrets
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress

import pyarrow as pa
from msgspec.structs import replace

from fondaco.privacy.erasure import rows
from fondaco.privacy.erasure.judging import Verdict
from fondaco.privacy.erasure.work import Work
from fondaco.tables import rewriting
from fondaco.tables.delta import Change, Delta, Snapshot
from fondaco.tables.files import DataFile

Find = Callable[[pa.Table], dict[int, Verdict]]
# A file that was left unfinished before this was left by a crash.
STARTED_NS = time.time_ns()


class Files:
    def __init__(self, delta: Delta, work: Work, dataset: str, find: Find, required: Collection[str] = ()) -> None:
        self.dataset = dataset
        self._delta = delta
        # A copy may be from before another erasure, whose people it would bring back.
        self._storage = delta.storage.uncached
        self._work = work
        self._find = find
        self._required = required

    def names(self) -> list[str]:
        """Those that no version uses too."""
        return [each.base_name for each in self._storage.list(self.dataset) if each.extension == "parquet"]

    def search(self, name: str) -> Iterator[tuple[pa.Table, dict[int, Verdict]]]:
        key, is_clean = f"{self.dataset}/{name}", True
        if key in self._work.clean:
            return
        for group in rewriting.row_groups(self._storage, key):
            self._work.check()
            if found := self._find(group):
                is_clean = False
                yield group, found
        if is_clean:
            self._work.clean.add(key)

    def holding(self, names: Iterable[str]) -> list[str]:
        if found := [name for name in names if next(self.search(name), None)]:
            self._work.note_change(self.dataset)
        return found

    def search_unused(self, name: str) -> Iterator[tuple[pa.Table, dict[int, Verdict]]]:
        """Such a file may be half written, or go at any moment."""
        with suppress(OSError, pa.ArrowInvalid):
            if self._is_whole(name):
                yield from self.search(name)

    def write_clean(self, name: str, new_name: str) -> tuple[int, int]:
        """Returns the copy's bytes and rows."""
        source, target = f"{self.dataset}/{name}", f"{self.dataset}/{new_name}"
        size, count = rewriting.write_edited(self._storage, source, target, self._edit)
        self._work.clean.add(target)
        return size, count

    def clear_events(self) -> bool:
        """For a dataset whose rows have an `_id`. Whether it had any of the people."""
        copies: dict[str, DataFile] = {}

        def copy_of(file: DataFile) -> DataFile:
            if file.name not in copies:
                name = f"{file.first_id:016d}-{secrets.token_hex(8)}.parquet"
                size, count = self.write_clean(file.name, name)
                copies[file.name] = replace(file, name=name, size=size, rows=count)
            return copies[file.name]

        def plan(base: Snapshot) -> Change | None:
            # Files are rewritten on top of one version and committed on top of the latest, so ingest cannot starve it.
            old = [file for file in base.files if file.name in copies]
            new = [copies[file.name] for file in old if copies[file.name].rows]
            return Change("erase", base.schema, new, old) if old else None

        while True:
            latest = {file.name: file for file in self._delta.snapshot(self.dataset).files}
            if not (found := self.holding(latest)):
                return self.clear_unused(latest) or bool(copies)
            for name in found:
                copy_of(latest[name])
            self._delta.apply(self.dataset, plan)

    def clear_unused(self, latest: Collection[str]) -> bool:
        """Once the latest version is clean, no commit can bring any of these back as it was."""
        others, has_changed = [name for name in self.names() if name not in latest], False
        for name in others:
            with suppress(FileNotFoundError):
                if self._is_whole(name) and self.holding([name]):
                    rewriting.edit_in_place(self._storage, self.dataset, name, self._edit)
                    self._work.clean.add(f"{self.dataset}/{name}")
                    has_changed = True
        for each in self._storage.list(self.dataset):
            if each.base_name in others and each.mtime_ns < STARTED_NS and not self._is_whole(each.base_name):
                self._storage.delete(f"{self.dataset}/{each.base_name}")
        if self.dataset in self._work.progress.changed:
            whole = {name for name in others if f"{self.dataset}/{name}" in self._work.clean}
            self._delta.checkpoint(self.dataset)
            rewriting.mend_log(self._storage, self.dataset, whole)
        return has_changed

    def _is_whole(self, name: str) -> bool:
        with suppress(FileNotFoundError), self._storage.open(f"{self.dataset}/{name}") as source:
            return source.size() > 8 and bool(source.read_at(4, source.size() - 4) == b"PAR1")
        return False

    def _edit(self, group: pa.Table) -> pa.Table:
        self._work.check()
        return rows.applied(group, self._find(group), self._required)
