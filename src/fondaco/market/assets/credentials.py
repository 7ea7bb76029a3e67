"""The secrets with which the platform calls a product's endpoints. Each is for one origin."""

import re
from collections.abc import Sequence

from pydantic import Field, SecretStr
from sqlalchemy import Connection, delete, insert, select

from fondaco.core.errors import InvalidRequest, NotFound
from fondaco.core.models import Input, Model
from fondaco.core.outbound import origin_of
from fondaco.core.store import Store, Transaction
from fondaco.core.vault import Vault
from fondaco.identity.models import Caller
from fondaco.market import lookup
from fondaco.market.assets.schema import endpoint_credentials
from fondaco.market.lookup import Entry

_MAX_CREDENTIALS = 200
_SECRET = re.compile(r"(?:[!-~]+ )?[!-~]{8,8000}")
_RESERVED = re.compile(r"host|connection|accept.*|(?:content|transfer|fondaco)-.*", re.IGNORECASE)


class CredentialRequest(Input, frozen=True):
    header: str = Field(default="Authorization", pattern="^[A-Za-z][A-Za-z0-9-]{0,99}$")
    secret: SecretStr | None = Field(default=None, description="The header's whole value, such as `Bearer x`.")


class Credential(Model, frozen=True):
    origin: str
    header: str


class Credentials:
    def __init__(self, store: Store, vault: Vault) -> None:
        self._store = store
        self._vault = vault

    def put(
        self, caller: Caller, name: str, url: str, request: CredentialRequest, within: Transaction | None = None
    ) -> Credential:
        """Without a secret, the stored one stays."""
        origin, header = origin_of(url), request.header
        if _RESERVED.fullmatch(header):
            raise InvalidRequest(f"The header {header} cannot carry a credential.")
        with self._store.transaction(within) as tx:
            product = lookup.owned(tx.db, caller, name)
            before = self.for_url(tx.db, product, url)
            secret = request.secret.get_secret_value().strip() if request.secret else before[1] if before else ""
            if not _SECRET.fullmatch(secret):
                raise InvalidRequest(
                    "Give a secret of 8 to 8,000 ASCII characters, after a word such as Bearer or not."
                )
            if before is None and len(held_by(tx.db, product)) >= _MAX_CREDENTIALS:
                raise InvalidRequest(f"A product may have {_MAX_CREDENTIALS} credentials.")
            if before != (header, secret):
                place = {"product_id": product.id, "origin": origin}
                tx.db.execute(delete(endpoint_credentials).filter_by(**place))
                tx.db.execute(
                    insert(endpoint_credentials).values(**place, header=header, sealed=self._vault.seal(secret))
                )
                lookup.record(tx, caller, "endpoint_credential.set", product, origin=origin)
        return Credential(origin=origin, header=header)

    def list(self, caller: Caller, name: str) -> Sequence[Credential]:
        with self._store.read() as db:
            return held_by(db, lookup.owned(db, caller, name))

    def delete(self, caller: Caller, name: str, url: str, within: Transaction | None = None) -> None:
        with self._store.transaction(within) as tx:
            product, origin = lookup.owned(tx.db, caller, name), origin_of(url)
            if not tx.db.execute(delete(endpoint_credentials).filter_by(product_id=product.id, origin=origin)).rowcount:
                raise NotFound(f"{product.name!r} has no credential for {origin}.")
            lookup.record(tx, caller, "endpoint_credential.deleted", product, origin=origin)

    def for_url(self, db: Connection, product: Entry, url: str) -> tuple[str, str] | None:
        """The header, and its value."""
        row = db.execute(select(endpoint_credentials).filter_by(product_id=product.id, origin=origin_of(url))).first()
        return (row.header, self._vault.open(row.sealed)) if row else None


def held_by(db: Connection, product: Entry) -> Sequence[Credential]:
    rows = db.execute(select(endpoint_credentials).filter_by(product_id=product.id).order_by("origin"))
    return [Credential.of(row) for row in rows]
