"""Products and their versions."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from fondaco.api.services import App, Me
from fondaco.core.models import Input, Model
from fondaco.market.models import (
    Addressed,
    AssetVersion,
    Product,
    ProductRequest,
    ProductSummary,
    ProductVersion,
    State,
)

router = APIRouter(prefix="/v1", tags=["products"])
Limit = Annotated[int, Query(ge=1, le=1000)]


class ProductPage(Model, frozen=True):
    products: Sequence[ProductSummary]
    next: str | None = Field(description="Pass it as `after` for the next page.")


class Promotion(Input, frozen=True):
    version: int = Field(ge=1, lt=2**31)


@router.get("/products")
def list_products(
    app: App, me: Me, own: bool = False, state: State | None = None, after: str = "", limit: Limit = 1000
) -> ProductPage:
    found = app.market.listings.list(me, own, state, after, limit)
    return ProductPage(products=found, next=found[-1].name if len(found) == limit else None)


@router.put("/products/{product}")
def put_product(app: App, me: Me, product: str, body: ProductRequest) -> Product:
    """Create a product, or change it. With the state `published`, others can find it when this returns."""
    app.market.products.put(me, product, body)
    return app.market.listings.get(me, product)


@router.get("/products/{product}")
def get_product(app: App, me: Me, product: str) -> Product:
    return app.market.listings.get(me, product)


@router.delete("/products/{product}", status_code=204)
def delete_product(app: App, me: Me, product: str) -> None:
    """Only one that has never had an agreement."""
    app.market.products.delete(me, product)


@router.get("/products/{product}/versions")
def list_product_versions(app: App, me: Me, product: str, limit: Limit = 100) -> dict[str, Sequence[ProductVersion]]:
    return {"versions": app.market.listings.history(me, product, limit)}


@router.get("/products/{product}/assets/{asset}/versions")
def list_asset_versions(app: App, me: Me, product: str, asset: str) -> dict[str, Sequence[AssetVersion]]:
    return {"versions": app.market.listings.asset_history(me, product, asset)}


@router.post("/products/{product}/assets/{asset}/promote")
def promote_asset(app: App, me: Me, product: str, asset: str, body: Promotion) -> Product:
    app.market.products.promote(me, product, asset, body.version)
    return app.market.listings.get(me, product)


@router.post("/products/{product}/assets/{asset}/rollback")
def roll_back_asset(app: App, me: Me, product: str, asset: str) -> Product:
    """Go back to the version that was live before."""
    app.market.products.promote(me, product, asset, None)
    return app.market.listings.get(me, product)


@router.get("/addresses/{address}")
def resolve_address(app: App, me: Me, address: str) -> Addressed:
    """What `tenant.product` or `tenant.schema.table` stands for."""
    return app.market.listings.resolve(me, address)
