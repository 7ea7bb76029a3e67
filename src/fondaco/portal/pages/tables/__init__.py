"""The tables pages."""

from fastapi import APIRouter

from fondaco.portal.pages.tables import listing, table

router = APIRouter()
router.include_router(listing.router)
router.include_router(table.router)
