"""The credentials of a product's endpoints. The assets themselves are part of their product."""

from fondaco.core.errors import InvalidRequest
from fondaco.core.outbound import origin_of
from fondaco.identity.models import Caller
from fondaco.manifest.kinds.kind import Kind, State
from fondaco.manifest.run import Run
from fondaco.market import lookup
from fondaco.market.assets.credentials import CredentialRequest, held_by
from fondaco.market.schema import products


class EndpointCredentials(Kind):
    noun, section, entry = "endpoint credential", "endpoint_credentials", CredentialRequest

    def key(self, caller: Caller, name: str) -> str:
        product, at, url = name.partition("@")
        if not at:
            raise InvalidRequest("Name a credential as PRODUCT@ORIGIN, such as risk@https://models.example.org.")
        return f"{lookup.address_of(caller, product).removeprefix(f'{caller.tenant}.')}@{origin_of(url)}"

    def present(self, run: Run) -> dict[str, State]:
        db, caller = run.tx.db, run.caller
        own = lookup.where(db, products.c.owner_id.in_(caller.acts_as), products.c.tenant_id == caller.tenant_id)
        return {
            self.key(caller, f"{product.name}@{each.origin}"): self.state_of(caller, each)
            for product in own
            for each in held_by(db, product)
        }

    def put(self, run: Run, key: str, wanted: State, before: State | None) -> None:
        product, _, origin = key.partition("@")
        run.services.market.uses.credentials.put(run.caller, product, origin, CredentialRequest(**wanted), run.tx)

    def remove(self, run: Run, key: str, last: State) -> None:
        product, _, origin = key.partition("@")
        run.services.market.uses.credentials.delete(run.caller, product, origin, run.tx)


KINDS: list[Kind] = [EndpointCredentials()]
