"""When a stream's events came. No event is read, and the cost hardly grows with their number."""

from collections import Counter
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fondaco.streams.contents import Contents
from fondaco.tables.files import ID, INGESTED_AT
from fondaco.tables.storage import Storage


def counts_by_step(storage: Storage, contents: Contents, step_micros: int, steps: range) -> list[int]:
    """The number of events in each of these steps, which are counted from 1970."""
    counts: Counter[int] = Counter()
    for file in contents.files:
        first, last = file.first_micros // step_micros, file.last_micros // step_micros
        if first == last:
            counts[first] += file.rows
        elif last >= steps.start:
            earliest = max(first, last - len(steps))
            counts.update(_in_file(storage, f"{contents.snapshot.dataset}/{file.name}", step_micros, earliest))
    if contents.tail is not None:
        counts.update(_by_step(contents.tail, step_micros))
    return [counts[step] for step in steps]


def start_of_newest(contents: Contents, events: int) -> int:
    """An `_id` from which there are at least so many events, if there are that many at all."""
    runs = [(file.first_id, file.rows) for file in contents.files]
    if contents.tail:
        runs += [(each, 1) for each in contents.tail[ID][-events:].to_pylist()]
    for first_id, rows in sorted(runs, reverse=True):
        if rows >= events:
            return first_id + rows - events
        events -= rows
    return 0


# A file never changes.
@lru_cache(maxsize=4096)
def _in_file(storage: Storage, key: str, step_micros: int, earliest: int) -> Counter[int]:
    """Rows are in the order of arrival, so only a row group in which a step ends has to be read."""
    counts: Counter[int] = Counter()
    with storage.open(key) as source:
        file = pq.ParquetFile(source, pre_buffer=False)
        place = file.schema.names.index(INGESTED_AT)
        for at in range(file.num_row_groups):
            group = file.metadata.row_group(at)
            known = group.column(place).statistics
            first, last = (known.min_raw // step_micros, known.max_raw // step_micros) if known else (0, earliest)
            if first == last:
                counts[first] += group.num_rows
            elif last >= earliest:
                counts.update(_by_step(file.read_row_group(at, [INGESTED_AT], use_threads=False), step_micros))
    return Counter({step: count for step, count in counts.items() if step >= earliest})


def _by_step(rows: pa.Table, step_micros: int) -> dict[int, int]:
    found = pc.value_counts(pc.divide(rows[INGESTED_AT].cast(pa.int64()), step_micros))
    return {each["values"]: each["counts"] for each in found.to_pylist()}
