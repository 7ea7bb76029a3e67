"""The owner's desk, and the inbox."""

from fastapi import APIRouter

from fondaco.portal.pages.desk import agreements, costs, decisions, inbox, narrowing, tasks, usage, waiting

router = APIRouter()
for _module in (waiting, decisions, narrowing, agreements, usage, costs, tasks, inbox):
    router.include_router(_module.router)
