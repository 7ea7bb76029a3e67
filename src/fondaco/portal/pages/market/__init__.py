"""The market: search, products, access to them, and publishing."""

from fastapi import APIRouter

from fondaco.portal.pages.market import access, data, listing, product, publish, reviews, search

router = APIRouter()
for module in (search, publish, product, data, access, reviews, listing):
    router.include_router(module.router)
