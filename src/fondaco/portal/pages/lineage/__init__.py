"""The lineage pages."""

from fastapi import APIRouter

from fondaco.portal.pages.lineage import graph, impact, picker

router = APIRouter()
for module in (picker, graph, impact):
    router.include_router(module.router)
