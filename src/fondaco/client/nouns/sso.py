from collections.abc import Sequence
from datetime import datetime

from fondaco.client.connection import Noun, path
from fondaco.client.login_store import SignOn
from fondaco.client.nouns.principals import with_tenant
from fondaco.client.records import Record


class Issuer(Record, frozen=True):
    name: str
    url: str
    client_id: str
    audience: str
    scopes: list[str]
    name_claim: str
    groups_claim: str
    created_at: datetime


class ClaimMapping(Record, frozen=True):
    issuer: str
    url: str
    claim: str
    value: str


class _Mappings(Record, frozen=True):
    mappings: list[ClaimMapping]


class SingleSignOn(Noun):
    """Issuers are named `tenant/name`, like groups."""

    def set_issuer(
        self,
        issuer: str,
        *,
        url: str | None = None,
        client_id: str | None = None,
        audience: str | None = None,
        scopes: Sequence[str] | None = None,
        name_claim: str | None = None,
        groups_claim: str | None = None,
    ) -> Issuer:
        """Operator only. What is omitted stays as it is; a new issuer needs `url` and `client_id`."""
        settings = {
            "url": url,
            "client_id": client_id,
            "audience": audience,
            "scopes": scopes,
            "name_claim": name_claim,
            "groups_claim": groups_claim,
        }
        return self._api.call("PUT", path("issuers", *with_tenant(self._api, issuer)), Issuer, settings)

    def remove_issuer(self, issuer: str) -> None:
        self._api.do("DELETE", path("issuers", *with_tenant(self._api, issuer)))

    def issuers(self) -> Sequence[Issuer]:
        return self._api.items(path("issuers"), "issuers", Issuer)

    def sign_on(self, tenant: str | None = None) -> Sequence[SignOn]:
        """How a tenant's people sign in. Needs no token."""
        return self._api.items(path("sign-on"), "issuers", SignOn, tenant=tenant)

    def map(self, group: str, issuer: str, value: str) -> Sequence[ClaimMapping]:
        """Whoever has `value` in the issuer's groups claim is a member. Returns the group's mappings."""
        return self._api.call("POST", self._claims(group), _Mappings, {"issuer": issuer, "value": value}).mappings

    def unmap(self, group: str, issuer: str, value: str) -> Sequence[ClaimMapping]:
        return self._api.call("DELETE", self._claims(group), _Mappings, issuer=issuer, value=value).mappings

    def mappings(self, group: str) -> Sequence[ClaimMapping]:
        return self._api.call("GET", self._claims(group), _Mappings).mappings

    def _claims(self, group: str) -> str:
        return path("groups", *with_tenant(self._api, group), "claims")
