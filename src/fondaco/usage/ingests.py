"""Records of ingest. They are read off the files of each flush, so they cover every way in, and each event once."""

from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from fondaco.core.store import Actor, Store
from fondaco.identity import principals
from fondaco.streams.datasets import is_raw, table_id_of
from fondaco.tables import catalog
from fondaco.tables.definition import Ancestor
from fondaco.tables.files import INGESTED_AT, DataFile
from fondaco.tables.schema import tables
from fondaco.tables.storage import Storage
from fondaco.usage.datasets import Name, Record, about, storable, who
from fondaco.usage.recorder import Recorder

_ORIGIN = ["_sender", "_source"]
# Parquet puts its length before each text.
_LENGTH_BYTES = 4


class Ingests:
    def __init__(self, store: Store, storage: Storage, recorder: Recorder) -> None:
        self._store = store
        self._storage = storage
        self._recorder = recorder

    def note_append(self, dataset: str, files: Sequence[DataFile]) -> None:
        self._recorder.note(partial(self._records, dataset, files))

    def _records(self, dataset: str, files: Sequence[DataFile]) -> Iterator[tuple[Name, Record]]:
        keys = _ORIGIN if is_raw(dataset) else [*_ORIGIN, "code"]
        sums: dict[tuple[str, ...], Record] = {}
        for part in (part for file in files for part in self._parts(f"{dataset}/{file.name}", keys)):
            whole = sums.setdefault(tuple(part[key] for key in keys), part)
            if whole is not part:
                whole |= {key: whole[key] + part[key] for key in ("events", "bytes")} | {"ended_at": part["ended_at"]}
        with self._store.read() as db:
            (table,) = catalog.where(db, tables.c.id == table_id_of(dataset))
            owner = principals.by_id(db, table.owner_id)
            senders = {name: principals.find(db, name or "") for name, *_ in sums}
        assert owner
        for (sender, source, *code), part in sums.items():
            by = senders[sender] or owner
            record = part | about(Ancestor.of(table)) | {"source": storable(source or ""), "outcome": (*code, "ok")[0]}
            yield "ingests", record | who(Actor(by.id, by.name, by.tenant_id))
            payer = who(Actor(owner.id, owner.name, owner.tenant_id))
            metered = {"started_at": part["started_at"], "table_name": table.name, "bytes_ingested": part["bytes"]}
            yield "meters", payer | metered

    def _parts(self, key: str, keys: list[str]) -> Iterator[Record]:
        """No event's text is read: the file knows their size, and its senders share that by their counts."""
        with self._storage.open(key) as source:
            file = pq.ParquetFile(source, pre_buffer=False, read_dictionary=keys)
            rows, about_file = file.read([INGESTED_AT, *keys], use_threads=False), file.metadata
        place = about_file.schema.names.index("payload")
        groups = map(about_file.row_group, range(about_file.num_row_groups))
        size = sum(group.column(place).total_uncompressed_size for group in groups) - _LENGTH_BYTES * len(rows)
        wanted = [([], "count_all"), (INGESTED_AT, "min"), (INGESTED_AT, "max")]
        found: pa.Table = rows.unify_dictionaries().group_by(keys, use_threads=False).aggregate(wanted)
        for part in found.rename_columns([*keys, "events", "started_at", "ended_at"]).to_pylist():
            yield part | {"bytes": max(size, 0) * part["events"] // len(rows)}
