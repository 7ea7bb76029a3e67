"""A dataset as of a snapshot of the databases.

Delta moves on while it is copied. A later version would hold events whose positions, idempotency keys and bookmarks
the copied inbox has never heard of, so they would be stored again. The log is therefore cut at the last version that
the inbox accounts for; whatever that version lacks is still in the copied inbox.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from deltalake.exceptions import DeltaError
from pyarrow.fs import FileInfo

from fondaco.backups.models import Overtaken
from fondaco.backups.outline import Outline
from fondaco.core.clock import Clock
from fondaco.tables.delta import Delta, Snapshot
from fondaco.tables.storage import Storage

LOG = "_delta_log"
# `_last_checkpoint` is not among them: it is only a hint, and may point past the cut.
_LOG_ENTRY = re.compile(r"(\d{20})\.(json|checkpoint\.[\w.]*parquet)")
_DATA_FILE = re.compile(r"[^\W_][\w.=-]*\.parquet")


class SourceFile(NamedTuple):
    name: str
    size: int
    stamp: int


@dataclass(frozen=True)
class Cut:
    dataset: str
    version: int
    watermark: int
    # The size of each data file that the version or the inbox uses. The others serve older versions.
    needed: dict[str, int]

    @property
    def is_empty(self) -> bool:
        return self.version < 0 and not self.needed

    def files(self, storage: Storage) -> tuple[list[SourceFile], list[SourceFile]]:
        """Those of the log, and those with data."""
        entries = [(version, each) for version, each in log_entries(storage, self.dataset) if version <= self.version]
        checkpoint = max((version for version, each in entries if each.extension != "json"), default=-1)
        if sum(version > checkpoint for version, _ in entries) < self.version - checkpoint:
            raise Overtaken(f"The Delta log of {self.dataset} was being cleaned")
        data = [("", each) for each in storage.list(self.dataset) if _DATA_FILE.fullmatch(each.base_name)]
        return _described(storage, [(LOG, each) for _, each in entries]), _described(storage, data)

    def faults(self, sizes: dict[str, int]) -> Iterator[str]:
        for name, size in self.needed.items():
            if name not in sizes:
                yield f"The file {self.dataset}/{name} is missing"
            elif sizes[name] != size:
                yield f"The file {self.dataset}/{name} has {sizes[name]:,} bytes instead of {size:,}"

    def require(self, sizes: dict[str, int]) -> None:
        if fault := next(self.faults(sizes), None):
            raise Overtaken(fault)


def cut_of(storage: Storage, outline: Outline, dataset: str, *, latest: bool = False) -> Cut:
    """With `latest`, a stream's log is taken whole."""
    with reading_log(dataset):
        snapshot = _snapshot(
            storage, dataset, outline.published.get(dataset), None if latest else outline.last_ids.get(dataset)
        )
        watermark, needed = snapshot.watermark, sizes_in(snapshot)
    position = watermark
    for first_id, last_id in sorted(outline.waiting.get(dataset, ())):
        position = last_id if first_id == position + 1 else position
    if position < outline.last_ids.get(dataset, 0):
        raise Overtaken(f"Neither Delta nor the inbox has the events of {dataset} from position {position + 1:,} on")
    needed |= {file.name: file.size for file in outline.staged.get(dataset, ()) if file.first_id > watermark}
    return Cut(dataset, snapshot.version, watermark, needed)


def sizes_in(snapshot: Snapshot) -> dict[str, int]:
    actions = pa.table(handle.get_add_actions(flatten=True)) if (handle := snapshot.handle) else ()
    return dict(zip(actions["path"].to_pylist(), actions["size_bytes"].to_pylist(), strict=True)) if actions else {}


def log_entries(storage: Storage, dataset: str) -> list[tuple[int, FileInfo]]:
    found = ((_LOG_ENTRY.fullmatch(each.base_name), each) for each in storage.list(f"{dataset}/{LOG}"))
    return [(int(name[1]), each) for name, each in found if name]


@contextmanager
def reading_log(dataset: str) -> Iterator[None]:
    try:
        yield
    except (DeltaError, FileNotFoundError) as error:
        reason = str(error).strip().partition("\n")[0][:200].rstrip(".")
        raise Overtaken(f"The Delta log of {dataset} cannot be read ({reason})") from None


def _snapshot(storage: Storage, dataset: str, published: int | None, last_id: int | None) -> Snapshot:
    delta = Delta(storage, Clock())
    if published is not None:
        return delta.snapshot_at(dataset, published)
    latest = delta.snapshot(dataset)
    if last_id is None or latest.watermark <= last_id:
        return latest
    # Once the log has been cleaned, the oldest version that opens is that of a checkpoint.
    starts = [version for version, each in log_entries(storage, dataset) if not version or each.extension != "json"]
    versions = range(min(starts, default=0), latest.version)
    within = bisect_right(versions, last_id, key=lambda version: delta.snapshot_at(dataset, version).watermark)
    return delta.snapshot_at(dataset, versions[within - 1]) if within else Snapshot(delta.storage, dataset, None, -1)


def _described(storage: Storage, found: list[tuple[str, FileInfo]]) -> list[SourceFile]:
    def stamp(file: FileInfo) -> int:
        # On disk, erasure keeps the time of modification of what it rewrites, and of log entries even the size.
        try:
            return Path(file.path).stat().st_ctime_ns if storage.is_local else int(file.mtime_ns)
        except FileNotFoundError:
            return 0

    return sorted(SourceFile(f"{at}/{each.base_name}".lstrip("/"), each.size, stamp(each)) for at, each in found)
