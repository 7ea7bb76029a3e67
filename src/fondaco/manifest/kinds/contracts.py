"""The contracts that owners have written."""

from sqlalchemy import select

from fondaco.core.errors import InvalidRequest
from fondaco.identity.models import Caller
from fondaco.manifest.kinds.kind import Kind, State
from fondaco.manifest.run import Run
from fondaco.market import lookup
from fondaco.market.contracts.models import ContractRequest
from fondaco.market.contracts.schema import contracts
from fondaco.market.schema import products


class Contracts(Kind):
    noun, section, entry = "contract", "contracts", ContractRequest

    def key(self, caller: Caller, name: str) -> str:
        product, _, asset = name.partition("/")
        if not (product and asset):
            raise InvalidRequest("Name a contract as product/asset.")
        return f"{lookup.address_of(caller, product).removeprefix(f'{caller.tenant}.')}/{asset}"

    def present(self, run: Run) -> dict[str, State]:
        declared = select(products.c.name, contracts.c.asset, contracts.c.document).join(products)
        own = (products.c.owner_id.in_(run.caller.acts_as), products.c.tenant_id == run.caller.tenant_id)
        found = run.tx.db.execute(declared.where(contracts.c.is_declared, *own))
        return {self.key(run.caller, f"{name}/{asset}"): {"document": document} for name, asset, document in found}

    def put(self, run: Run, key: str, wanted: State, before: State | None) -> None:
        product, _, asset = key.partition("/")
        run.services.market.contracts.put(run.caller, product, asset, wanted.get("document"), run.tx)

    def remove(self, run: Run, key: str, last: State) -> None:
        if key in self.present(run):
            self.put(run, key, {}, last)


KINDS: list[Kind] = [Contracts()]
