from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from fondaco.core.errors import FondacoError
from fondaco.core.models import Input, Model
from fondaco.engine.errors import SqlNotAllowed
from fondaco.engine.models import Format, ResultColumn
from fondaco.tables.expiry import MAX_QUERY_TIME

DEFAULT_WAREHOUSE = "default"


@dataclass(frozen=True)
class About:
    """What a statement was and did."""

    command: str
    # Only a query has any.
    columns: Sequence[ResultColumn] = ()
    # How many it wrote.
    rows: int | None = None
    warnings: Sequence[str] = ()


# Takes a piece of a result.
Deliver = Callable[[bytes, About], Awaitable[None]]


class QueryRequest(Input, frozen=True):
    sql: str = Field(max_length=1_000_000, description="One statement, or several with semicolons between.")
    parameters: list[Any] | dict[str, Any] | None = Field(
        default=None, description="A list for `?` and `$1`, or an object for `$name`."
    )
    format: Format | None = Field(default=None, description="By default the `Accept` header's, or else JSON.")
    warehouse: str = DEFAULT_WAREHOUSE
    max_rows: int | None = Field(default=None, ge=1, lt=2**62, description="The result ends after so many rows.")
    as_principal: str | None = Field(
        default=None, description="See your own tables as this principal would. Your own masks stay on too."
    )


class WarehouseChange(Input, frozen=True):
    """What is omitted stays as it is."""

    memory_mb: int | None = Field(default=None, ge=64, description="Memory of each query.")
    threads: int | None = Field(default=None, ge=1, description="Threads of each query.")
    timeout_seconds: float | None = Field(default=None, gt=0, le=MAX_QUERY_TIME.total_seconds())
    concurrency: int | None = Field(default=None, ge=1, description="Queries that run at once.")
    queue_length: int | None = Field(default=None, ge=0, le=1000, description="Queries that may wait.")
    queue_seconds: float | None = Field(default=None, gt=0, le=3600, description="Longest wait.")
    spark_cluster: str | None = Field(
        default=None, max_length=128, description="Runs its statements, in Spark SQL. Empty for none."
    )


class Warehouse(Model, frozen=True):
    name: str
    memory_mb: int
    threads: int
    timeout_seconds: float
    concurrency: int
    queue_length: int
    queue_seconds: float
    spark_cluster: str = ""

    def require_local(self) -> None:
        if self.spark_cluster:
            raise SqlNotAllowed(
                f"Warehouse {self.name!r} runs on Spark, which takes only queries, CREATE TABLE AS and "
                "INSERT ... SELECT. Use another warehouse for this."
            )


class RunningQuery(Model, frozen=True):
    id: str
    principal: str
    warehouse: str
    state: Literal["queued", "running"]
    started_at: datetime
    sql: str | None = Field(description="Shown to its author alone.")


class WarehouseBusy(FondacoError):
    code = "warehouse_busy"
    status = 429
    retry_after_seconds = 1


class QueryCancelled(FondacoError):
    code = "query_cancelled"
    status = 409
