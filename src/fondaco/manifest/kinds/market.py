"""Products, and a consumer's requests for them."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import BaseModel

from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.manifest.errors import Place
from fondaco.manifest.kinds.kind import Kind, Resource, State, short
from fondaco.manifest.run import Run
from fondaco.market import lookup, versions
from fondaco.market.agreements import ledger
from fondaco.market.agreements.models import AccessRequest, Agreement
from fondaco.market.agreements.service import described, party_to
from fondaco.market.assets.kinds import stored
from fondaco.market.models import ProductRequest
from fondaco.market.schema import agreements, products


class Products(Kind):
    noun, section, entry = "product", "products", ProductRequest
    principal_fields = ("owner",)

    def key(self, caller: Caller, name: str) -> str:
        return lookup.address_of(caller, name).removeprefix(f"{caller.tenant}.")

    def state_of(self, caller: Caller, record: BaseModel) -> State:
        assert isinstance(record, ProductRequest)
        state = {name: value for name, value in super().state_of(caller, record).items() if name != "assets"}
        for name, spec in record.assets.items():
            if spec:
                written: State = stored(spec) | ({} if spec.promote else {"promote": False})
                if "table" in written:
                    written["table"] = written["table"].removeprefix(f"{caller.tenant}.")
                state.setdefault("assets", {})[name] = written
        return state

    def present(self, run: Run) -> dict[str, State]:
        db, caller = run.tx.db, run.caller
        own = lookup.where(db, products.c.owner_id.in_(caller.acts_as), products.c.tenant_id == caller.tenant_id)
        owners, found = principals.names_of(db, (each.owner_id for each in own)), {}
        for each in own:
            given: dict[str, Any] = {"state": each.state, "visibility": each.visibility, "owner": owners[each.owner_id]}
            request = ProductRequest(**each.listing, **given, assets=versions.latest_specs(db, each))
            found[self.key(caller, each.name)] = self.state_of(caller, request)
        return found

    def export(self, run: Run, manifest: dict[str, Any]) -> None:
        super().export(run, manifest)
        for state in manifest.get(self.section, {}).values():
            if state["owner"] == short(run.caller, run.caller.name):
                del state["owner"]

    def merged(self, before: State, last: State, declared: State) -> State:
        """A product keeps its owner and its place in its life. One that has retired at its sunset stays so."""
        kept = {name: before[name] for name in ("owner", "state") if name in before and name not in declared}
        if before.get("state") == "retired" and declared.get("state") == "deprecated":
            kept["state"] = "retired"
        return super().merged(before, last, declared | kept)

    def put(self, run: Run, key: str, wanted: State, before: State | None) -> None:
        assets = dict.fromkeys((before or {}).get("assets", ())) | wanted.get("assets", {})
        request = ProductRequest(**self.defaults | wanted | {"assets": assets})
        run.services.market.products.put(run.caller, key, request, run.tx)

    def warnings(self, run: Run, key: str, wanted: State, before: State | None) -> Iterable[str]:
        before = before or {}
        if wanted.get("state") == "published" != before.get("state"):
            whom = "your tenant" if wanted.get("visibility") == "tenant" else "every tenant"
            yield f"Its listing, with the names of its tables and columns, shows to {whom}."
        if wanted.get("approval") and wanted["approval"] != before.get("approval"):
            yield f"Requests from {', '.join(wanted['approval']['tenants'])} are approved without asking you."
        if wanted.get("state") == "retired" != before.get("state"):
            yield "All of its agreements end."


class Requests(Kind):
    """One that was declined or revoked is not made again until it changes. One that has expired is."""

    noun, section, entry = "request", "requests", AccessRequest
    is_listed = True
    principal_fields = ("consumer",)

    def resources(self, caller: Caller, name: str, entry: AccessRequest, place: Place) -> Iterator[Resource]:
        product = lookup.address_of(caller, entry.product)
        state = self.state_of(caller, entry) | {"product": product}
        yield Resource(_key(caller, product, entry.consumer or caller.name), state, place)

    def present(self, run: Run) -> dict[str, State]:
        return {key: self._state(run.caller, each) for key, each in self._latest(run).items()}

    def merged(self, before: State, last: State, declared: State) -> State:
        return before if before and last == declared else declared

    def put(self, run: Run, key: str, wanted: State, before: State | None) -> None:
        request, service = AccessRequest(**wanted), run.services.market.agreements
        present = self._latest(run).get(key)
        if present is None or not service.is_for(run.tx, run.caller, present, request):
            if present and present.state == "requested":
                service.end(run.caller, present.id, "A changed request takes its place.", run.tx)
            service.propose(run.tx, run.caller, request)

    def remove(self, run: Run, key: str, last: State) -> None:
        """Also the agreements for its earlier forms, which have gone on."""
        own = (party_to(run.caller, "consumer"), agreements.c.state.in_(["requested", "active"]))
        for each in described(run.tx.db, run.caller, ledger.where(run.tx.db, *own)):
            if _key(run.caller, each.product, each.consumer) == key:
                run.services.market.agreements.end(run.caller, each.id, None, run.tx)

    def warnings(self, run: Run, key: str, wanted: State, before: State | None) -> Iterable[str]:
        price = lookup.visible(run.tx.db, run.caller, wanted["product"]).listed.price
        return [f"Its price is {price.amount} {price.currency} ({price.model})."] if price.amount else []

    def export(self, run: Run, manifest: dict[str, Any]) -> None:
        found = [self.held(run)[key] for key, each in sorted(self._latest(run).items()) if each.state in ledger.OPEN]
        manifest |= {self.section: found} if found else {}

    def _latest(self, run: Run) -> dict[str, Agreement]:
        def find() -> dict[str, Agreement]:
            deals = ledger.where(run.tx.db, party_to(run.caller, "consumer"), agreements.c.state != "offered")
            latest = {
                _key(run.caller, each.product, each.consumer): each
                for each in described(run.tx.db, run.caller, deals[::-1])
            }
            return {key: each for key, each in latest.items() if each.state != "expired"}

        return run.once("latest requests", find)

    def _state(self, caller: Caller, agreement: Agreement) -> State:
        fields = agreement.model_dump(include={"product", "purpose", "duration_hours", "assets"})
        consumer = None if agreement.consumer == caller.name else agreement.consumer
        return self.state_of(caller, AccessRequest(**fields, columns=agreement.columns or None, consumer=consumer))


def _key(caller: Caller, product: str, consumer: str) -> str:
    return f"{product} for {short(caller, consumer)}"
