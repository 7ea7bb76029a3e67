"""The folder of one load: the file as it came, and what the reading process makes of it."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

import pyarrow as pa
from pydantic import BaseModel

from fondaco.core.settings import MB, FileSettings, StreamSettings
from fondaco.engine.worker.sandbox import spill_folder
from fondaco.sources.models import Contents, ReadOptions

Part = Literal["events", "refusals"]
_TABLE_BYTES = 16 * MB


class Job(BaseModel, frozen=True):
    options: ReadOptions
    files: FileSettings
    streams: StreamSettings
    json_schema: str | None
    sender: str


class Failure(BaseModel, frozen=True):
    code: str
    detail: str


class Outcome(BaseModel, frozen=True):
    result: Contents | Failure


class Spool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.upload = folder / "upload"
        self.job = folder / "job.json"
        # The reading process may write nowhere else.
        self.outcome = spill_folder(folder) / "outcome.json"

    def rows(self, part: Part) -> Path:
        return spill_folder(self.folder) / f"{part}.arrows"

    def tables(self, part: Part) -> Iterator[pa.Table]:
        """The rows, in tables of a good size for a file each."""
        held: list[pa.RecordBatch] = []
        size = 0
        with pa.OSFile(str(self.rows(part))) as file, pa.ipc.open_stream(file) as reader:
            for batch in reader:
                held.append(batch)
                size += batch.nbytes
                if size >= _TABLE_BYTES:
                    yield pa.Table.from_batches(held)
                    held, size = [], 0
        if held:
            yield pa.Table.from_batches(held)


class RowWriter(ExitStack):
    """Appends tables of one schema to a file, which is made with the first."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.count = 0
        self._path = path
        self._writer: pa.ipc.RecordBatchStreamWriter | None = None

    def write(self, rows: pa.Table) -> None:
        if self._writer is None:
            file = self.enter_context(pa.OSFile(str(self._path), "wb"))
            self._writer = self.enter_context(pa.ipc.new_stream(file, rows.schema))
        self._writer.write_table(rows)
        self.count += len(rows)
