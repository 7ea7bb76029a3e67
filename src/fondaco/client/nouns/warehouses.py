from collections.abc import Sequence

from fondaco.client.connection import Noun, path
from fondaco.client.records import Record


class Warehouse(Record, frozen=True):
    name: str
    memory_mb: int
    threads: int
    timeout_seconds: float
    concurrency: int
    queue_length: int
    queue_seconds: float
    spark_cluster: str


class Warehouses(Noun):
    def create(
        self,
        name: str,
        *,
        memory_mb: int | None = None,
        threads: int | None = None,
        timeout_seconds: float | None = None,
        concurrency: int | None = None,
        queue_length: int | None = None,
        queue_seconds: float | None = None,
        spark_cluster: str | None = None,
    ) -> Warehouse:
        """Create the warehouse, or change it. What is not given stays as it is; `spark_cluster=""` is none."""
        limits = {
            "memory_mb": memory_mb,
            "threads": threads,
            "timeout_seconds": timeout_seconds,
            "concurrency": concurrency,
            "queue_length": queue_length,
            "queue_seconds": queue_seconds,
            "spark_cluster": spark_cluster,
        }
        given = {limit: value for limit, value in limits.items() if value is not None}
        return self._api.call("PUT", path("warehouses", name), Warehouse, given)

    change = create

    def list(self) -> Sequence[Warehouse]:
        return self._api.items(path("warehouses"), "warehouses", Warehouse)

    def delete(self, name: str) -> None:
        self._api.do("DELETE", path("warehouses", name))
