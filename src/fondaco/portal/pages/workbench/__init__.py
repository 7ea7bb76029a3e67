"""The SQL workbench."""

from fastapi import APIRouter

from fondaco.portal.pages.workbench import browser, drawing, editor, running, saved

router = APIRouter()
for module in (editor, browser, running, drawing, saved):
    router.include_router(module.router, prefix="/sql")
