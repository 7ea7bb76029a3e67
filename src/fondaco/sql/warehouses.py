"""A warehouse is a named set of limits. It has no process of its own, so an idle one costs nothing."""

import os

from sqlalchemy import Connection, bindparam, delete, insert, select

from fondaco.core.errors import Conflict, InvalidRequest, NotFound
from fondaco.core.names import label
from fondaco.core.settings import SqlSettings
from fondaco.core.store import Store, Transaction
from fondaco.identity.models import Caller
from fondaco.spark import clusters
from fondaco.sql.models import DEFAULT_WAREHOUSE, Warehouse, WarehouseChange
from fondaco.sql.schema import warehouses

_OF_TENANT = select(warehouses).where(warehouses.c.tenant_id == bindparam("tenant_id"))


class WarehouseNotFound(NotFound):
    code = "warehouse_not_found"

    def __init__(self, name: str) -> None:
        super().__init__(f"Your tenant has no warehouse {name[:130]!r}.")


class Warehouses:
    def __init__(self, store: Store, settings: SqlSettings) -> None:
        self._store = store
        self._settings = settings
        cores = os.cpu_count() or 1
        self._ceilings = {
            "memory_mb": settings.tenant_memory_mb,
            "threads": cores,
            "concurrency": settings.tenant_concurrency,
        }
        self.default = Warehouse(
            name=DEFAULT_WAREHOUSE,
            memory_mb=min(settings.memory_mb, settings.tenant_memory_mb),
            threads=cores,
            timeout_seconds=settings.timeout_seconds,
            concurrency=min(settings.concurrency, settings.tenant_concurrency),
            queue_length=100,
            queue_seconds=60,
        )

    def list(self, caller: Caller) -> list[Warehouse]:
        with self._store.read() as db:
            return [warehouse for _, warehouse in sorted(self.by_name(db, caller).items())]

    def get(self, caller: Caller, name: str) -> Warehouse:
        with self._store.read() as db:
            if found := self.by_name(db, caller).get(name.lower()):
                return found
        raise WarehouseNotFound(name)

    def put(
        self,
        caller: Caller,
        name: str,
        change: WarehouseChange,
        within: Transaction | None = None,
        *,
        must_be_new: bool = False,
    ) -> Warehouse:
        caller.require_admin("change warehouses")
        name, values = label(name, "warehouse"), change.model_dump(exclude_none=True)
        for limit, ceiling in self._ceilings.items():
            if values.get(limit, 0) > ceiling:
                raise InvalidRequest(f"On this server {limit} can be at most {ceiling}.")
        with self._store.transaction(within) as tx:
            existing = self.by_name(tx.db, caller)
            if must_be_new and name in existing:
                raise Conflict(f"There is a warehouse {name!r} already. Change that one, or choose another name.")
            if name not in existing and len(existing) >= self._settings.max_warehouses:
                raise InvalidRequest(f"A tenant may have {self._settings.max_warehouses} warehouses.")
            if cluster := values.get("spark_cluster"):
                if name == DEFAULT_WAREHOUSE:
                    raise InvalidRequest("The default warehouse runs the server's own SQL. Make another for Spark.")
                values["spark_cluster"] = clusters.usable(tx.db, caller, cluster).name
            warehouse = existing.get(name, self.default).model_copy(update={**values, "name": name})
            if warehouse == existing.get(name):
                return warehouse
            _delete(tx.db, caller, name)
            tx.db.execute(insert(warehouses).values(tenant_id=caller.tenant_id, **warehouse.model_dump()))
            tx.record(caller, "warehouse.changed" if name in existing else "warehouse.created", name, **values)
        return warehouse

    def delete(self, caller: Caller, name: str, within: Transaction | None = None) -> None:
        """Running queries finish. The default warehouse stays, and gets the server's limits back."""
        caller.require_admin("delete warehouses")
        with self._store.transaction(within) as tx:
            if _delete(tx.db, caller, name.lower()):
                tx.record(caller, "warehouse.deleted", name.lower())
            elif name.lower() != DEFAULT_WAREHOUSE:
                raise WarehouseNotFound(name)

    def by_name(self, db: Connection, caller: Caller) -> dict[str, Warehouse]:
        stored = {row.name: Warehouse.of(row) for row in db.execute(_OF_TENANT, {"tenant_id": caller.tenant_id})}
        return {DEFAULT_WAREHOUSE: self.default, **stored}


def is_on_spark(db: Connection, caller: Caller, name: str) -> bool:
    return bool(db.scalar(select(warehouses.c.spark_cluster).filter_by(tenant_id=caller.tenant_id, name=name.lower())))


def _delete(db: Connection, caller: Caller, name: str) -> bool:
    this = (warehouses.c.tenant_id == caller.tenant_id) & (warehouses.c.name == name)
    return db.execute(delete(warehouses).where(this)).rowcount > 0
