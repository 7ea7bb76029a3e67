"""What every tab of a product shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Response

from fondaco.core.errors import NotFound
from fondaco.market.agreements.models import Agreement
from fondaco.market.exposure import Exposure
from fondaco.market.models import Asset, Product
from fondaco.portal.templating import url
from fondaco.portal.visit import Here, Visit

_AGREEMENTS = 50


@dataclass(frozen=True)
class Viewing:
    here: Visit
    product: Product
    # The one that was asked for, or else the first that suits the tab. A draft may have none.
    asset: Asset | None
    exposure: Exposure
    # The caller's as a consumer, newest first.
    agreements: Sequence[Agreement]

    @property
    def tables(self) -> list[Asset]:
        return [each for each in self.product.assets if each.table]

    @property
    def may_use(self) -> bool:
        return self.asset is not None and self.asset.name in self.exposure.usable

    @property
    def is_charged(self) -> bool:
        return self.asset is not None and self.asset.name in self.exposure.charged

    def url(self, *steps: str, **parameters: Any) -> str:
        return url("products", self.product.name, *steps, **parameters)

    def page(self, tab: str, **context: Any) -> Response:
        groups = [] if self.exposure.is_owner else self.here.app.accounts.profile(self.here.me).groups
        consumers = [("", "You"), *((each, each) for each in groups)]
        shared = {"view": self, "product": self.product, "asset": self.asset, "consumers": consumers}
        return self.here.page(f"market/{tab}.html", **shared, **context)


def _viewing(here: Here, product: str, asset: str | None = None) -> Viewing:
    market = here.app.market
    found = market.listings.get(here.me, product)
    fitting = [each for each in found.assets if asset in (None, each.name)]
    if asset and not fitting:
        raise NotFound(f"{found.name!r} has no asset {asset[:80]!r}.")
    is_overview = here.request.scope["path"].count("/") == 2
    chosen = min(fitting, key=lambda each: (is_overview and each.kind != "chart", each.table is None), default=None)
    exposure = market.exposures.of(here.me, found.name, chosen.name if chosen else None)
    agreements = market.agreements.list(here.me, "consumer", found.name, None, _AGREEMENTS)
    return Viewing(here, found, chosen, exposure, agreements)


View = Annotated[Viewing, Depends(_viewing)]
