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


class Reads(Model, frozen=True):
    """A statement counts once for each table that it reads."""

    reads: int = 0
    outside_reads: int = Field(default=0, description="Those by other tenants.")
    last_at: datetime | None = None


class Readership(Model, frozen=True):
    span_hours: int
    spans: dict[datetime, Reads] = Field(description="By their start, with no gaps.")
    readers: dict[str, Reads] = Field(description="Those who read most.")
    tables: dict[str, Reads] = Field(description="Those that are read most, under their names at the time.")
    reader_count: int
    table_count: int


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
