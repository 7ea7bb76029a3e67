from collections.abc import Sequence

from fondaco.client.connection import Noun, path
from fondaco.client.nouns.principals import Principal, without_tenant
from fondaco.client.nouns.tokens import NewToken


class ServiceAccounts(Noun):
    def create(self, name: str, *, days: float | None = None) -> NewToken:
        """An account in your tenant, managed by you. Returns its first token."""
        return self._api.call("POST", path("service-accounts"), NewToken, {"name": name, "days": days})

    def list(self) -> Sequence[Principal]:
        return self._api.items(path("service-accounts"), "service_accounts", Principal)

    def deactivate(self, name: str) -> None:
        self._api.do("DELETE", path("service-accounts", without_tenant(self._api, name)))
