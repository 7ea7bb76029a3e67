"""Changes what files hold, also those that only older versions use, and keeps the Delta log true to them."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fondaco.tables.storage import Storage

# Delta readers and vacuum pass over a name that starts with an underscore.
_DRAFT = "_draft"
Edit = Callable[[pa.Table], pa.Table]


def row_groups(storage: Storage, key: str) -> Iterator[pa.Table]:
    with storage.open(key) as source:
        parquet = pq.ParquetFile(source, pre_buffer=False)
        for group in range(parquet.num_row_groups):
            yield parquet.read_row_group(group, use_threads=False)


def write_edited(storage: Storage, key: str, target: str, edit: Edit) -> tuple[int, int]:
    """Returns the new file's bytes and rows."""
    with storage.open(key) as source:
        schema = pq.ParquetFile(source).schema_arrow
    short = [name for name in schema.names if name != "payload"]
    count = 0
    with storage.create(target) as sink:
        options = {"compression": "zstd", "store_decimal_as_integer": True, "store_schema": False}
        with pq.ParquetWriter(sink, schema, write_statistics=short, **options) as writer:
            for rows in filter(len, map(edit, row_groups(storage, key))):
                writer.write_table(rows)
                count += len(rows)
        return sink.tell(), count


def edit_in_place(storage: Storage, dataset: str, name: str, edit: Edit) -> None:
    """For a file that the latest version does not use. Call `mend_log` afterwards."""
    with _replacing(storage, dataset, key := f"{dataset}/{name}") as target:
        write_edited(storage, key, target, edit)


def mend_log(storage: Storage, dataset: str, names: set[str]) -> None:
    """Give these files their present sizes and row counts in every commit and checkpoint. Readers go by those."""
    facts = {}
    for file in storage.list(dataset):
        if file.base_name in names:
            with storage.open(f"{dataset}/{file.base_name}") as source:
                facts[file.base_name] = (file.size, pq.read_metadata(source).num_rows)
    for entry in storage.list(f"{dataset}/_delta_log") if facts else ():
        key, is_commit = f"{dataset}/_delta_log/{entry.base_name}", entry.extension == "json"
        if entry.extension not in ("json", "parquet"):
            continue
        with storage.open(key) as source:
            checkpoint = None if is_commit else pq.read_table(source)
            actions = checkpoint.to_pylist() if checkpoint else list(map(json.loads, source.read().splitlines()))
        if sum(_mend(action.get("add"), facts) for action in actions):
            # An open handle remembers how long the log's files are.
            with _replacing(storage, dataset, key) as target, storage.create(target) as sink:
                if checkpoint:
                    sink.write(_padded(pa.Table.from_pylist(actions, checkpoint.schema), entry.size))
                else:
                    lines = (json.dumps(each, separators=(",", ":"), ensure_ascii=False) for each in actions)
                    sink.write("\n".join(lines).encode().ljust(entry.size))
    storage.delete(f"{dataset}/{_DRAFT}")


@contextmanager
def _replacing(storage: Storage, dataset: str, key: str) -> Iterator[str]:
    """Where to write the file's successor.

    A bucket replaces a file in one step. A draft there could be that of another node, and for another file.
    """
    if storage.is_local:
        yield (draft := f"{dataset}/{_DRAFT}")
        storage.replace(draft, key)
    else:
        yield key


def _padded(rows: pa.Table, size: int) -> bytes:
    """As Parquet, which allows a gap before its footer."""
    sink = pa.BufferOutputStream()
    pq.write_table(rows, sink, compression="zstd", store_schema=False, write_statistics=False, use_dictionary=False)
    data = bytes(sink.getvalue())
    footer = 8 + int.from_bytes(data[-8:-4], "little")
    return data[:-footer].ljust(size - footer, b"\0") + data[-footer:]


def _mend(action: dict[str, Any] | None, facts: Mapping[str, tuple[int, int]]) -> bool:
    if not action or action.get("path") not in facts:
        return False
    before, (size, rows) = dict(action), facts[action["path"]]
    action["size"] = size
    if action.get("stats") and (statistics := json.loads(action["stats"]))["numRecords"] != rows:
        action["stats"] = json.dumps(statistics | {"numRecords": rows})
    if action.get("stats_parsed"):
        action["stats_parsed"] = action["stats_parsed"] | {"numRecords": rows}
    return action != before
