"""The Spark clusters that the operator has registered."""

from collections.abc import Sequence
from contextlib import closing, suppress
from importlib.util import find_spec
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select

from fondaco.core.errors import AccessDenied, InvalidRequest, NotFound
from fondaco.core.names import label
from fondaco.core.store import Store, Transaction
from fondaco.core.vault import Vault, WrongSecretKey
from fondaco.identity.models import Caller
from fondaco.identity.schema import tenants
from fondaco.spark.models import Endpoint, SparkCluster, SparkClusterRequest, SparkSettings, SparkUnavailable
from fondaco.spark.schema import clusters
from fondaco.tables.row_files import RowFiles

_Row = Row[*tuple[Any, ...]]
_CHECK_SECONDS = 90


class SparkClusters:
    def __init__(self, store: Store, vault: Vault, files: RowFiles) -> None:
        self._files = files
        self._store = store
        self._vault = vault

    def put(
        self, caller: Caller, name: str, request: SparkClusterRequest, within: Transaction | None = None
    ) -> SparkCluster:
        """Saying what already holds records nothing."""
        _require_operator(caller)
        name = label(name, "cluster")
        settings = request.model_dump(exclude={"token", "tenants"}, exclude_defaults=True)
        with self._store.transaction(within) as tx:
            old, tenant_ids = _find(tx.db, name), _ids_of(tx.db, request.tenants)
            kept = self._kept_token(old, request)
            token = kept if request.token is None else request.token.get_secret_value()
            if len(token) > 8000 or not (token.isascii() and token.isprintable()):
                raise InvalidRequest("A token is at most 8,000 printable ASCII characters.")
            if old is None or (old.settings, old.tenant_ids, kept) != (settings, tenant_ids, token):
                values = {"name": name, "settings": settings, "tenant_ids": tenant_ids}
                tx.db.execute(delete(clusters).where(clusters.c.name == name))
                tx.db.execute(insert(clusters).values(**values, sealed_token=token and self._vault.seal(token)))
                tx.record(caller, f"spark_cluster.{'changed' if old else 'created'}", name, address=request.address)
            return next(each for each in self.described(tx.db, caller) if each.name == name)

    def list(self, caller: Caller) -> Sequence[SparkCluster]:
        with self._store.read() as db:
            return self.described(db, caller)

    def described(self, db: Connection, caller: Caller) -> Sequence[SparkCluster]:
        """Those that the caller's tenant may use. The operator sees all."""
        found = []
        for row in db.execute(select(clusters).order_by(clusters.c.name)).all():
            shown = [each for each in row.tenant_ids if caller.operator or each == caller.tenant_id]
            if shown or caller.operator:
                names = sorted(db.scalars(select(tenants.c.name).where(tenants.c.id.in_(shown))))
                found.append(
                    SparkCluster(**row.settings, name=row.name, tenants=names, has_token=row.sealed_token != "")
                )
        return found

    def delete(self, caller: Caller, name: str, within: Transaction | None = None) -> None:
        """Warehouses that name it refuse their statements from then on."""
        _require_operator(caller)
        with self._store.transaction(within) as tx:
            if not tx.db.execute(delete(clusters).where(clusters.c.name == name.lower())).rowcount:
                raise _unknown(name)
            tx.record(caller, "spark_cluster.deleted", name.lower())

    def check(self, caller: Caller, name: str) -> None:
        """Raises, with the cause, unless the cluster answers, and writes where this server reads."""
        _require_operator(caller)
        with self._store.read() as db:
            if not (row := _find(db, name)):
                raise _unknown(name)
        endpoint = self._endpoint(row)
        # Imported on demand, with the extra.
        from fondaco.spark import plans
        from fondaco.spark.connection import Connection as SparkConnection

        storage, folder = self._files.storage, self._files.new_folder()
        try:
            with closing(SparkConnection(endpoint, "UTC", _CHECK_SECONDS)) as connection:
                connection.write(plans.query("SELECT 1 AS one"), storage, folder)
        finally:
            storage.delete_folder(folder)

    def endpoint_for(self, caller: Caller, name: str) -> Endpoint:
        with self._store.read() as db:
            return self._endpoint(usable(db, caller, name))

    def _endpoint(self, row: _Row) -> Endpoint:
        if not self._files.storage.url.startswith("s3://"):
            raise InvalidRequest("Spark reads tables from a bucket, and this server has none. See `storage_url`.")
        if not all(map(find_spec, ("grpc", "pyspark", "sqlglot"))):
            raise SparkUnavailable("Spark warehouses need the extra `fondaco[spark]` on the server.")
        return Endpoint(row.name, SparkSettings(**row.settings), self._token_in(row))

    def _kept_token(self, old: _Row | None, request: SparkClusterRequest) -> str:
        """A token does not follow a change of address, or it could be sent anywhere and read there."""
        if old and all(
            old.settings.get(each) == getattr(request, each) for each in ("address", "tls", "ca_certificate")
        ):
            with suppress(WrongSecretKey):
                return self._token_in(old)
        return ""

    def _token_in(self, row: _Row) -> str:
        return self._vault.open(row.sealed_token) if row.sealed_token else ""


def usable(db: Connection, caller: Caller, name: str) -> _Row:
    row = _find(db, name)
    if row is None or caller.tenant_id not in row.tenant_ids:
        raise NotFound(f"There is no Spark cluster {name[:200]!r} that your tenant may use. Ask the operator.")
    return row


def _find(db: Connection, name: str) -> _Row | None:
    return db.execute(select(clusters).where(clusters.c.name == name.lower())).first()


def _ids_of(db: Connection, names: Sequence[str]) -> list[str]:
    wanted = {label(name, "tenant") for name in names}
    found = {row.name: row.id for row in db.execute(select(tenants).where(tenants.c.name.in_(wanted)))}
    if unknown := wanted - found.keys():
        raise NotFound(f"There is no tenant {min(unknown)!r}.")
    return sorted(found.values())


def _require_operator(caller: Caller) -> None:
    if not caller.operator:
        raise AccessDenied("Only the operator manages Spark clusters.")


def _unknown(name: str) -> NotFound:
    return NotFound(f"There is no Spark cluster {name[:200]!r}.")
