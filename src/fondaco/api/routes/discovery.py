"""Search, recommendations, reviews, adoption, previews and profiles."""

from typing import Annotated

from fastapi import APIRouter, Query

from fondaco.api.services import App, Me
from fondaco.market.discovery.models import (
    Adoption,
    Glance,
    Look,
    Preview,
    Profile,
    Question,
    Recommendation,
    Results,
    Review,
    ReviewRequest,
    Reviews,
)

router = APIRouter(prefix="/v1", tags=["discovery"])
Limit = Annotated[int, Query(ge=1, le=100)]


@router.get("/search")
def search_catalogue(app: App, me: Me, asked: Annotated[Question, Query()]) -> Results:
    """Among the products, tables and columns that you may know of."""
    return app.market.discovery.search.find(me, asked)


@router.get("/recommendations")
def recommend_products(
    app: App, me: Me, product: str | None = None, limit: Limit = 10
) -> dict[str, list[Recommendation]]:
    """Products that go with this one, or else with those that you have agreements for."""
    return {"recommendations": app.market.discovery.recommender.recommend(me, product, limit)}


@router.get("/products/{product}/reviews")
def list_product_reviews(
    app: App, me: Me, product: str, offset: Annotated[int, Query(ge=0, lt=2**31)] = 0, limit: Limit = 20
) -> Reviews:
    return app.market.discovery.ratings.of(me, product, offset, limit)


@router.put("/products/{product}/review")
async def put_product_review(app: App, me: Me, product: str, body: ReviewRequest) -> Review:
    """Write or change yours. It takes having used the product under an agreement."""
    return await app.market.discovery.ratings.put(me, product, body)


@router.delete("/products/{product}/review", status_code=204)
def withdraw_product_review(app: App, me: Me, product: str) -> None:
    app.market.discovery.ratings.withdraw(me, product)


@router.get("/products/{product}/adoption")
async def get_product_adoption(
    app: App, me: Me, product: str, days: Annotated[int, Query(ge=1, le=1000)] = 30
) -> Adoption:
    """For its owners."""
    return await app.market.discovery.adoptions.of(me, product, days)


@router.get("/tables/{table}/preview")
async def preview_table(app: App, me: Me, table: str, asked: Annotated[Glance, Query()]) -> Preview:
    previews = app.market.discovery.previews
    return await previews.preview(me, previews.table(me, table), asked)


@router.get("/tables/{table}/profile")
async def profile_table(app: App, me: Me, table: str, asked: Annotated[Look, Query()]) -> Profile:
    previews = app.market.discovery.previews
    return await previews.profile(me, previews.table(me, table), asked)


@router.get("/products/{product}/assets/{asset}/preview")
async def preview_dataset(app: App, me: Me, product: str, asset: str, asked: Annotated[Glance, Query()]) -> Preview:
    previews = app.market.discovery.previews
    return await previews.preview(me, await previews.dataset(me, product, asset), asked)


@router.get("/products/{product}/assets/{asset}/profile")
async def profile_dataset(app: App, me: Me, product: str, asset: str, asked: Annotated[Look, Query()]) -> Profile:
    previews = app.market.discovery.previews
    return await previews.profile(me, await previews.dataset(me, product, asset), asked)
