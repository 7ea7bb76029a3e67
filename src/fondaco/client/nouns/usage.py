from collections.abc import Sequence
from datetime import date, datetime

from fondaco.client.connection import Noun, path
from fondaco.client.records import Record


class TableReader(Record, frozen=True):
    principal: str
    queries: int
    last_at: datetime
    clients: list[str]
    joined_with: list[str]
    hidden_joins: int


class SharedUse(Record, frozen=True):
    table: str
    tenant: str
    principals: int
    queries: int
    bytes_sent: int
    last_at: datetime


class DailyPerformance(Record, frozen=True):
    day: date
    queries: int
    failures: int
    median_seconds: float
    p95_seconds: float
    cpu_seconds: float
    bytes_read: int


class ColumnUse(Record, frozen=True):
    table: str
    column: str | None
    path: list[str]
    queries: int
    last_at: datetime | None


class TableSize(Record, frozen=True):
    table: str
    stored_bytes: int
    files: int
    measured_at: datetime


class Usage(Noun):
    def readers(self, table: str, *, days: float = 30) -> Sequence[TableReader]:
        """Who has read it, directly or through a view, and what they joined it with."""
        return self._api.items(path("usage", "tables", table, "readers"), "readers", TableReader, days=days)

    def columns(self, table: str, *, days: float = 30) -> Sequence[ColumnUse]:
        """How often each column and JSON field was used."""
        return self._api.items(path("usage", "tables", table, "columns"), "columns", ColumnUse, days=days)

    def performance(self, table: str, *, days: float = 30) -> Sequence[DailyPerformance]:
        return self._api.items(path("usage", "tables", table, "performance"), "days", DailyPerformance, days=days)

    def shares(self, *, days: float = 30, limit: int = 20) -> Sequence[SharedUse]:
        """How each other tenant uses your `limit` most used tables."""
        return self._api.items(path("usage", "shares"), "shares", SharedUse, days=days, limit=limit)

    def storage(self, *, limit: int = 100) -> Sequence[TableSize]:
        """Your tables, the largest first."""
        return self._api.items(path("usage", "storage"), "tables", TableSize, limit=limit)
