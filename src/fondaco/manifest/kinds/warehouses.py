from collections.abc import Iterable

from fondaco.manifest.kinds.kind import Kind, State
from fondaco.manifest.run import Run
from fondaco.spark.models import SparkClusterRequest
from fondaco.sql.models import WarehouseChange


class SparkClusters(Kind):
    noun, section, entry = "Spark cluster", "spark_clusters", SparkClusterRequest
    # Its address is given every table's location, and the secrets of their hashes.
    is_watchable = False

    def present(self, run: Run) -> dict[str, State]:
        found = run.services.spark_clusters.described(run.tx.db, run.caller) if run.caller.operator else ()
        return {each.name: self.state_of(run.caller, each) for each in found}

    def put(self, run: Run, key: str, wanted: State, before: State | None) -> None:
        run.services.spark_clusters.put(run.caller, key, SparkClusterRequest(**wanted), run.tx)

    def remove(self, run: Run, key: str, last: State) -> None:
        run.services.spark_clusters.delete(run.caller, key, run.tx)

    def warnings(self, run: Run, key: str, wanted: State, before: State | None) -> Iterable[str]:
        if before is not None and (added := sorted({*wanted.get("tenants", ())} - {*before.get("tenants", ())})):
            yield f"It is opened to {', '.join(added)}."


class Warehouses(Kind):
    noun, section, entry = "warehouse", "warehouses", WarehouseChange

    def present(self, run: Run) -> dict[str, State]:
        """Without the limits that are the server's own, which another server need not allow."""
        service = run.services.warehouses
        found = service.by_name(run.tx.db, run.caller).values() if run.caller.admin else ()
        usual = self.state_of(run.caller, service.default).items()
        return {
            each.name: dict(item for item in self.state_of(run.caller, each).items() if item not in usual)
            for each in found
        }

    def put(self, run: Run, key: str, wanted: State, before: State | None) -> None:
        service = run.services.warehouses
        usual = self.state_of(run.caller, service.default) | {"spark_cluster": ""}
        service.put(run.caller, key, WarehouseChange(**usual | wanted), run.tx)

    def remove(self, run: Run, key: str, last: State) -> None:
        run.services.warehouses.delete(run.caller, key, run.tx)
