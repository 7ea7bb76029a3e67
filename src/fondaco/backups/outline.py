"""What the databases say that storage must hold. It is gathered from their rows as these pass by."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from fondaco.backups.rows import DatabaseRows, Row, TableRows
from fondaco.streams.datasets import quarantine_of, raw_of
from fondaco.streams.entries import Entry, file_in
from fondaco.tables.files import DataFile
from fondaco.tables.row_files import dataset_of
from fondaco.tables.storage import Storage

_TELLING = ("lanes", "entries", "tables", "table_heads")
_SYSTEM = "system"


class Outline:
    def __init__(self) -> None:
        # Of tables, by id.
        self.names: dict[str, str] = {}
        # The rest are by dataset. The last position that a stream has given out:
        self.last_ids: dict[str, int] = {}
        # The Delta version that a table has published:
        self.published: dict[str, int] = {}
        # The first and last positions of the inbox's entries, and the files that they stand for:
        self.waiting = defaultdict[str, list[tuple[int, int]]](list)
        self.staged = defaultdict[str, list[DataFile]](list)

    @classmethod
    def of(cls, databases: Mapping[str, DatabaseRows]) -> "Outline":
        outline = cls()
        for database in outline.watching(databases).values():
            for table in database.tables:
                for _ in table.rows if table.name in _TELLING else ():
                    pass
        return outline

    def watching(self, databases: Mapping[str, DatabaseRows]) -> dict[str, DatabaseRows]:
        return {name: DatabaseRows(each.format, map(self._watched, each.tables)) for name, each in databases.items()}

    def datasets(self, storage: Storage) -> list[str]:
        """Those that are no cache."""
        of_tables = [key for key in (*self.last_ids, *self.published) if key.partition("/")[0] in self.names]
        return sorted([*of_tables, *(f"{_SYSTEM}/{each.base_name}" for each in storage.list(_SYSTEM))])

    def described(self, dataset: str) -> str:
        table_id, _, part = dataset.partition("/")
        if table_id not in self.names:
            return f"{table_id}.{part}"
        return self.names[table_id] + ("" if part == "rows" else f"__{part}")

    def _watched(self, table: TableRows) -> TableRows:
        def rows() -> Iterator[Row]:
            for row in table.rows:
                self._note(table.name, dict(zip(table.columns, row, strict=True)))
                yield row

        return table._replace(rows=rows()) if table.name in _TELLING else table

    def _note(self, table: str, row: dict[str, Any]) -> None:
        if table == "lanes":
            self.last_ids[row["dataset"]] = row["last_id"]
        elif table == "entries":
            entry = Entry(**row)
            self.waiting[entry.dataset].append((entry.first_id, entry.last_id))
            if entry.kind == "file":
                self.staged[entry.dataset].append(file_in(entry))
        elif table == "table_heads" and row["delta_version"] >= 0:
            self.published[dataset_of(row["table_id"])] = row["delta_version"]
        elif table == "tables":
            self.names[row["id"]] = row["name"]
            for dataset in (raw_of(row["id"]), quarantine_of(row["id"])) if row["kind"] == "stream" else ():
                self.last_ids.setdefault(dataset, 0)
