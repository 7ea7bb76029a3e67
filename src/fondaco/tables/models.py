from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from fondaco.core.errors import InvalidRequest, NotFound
from fondaco.core.models import Model
from fondaco.tables.names import TEMPORARY


@dataclass(frozen=True)
class Table:
    """A catalogue entry. Storage is keyed by `id`, so it does not care about the name."""

    id: str
    tenant_id: str
    name: str
    kind: Literal["stream", "table", "view"]
    owner_id: str
    description: str
    retention_days: float | None
    history_days: float
    created_at: datetime
    dropped_at: datetime | None

    @property
    def is_temporary(self) -> bool:
        return f".{TEMPORARY}" in self.name.rpartition(".")[0]

    @property
    def history(self) -> timedelta:
        return timedelta(days=self.history_days)


class Version(Model, frozen=True):
    version: int
    at: datetime
    operation: str


class DroppedTable(Model, frozen=True):
    id: str
    name: str
    dropped_at: datetime
    restorable_until: datetime


class TableNotFound(NotFound):
    """Also the answer for a table that the caller may not know of: the two must look alike."""

    code = "table_not_found"

    def __init__(self, name: object) -> None:
        super().__init__(f"Table {str(name)[:300]!r} does not exist, or you have no access to it.")
        self.about(name)


class HistoryUnavailable(InvalidRequest):
    code = "history_unavailable"
