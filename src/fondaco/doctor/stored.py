"""Each dataset's Delta log and files, and whether the inbox continues it."""

import json
import time
from collections.abc import Iterator, Mapping
from datetime import timedelta

import pyarrow as pa
import pyarrow.parquet as pq
from sqlalchemy import select

from fondaco.backups.blocks import blocks_of, side_by_side
from fondaco.backups.cuts import LOG, Cut, cut_of, log_entries, reading_log
from fondaco.backups.models import Overtaken
from fondaco.backups.outline import Outline
from fondaco.backups.rows import snapshot_of
from fondaco.core.clock import Clock
from fondaco.core.database import Database
from fondaco.doctor.findings import Problem, warning
from fondaco.streams.schema import entries, lanes
from fondaco.tables.delta import Delta
from fondaco.tables.schema import tables
from fondaco.tables.storage import Storage

_LOOKS = 3
_PUT_BACK = "Restore a backup, or put the file back from one that you have restored elsewhere."
_SAME_TIME = "The databases and the tables are not from the same time. Stop the server, and restore a backup."


class Inspection:
    def __init__(self, databases: Mapping[str, Database], storage: Storage, deep: bool) -> None:
        self._databases = databases
        self._storage = storage
        self._deep = deep

    def problems(self) -> list[Problem]:
        """A running server changes a dataset between two reads. So only what is wrong at every look is reported."""
        found: dict[str, list[Problem]] = {}
        for look in range(_LOOKS):
            time.sleep(0.2 * look)
            with snapshot_of(self._databases) as rows:
                outline = Outline.of(rows)
            due = [key for key in outline.datasets(self._storage) if not look or key in found]
            results = side_by_side(lambda key: self._of_dataset(outline, key), due)  # noqa: B023
            if not (found := {key: problems for key, problems in zip(due, results, strict=True) if problems}):
                break
        return [problem for problems in found.values() for problem in problems]

    def _of_dataset(self, outline: Outline, dataset: str) -> list[Problem]:
        found: list[Problem] = []
        try:
            with reading_log(dataset):
                found.extend(self._of_log(dataset))
                if dataset in outline.last_ids:
                    found.extend(self._of_inbox(dataset))
                if not found:
                    found.extend(self._of_files(cut_of(self._storage, outline, dataset, latest=True)))
        except Overtaken as error:
            found.append(Problem(f"{error}.", "Restore a backup."))
        return [Problem(f"{outline.described(dataset)}: {each.text}", each.advice, each.level) for each in found]

    def _of_log(self, dataset: str) -> Iterator[Problem]:
        versions = sorted(version for version, each in log_entries(self._storage, dataset) if each.extension == "json")
        if gap := next((due for due, version in enumerate(versions, *versions[:1]) if due != version), None):
            yield Problem(f"The file {dataset}/{LOG}/{gap:020d}.json is missing.", _PUT_BACK)

    def _of_inbox(self, dataset: str) -> Iterator[Problem]:
        # Delta is read first, so a sound inbox cannot be behind it.
        watermark = Delta(self._storage, Clock()).snapshot(dataset).watermark
        with self._databases["inbox"].snapshot() as db:
            lane = db.execute(select(lanes).filter_by(dataset=dataset)).first()
            last_id, micros, position = (lane.last_id, lane.last_micros, lane.last_id) if lane else (0, 0, 0)
            links = select(entries.c.previous_micros, entries.c.first_id).filter_by(dataset=dataset)
            while position > watermark and (entry := db.execute(links.filter_by(micros=micros)).first()):
                micros, position = entry.previous_micros, min(position, entry.first_id) - 1
        if watermark > last_id:
            text = f"Delta has events up to position {watermark:,} and the inbox has counted {last_id:,}."
            yield Problem(f"{text} New events would be dropped.", _SAME_TIME)
        elif position > watermark and position > Delta(self._storage, Clock()).snapshot(dataset).watermark:
            text = f"Delta ends at position {watermark:,}, and the inbox goes on only after {position:,}."
            yield Problem(f"{text} The events between are lost.", "Restore a backup.")

    def _of_files(self, cut: Cut) -> Iterator[Problem]:
        sizes = {each.base_name: each.size for each in self._storage.list(cut.dataset)}
        yield from (Problem(f"{each}.", _PUT_BACK) for each in cut.faults(sizes))
        if not self._deep:
            return
        older = self._of_history(cut)
        for name in sorted(older - sizes.keys()):
            yield warning(f"The file {cut.dataset}/{name} is missing, so time travel to it fails.", _PUT_BACK)
        for name in sorted((cut.needed.keys() | older) & sizes.keys()):
            if not self._is_readable(f"{cut.dataset}/{name}"):
                text = f"The file {cut.dataset}/{name} cannot be read as Parquet."
                yield Problem(text, _PUT_BACK, "error" if name in cut.needed else "warning")

    def _of_history(self, cut: Cut) -> set[str]:
        """The files that were replaced within the table's history."""
        with self._databases["control"].read() as db:
            days = db.scalar(select(tables.c.history_days).filter_by(id=cut.dataset.partition("/")[0])) or 0
        since, names = (Clock().now() - timedelta(days=days)).timestamp() * 1000, set()
        for version, entry in log_entries(self._storage, cut.dataset):
            if entry.extension == "json" and version <= cut.version and entry.mtime_ns / 1e6 > since:
                key = f"{cut.dataset}/{LOG}/{entry.base_name}"
                try:
                    actions = [
                        json.loads(line) for line in b"".join(blocks_of(self._storage, key)).strip().splitlines()
                    ]
                except ValueError:
                    raise Overtaken(f"The file {key} is not JSON") from None
                removed = (each["remove"] for each in actions if each.get("remove"))
                names |= {each["path"] for each in removed if (each.get("deletionTimestamp") or 0) > since}
        return names

    def _is_readable(self, key: str) -> bool:
        try:
            with self._storage.open(key) as source:
                parquet = pq.ParquetFile(source, pre_buffer=False, page_checksum_verification=True)
                rows = 0
                for batch in parquet.iter_batches(8192, use_threads=False):
                    batch.validate(full=True)
                    rows += len(batch)
                return bool(rows == parquet.metadata.num_rows)
        except (OSError, pa.ArrowException):
            return False
