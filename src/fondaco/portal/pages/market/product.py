"""A product's overview, quality, lineage and versions."""

from fastapi import APIRouter, Response

from fondaco.portal.pages.market.snippets import ways_to_use
from fondaco.portal.pages.market.viewing import View
from fondaco.portal.visit import Here

router = APIRouter(prefix="/products/{product}")
_VERSIONS = 100


@router.get("")
def show_product(here: Here, view: View) -> Response:
    ways = ways_to_use(here, view.product.name, view.asset) if view.asset else []
    return view.page("overview", ways=ways)


@router.get("/quality")
def show_quality(here: Here, view: View) -> Response:
    market, name = here.app.market, view.product.name
    contracts = market.contracts.list(here.me, name)
    return view.page("quality", report=market.stability.get(here.me, name), contracts=contracts)


@router.post("/quality")
def check_quality(here: Here, product: str) -> Response:
    here.app.market.contracts.check(here.me, product, None)
    return here.done(f"Checked. It is {here.app.market.stability.evaluate(here.me, product).grade}.")


@router.get("/lineage")
def show_lineage(view: View) -> Response:
    return view.page("lineage")


@router.get("/versions")
def list_versions(here: Here, view: View) -> Response:
    return view.page("versions", versions=here.app.market.listings.history(here.me, view.product.name, _VERSIONS))
