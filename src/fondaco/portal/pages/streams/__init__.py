"""The streams pages."""

from fastapi import APIRouter

from fondaco.portal.pages.streams import code, events, listing, loading, quarantine, schema, sending, settings

router = APIRouter()
for _module in (listing, events, sending, loading, schema, quarantine, code, settings):
    router.include_router(_module.router)
