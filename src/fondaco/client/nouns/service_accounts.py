from collections.abc import Sequence

from fondaco.client.connection import Noun, path
from fondaco.client.encoding import encode_request
from fondaco.client.nouns.principals import Principal, without_tenant
from fondaco.client.nouns.tokens import NewToken


class ServiceAccounts(Noun):
    def create(self, name: str, *, days: float | None = None, manager: str | None = None) -> NewToken:
        """An account in your tenant, managed by you or one of your groups. Returns its first token."""
        return self._api.call(
            "POST", path("service-accounts"), NewToken, {"name": name, "days": days, "manager": manager}
        )

    def list(self) -> Sequence[Principal]:
        return self._api.items(path("service-accounts"), "service_accounts", Principal)

    def hand_over(self, name: str, manager: str) -> None:
        """To a group that you are in."""
        self._api.request(
            "PATCH", path("service-accounts", without_tenant(self._api, name)), encode_request({"manager": manager})
        )

    def deactivate(self, name: str) -> None:
        self._api.do("DELETE", path("service-accounts", without_tenant(self._api, name)))
