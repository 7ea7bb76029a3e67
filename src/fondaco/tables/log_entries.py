"""Reads one commit of a Delta log, so that a snapshot can follow a table without reading all of its log again."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from fondaco.core.clock import to_micros
from fondaco.tables.files import ID, INGESTED_AT, DataFile


class _Ends(Struct, rename={"id": ID, "at": INGESTED_AT}):
    id: int
    at: datetime


class _Statistics(Struct, rename="camel"):
    num_records: int
    min_values: _Ends
    max_values: _Ends


class LogEntry:
    def __init__(self, text: bytes) -> None:
        self._actions: list[dict[str, Any]] = msgspec.json.Decoder().decode_lines(text)

    @property
    def is_plain(self) -> bool:
        """Whether it changes only files and marks."""
        return all(action.keys() <= {"add", "remove", "txn", "commitInfo"} for action in self._actions)

    @property
    def marks(self) -> dict[str, int]:
        return {each["appId"]: each["version"] for each in self._all("txn")}

    @property
    def commit_id(self) -> str | None:
        return next((each.get("fondaco.id") for each in self._all("commitInfo")), None)

    def applied_to(self, files: list[DataFile]) -> list[DataFile]:
        gone = {each["path"] for each in (*self._all("remove"), *self._all("add"))}
        kept = (file for file in files if file.name not in gone)
        return sorted([*kept, *map(_data_file, self._all("add"))], key=lambda file: file.first_id)

    def _all(self, kind: str) -> list[dict[str, Any]]:
        return [action[kind] for action in self._actions if kind in action]


def _data_file(add: dict[str, Any]) -> DataFile:
    known = msgspec.json.decode(add["stats"], type=_Statistics)
    first, last = known.min_values, known.max_values
    return DataFile(
        add["path"], add["size"], known.num_records, first.id, last.id, to_micros(first.at), to_micros(last.at)
    )
