"""The places to which a user's events are pushed."""

from urllib.parse import urlsplit

from sqlalchemy import delete, func, insert, select

from fondaco.core.errors import AccessDenied, InvalidRequest, NotFound
from fondaco.core.models import new_id
from fondaco.core.names import label
from fondaco.core.outbound import Outbound
from fondaco.core.store import Store
from fondaco.core.vault import Vault
from fondaco.identity.models import Caller
from fondaco.lineage.openlineage.exporting import Cursor
from fondaco.lineage.openlineage.models import EndpointRequest, ExportRequest, LineageEndpoint
from fondaco.lineage.openlineage.schema import endpoints

MAX_ENDPOINTS = 5
_USUAL_PATH = "/api/v1/lineage"


class Endpoints:
    def __init__(self, store: Store, vault: Vault, outbound: Outbound) -> None:
        self._store = store
        self._vault = vault
        self._outbound = outbound

    def put(self, caller: Caller, name: str, request: EndpointRequest) -> LineageEndpoint:
        """It replaces one of the same name, whose key must not go to another URL. Only its place is kept."""
        if caller.is_external:
            raise AccessDenied("An endpoint of your own would outlast your sign-on. Use a service account.")
        origin, url = self._outbound.check(request.url), urlsplit(request.url)
        url = url if url.path.strip("/") else url._replace(path=_USUAL_PATH)
        place = {"owner_id": caller.id, "name": label(name, "lineage endpoint")}
        with self._store.transaction() as tx:
            cursor = tx.db.scalar(delete(endpoints).filter_by(**place).returning(endpoints.c.cursor))
            count = tx.db.execute(select(func.count()).where(endpoints.c.owner_id == caller.id)).scalar_one()
            if count >= MAX_ENDPOINTS:
                raise InvalidRequest(f"You may have {MAX_ENDPOINTS} endpoints. Delete one first.")
            if cursor is None or request.days is not None:
                cursor = str(Cursor.before(tx.now, ExportRequest().days if request.days is None else request.days))
            new = insert(endpoints).values(
                id=new_id(),
                **place,
                origin=origin,
                sealed_url=self._vault.seal(url.geturl()),
                sealed_api_key=request.api_key and self._vault.seal(request.api_key),
                namespace=request.namespace,
                static=request.static,
                cursor=cursor,
                described_at=tx.now,
                next_try_at=tx.now,
            )
            tx.record(caller, "openlineage.endpoint_set", place["name"], owner_id=caller.id, origin=origin)
            return LineageEndpoint.of(tx.db.execute(new.returning(endpoints)).one())

    def list(self, caller: Caller) -> list[LineageEndpoint]:
        with self._store.read() as db:
            own = select(endpoints).filter_by(owner_id=caller.id).order_by(endpoints.c.name)
            return [LineageEndpoint.of(row) for row in db.execute(own)]

    def delete(self, caller: Caller, name: str) -> None:
        with self._store.transaction() as tx:
            if not tx.db.execute(delete(endpoints).filter_by(owner_id=caller.id, name=name.lower())).rowcount:
                raise NotFound(f"You have no lineage endpoint {name[:200]!r}.")
            tx.record(caller, "openlineage.endpoint_deleted", name.lower(), owner_id=caller.id)
