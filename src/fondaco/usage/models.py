from datetime import date, datetime

from pydantic import Field

from fondaco.core.models import Model


class TableReader(Model, frozen=True):
    principal: str
    queries: int
    last_at: datetime
    clients: list[str]
    joined_with: list[str] = Field(description="The ten most frequent of the tables that you may know of.")
    hidden_joins: int = Field(description="Queries that joined it with one that you may not.")


class SharedUse(Model, frozen=True):
    table: str
    tenant: str
    principals: int
    queries: int
    bytes_sent: int = Field(description="The results of those queries.")
    last_at: datetime


class DailyPerformance(Model, frozen=True):
    """Of the whole statements that read the table."""

    day: date
    queries: int
    failures: int
    median_seconds: float
    p95_seconds: float
    cpu_seconds: float
    bytes_read: int


class ColumnUse(Model, frozen=True):
    table: str
    column: str | None = Field(description="None for a JSON path that has no column of its own.")
    path: list[str]
    queries: int
    last_at: datetime | None


class TableSize(Model, frozen=True):
    table: str
    stored_bytes: int = Field(description="With its history and caches.")
    files: int
    measured_at: datetime
