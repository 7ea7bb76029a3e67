"""Leave to use one version of an asset, now."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from fondaco.core.errors import AccessDenied, InvalidRequest
from fondaco.core.store import Store
from fondaco.identity.models import Caller
from fondaco.market import versions
from fondaco.market.agreements import ledger
from fondaco.market.agreements.ledger import Deal
from fondaco.market.assets.spec import AssetSpec
from fondaco.market.lookup import Entry
from fondaco.sql.models import DEFAULT_WAREHOUSE
from fondaco.usage.activity import Activity

Spec = TypeVar("Spec", bound=AssetSpec, covariant=True)


@dataclass(frozen=True)
class Wanted:
    caller: Caller
    product: str
    asset: str
    # By default the live one. Only an owner may use another.
    version: int | None = None
    warehouse: str = DEFAULT_WAREHOUSE


@dataclass(frozen=True)
class Leave(Generic[Spec]):
    wanted: Wanted
    product: Entry
    version: int
    spec: Spec
    # An owner has none.
    deal: Deal | None

    def meter(self, activity: Activity, bytes_sent: int) -> None:
        if self.deal:
            activity.note_use(self.wanted.caller, self.deal.id, self.spec.kind, bytes_sent)


def leave_for(store: Store, wanted: Wanted, *kinds: type[Spec]) -> Leave[Spec]:
    with store.snapshot() as db:
        product, (version, spec), deal = ledger.entitlement(db, wanted.caller, wanted.product, wanted.asset)
        if wanted.version and wanted.version != version:
            if deal:
                raise AccessDenied(f"The live version of {wanted.asset!r} is {version}. Only its owners use another.")
            version, spec = wanted.version, versions.spec_at(db, product, wanted.asset, wanted.version)
    if not isinstance(spec, kinds):
        fitting = " or ".join(each.model_fields["kind"].default for each in kinds)
        raise InvalidRequest(f"{wanted.asset!r} is of the kind {spec.kind}, not {fitting}.")
    return Leave(wanted, product, version, spec, deal)
