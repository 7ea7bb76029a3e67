"""Makes a backup of an installation that may be running: the inbox, the control store, and then the files."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from datetime import datetime
from functools import partial

import msgspec

from fondaco import __version__
from fondaco.backups import dumps, facts
from fondaco.backups.blocks import blocks_of, checksum, side_by_side
from fondaco.backups.cuts import Cut, SourceFile, cut_of
from fondaco.backups.manifest import CopiedDataset, CopiedFile, Erasures, Manifest, Stored, new_backup_id
from fondaco.backups.models import BackupDamaged, BackupFailed, Installation, Overtaken
from fondaco.backups.outline import Outline
from fondaco.backups.place import Place
from fondaco.backups.rows import DatabaseRows, snapshot_of
from fondaco.core.clock import Clock, to_micros
from fondaco.core.errors import Conflict, InvalidRequest, StorageFailed

_ATTEMPTS = 6
_SIGN_OF_LIFE_SECONDS = 30
# A bucket tells time in seconds and by its own clock, so it may not show that a young file was rewritten.
_YOUNG_MICROS = 3600 * 10**6
Rows = Callable[[], AbstractContextManager[Mapping[str, DatabaseRows]]]


class Taking:
    def __init__(self, source: Installation, place: Place, clock: Clock, backup_id: str | None = None) -> None:
        self.id = backup_id or new_backup_id(clock.now())
        # It is called often and from several threads, and may raise to end the backup.
        self.check: Callable[[], None] = lambda: None
        self._source = source
        self._place = place
        self._clock = clock
        self._copied: dict[str, CopiedDataset] = {}
        self._copied_bytes = 0
        self._trusted_until = float("inf")
        self._shown_life_at = time.monotonic()

    def run(self, earlier: tuple[datetime, Rows] | None = None) -> Manifest:
        """`earlier` gives the databases as they were at some time, in place of the present ones."""
        if f"{self._place.url}/".startswith(f"{self._source.storage.url}/"):
            raise InvalidRequest("A backup cannot lie among the tables that it copies. Choose another place.")
        try:
            for attempt in range(_ATTEMPTS):
                try:
                    return self._attempt(*earlier or (self._clock.now(), partial(snapshot_of, self._source.databases)))
                except Overtaken as error:
                    reason = str(error)
                    time.sleep(0.05 * 2**attempt)
            raise BackupFailed(f"{reason}, so no backup was made. If it happens again, run `fondaco doctor`.")
        finally:
            with suppress(Exception):
                self._place.give_up(self.id)

    def _attempt(self, at: datetime, rows: Rows) -> Manifest:
        source, place, control = self._source, self._place, self._source.databases["control"]
        installation, erasures = facts.installation_id(control), facts.erasures_in(control)
        base = self._base(installation, erasures)
        place.show_life(self.id)
        # An earlier attempt's rows may hold people who have been erased since.
        place.delete_folder(f"databases/{self.id}")
        outline = Outline()
        with rows() as databases:
            copied_databases = dumps.dump(outline.watching(databases), place, self.id)
        cuts = (cut_of(source.storage, outline, key) for key in outline.datasets(source.storage))
        datasets = [self._copy(cut) for cut in cuts if not cut.is_empty]
        # The rows could be from before an erasure's step and the files from after it.
        if facts.erasures_in(control) != erasures:
            self._distrust_since(at)
            raise Overtaken("Erasures kept changing the files")
        of_rows = sum(table.rows.size for each in copied_databases.values() for table in each.tables)
        manifest = Manifest(
            id=self.id,
            at=at,
            version=__version__,
            installation=installation,
            erasures=erasures,
            key_check=facts.key_check(source.secret_key),
            secret_key=self._put("secret-key", source.secret_key.encode()) if source.holds_key else None,
            databases=copied_databases,
            datasets=self._put("datasets.json", msgspec.json.encode(datasets)),
            files=sum(each.files for each in datasets),
            bytes=of_rows + sum(each.bytes for each in datasets),
            copied_bytes=of_rows + self._copied_bytes,
        )
        self._show_life()
        place.publish(manifest, base)
        return manifest

    def _base(self, installation: str, erasures: Erasures) -> Manifest | None:
        """The backup whose files this one shares."""
        base = next(iter(self._place.manifests()), None)
        if base and base.installation != installation:
            raise Conflict(f"{self._place.url} holds the backups of another installation. Choose another place.")
        if base:
            with suppress(BackupDamaged):
                self._copied = {each.key: each for each in self._place.datasets(base)} | self._copied
            if erasures.running or erasures != base.erasures:
                self._distrust_since(base.at)
        return base

    def _distrust_since(self, moment: datetime) -> None:
        self._trusted_until = min(self._trusted_until, (to_micros(moment) - _YOUNG_MICROS) * 1000)

    def _copy(self, cut: Cut) -> CopiedDataset:
        self._go_on()
        # The log goes first: erasure mends it after the files, and those are checked against the cut.
        log, data = cut.files(self._source.storage)
        before, known = self._copied.get(cut.dataset), self._known(cut.dataset)
        copy = partial(self._copy_file, cut.dataset, known)
        entries = list(side_by_side(copy, log))
        if not all(entries):
            raise Overtaken(f"The Delta log of {cut.dataset} was being cleaned")
        files = [each for each in (*entries, *side_by_side(copy, data)) if each]
        cut.require({each.name: each.copy.size for each in files})
        self._copied_bytes += sum(f.copy.size for f in files if f.name not in known or known[f.name].copy != f.copy)
        if before and files == list(known.values()) and len(files) == before.files:
            index = before.index
        else:
            index = self._place.put(f"files/{cut.dataset}/index.{self.id}", [msgspec.json.encode(files)])
        size = sum(each.copy.size for each in files)
        self._copied[cut.dataset] = copied = CopiedDataset(cut.dataset, cut.version, index, len(files), size)
        return copied

    def _known(self, dataset: str) -> dict[str, CopiedFile]:
        """The earlier copies that are still there."""
        if before := self._copied.get(dataset):
            sizes = self._place.sizes(f"files/{dataset}")
            with suppress(BackupDamaged):
                listed = self._place.files(before.index)
                return {each.name: each for each in listed if sizes.get(each.copy.key) == each.copy.size}
        return {}

    def _copy_file(self, dataset: str, known: Mapping[str, CopiedFile], file: SourceFile) -> CopiedFile | None:
        """None if it has gone meanwhile."""
        key, old = f"{dataset}/{file.name}", known.get(file.name)
        try:
            if old and old.copy.size == file.size:
                is_untouched = old.stamp == file.stamp < self._trusted_until
                if is_untouched or checksum(self._blocks(key)) == (old.copy.size, old.copy.sha256):
                    return CopiedFile(file.name, file.stamp, old.copy)
            copy = self._place.put(f"files/{dataset}/{file.name.replace('/', '-')}.{self.id}", self._blocks(key))
        except (FileNotFoundError, StorageFailed):
            if self._source.storage.exists(key):
                raise
            return None
        return CopiedFile(file.name, file.stamp, copy)

    def _blocks(self, key: str) -> Iterator[bytes]:
        for block in blocks_of(self._source.storage, key):
            self._go_on()
            yield block

    def _go_on(self) -> None:
        self.check()
        if time.monotonic() > self._shown_life_at + _SIGN_OF_LIFE_SECONDS:
            self._show_life()

    def _show_life(self) -> None:
        self._shown_life_at = time.monotonic()
        if not self._place.is_being_made(self.id):
            raise BackupFailed("The backup stood still for so long that another has cleared it away. Make a new one.")
        self._place.show_life(self.id)

    def _put(self, name: str, data: bytes) -> Stored:
        return self._place.put(f"databases/{self.id}/{name}", [data])
