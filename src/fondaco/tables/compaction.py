"""Merges neighbouring small files. Only neighbours, so the table stays clustered by ingestion time."""

from collections.abc import Iterator, Sequence

from fondaco.tables.delta import Change, Delta, Snapshot
from fondaco.tables.files import DataFile, read_files, write_file

_TINY_BYTES = 64 * 1024
# While events keep coming, files are merged this many at a time, which bounds how often a row is rewritten.
_FAN_IN = 6


def plan_merges(files: Sequence[DataFile], target_bytes: int, quiet: bool) -> Iterator[list[DataFile]]:
    run: list[DataFile] = []
    size = 0
    for file in files:
        is_full = file.size >= target_bytes // 2
        if not is_full:
            run.append(file)
            size += file.size
        if is_full or size >= target_bytes:
            if len(run) > 1:
                yield run
            run, size = [], 0
    # Of the newest files, take an older one only if the newer ones together weigh as much.
    newest: list[DataFile] = []
    size = 0
    for file in reversed(run):
        if len(newest) > 1 and file.size > max(size, _TINY_BYTES):
            break
        if len(newest) == 1 and file.size > max(2 * size, _TINY_BYTES):
            newest, size = [], 0
        newest.insert(0, file)
        size += file.size
    if len(newest) >= (2 if quiet else _FAN_IN):
        yield newest


def merge(delta: Delta, snapshot: Snapshot, run: Sequence[DataFile]) -> None:
    """Readers keep their files: what is replaced stays on disk until vacuum."""
    storage, dataset, schema = delta.storage, snapshot.dataset, snapshot.schema
    merged = write_file(storage, dataset, schema, read_files(storage, dataset, run, schema))
    if merged is None:
        # An erasure has emptied these files, and taken them out of the table.
        return

    def replace(latest: Snapshot) -> Change | None:
        return Change("compact", schema, [merged], run) if set(run) <= set(latest.files) else None

    if not delta.apply(dataset, replace):
        storage.delete(f"{dataset}/{merged.name}")
