"""What leaves a table with age: rows past their retention, and files that no kept version needs."""

from collections.abc import Collection
from datetime import timedelta
from math import ceil

import pyarrow as pa
import pyarrow.compute as pc

from fondaco.core.clock import to_micros
from fondaco.tables.delta import Change, Delta, Snapshot
from fondaco.tables.files import INGESTED_AT, read_files, write_file

# No query runs this long, so none loses a file that it has begun to read.
MAX_QUERY_TIME = timedelta(hours=1)


def expire_rows(delta: Delta, dataset: str, retention: timedelta) -> bool:
    """Drop whole files at once. One that is partly expired waits a little, or every round would rewrite it."""
    cutoff = delta.clock.now() - retention
    overdue = to_micros(cutoff - min(retention / 10, timedelta(days=1)))

    def plan(base: Snapshot) -> Change | None:
        expired = [file for file in base.files if file.last_micros < to_micros(cutoff)]
        partly = [file for file in base.files[len(expired) :] if file.first_micros < overdue]
        if not expired and not partly:
            return None
        rows = read_files(delta.storage, dataset, partly, base.schema)
        kept = (table.filter(pc.field(INGESTED_AT) >= pa.scalar(cutoff)) for table in rows)
        rewritten = write_file(delta.storage, dataset, base.schema, kept)
        return Change("expire", base.schema, [rewritten] if rewritten else [], expired + partly)

    return delta.apply(dataset, plan)


def vacuum(delta: Delta, dataset: str, history: timedelta, staged: Collection[str]) -> None:
    """Delete replaced and orphaned files. `staged` ones await their commit, and must be listed before this call."""
    snapshot = delta.snapshot(dataset)
    hours = ceil((history + MAX_QUERY_TIME) / timedelta(hours=1))
    if handle := snapshot.handle:
        with delta.storage.reaching():
            unused = handle.vacuum(hours, dry_run=True, enforce_retention_duration=False, full=True)
    else:
        long_ago = delta.clock.now() - timedelta(hours=hours)
        unused = [file.base_name for file in delta.storage.list(dataset) if file.is_file and file.mtime < long_ago]
    for name in unused:
        if name not in staged:
            delta.storage.delete(f"{dataset}/{name}")
