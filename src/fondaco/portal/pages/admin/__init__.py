"""Administration. Everyone can open it, and is offered what the services allow them."""

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from fondaco.portal.pages.admin import audit, grants, groups, masks, operating, people, table_access, tokens, warehouses

router = APIRouter()
for module in (people, groups, grants, masks, tokens, warehouses, audit, operating, table_access):
    router.include_router(module.router)


@router.get("/admin")
def first_tab() -> Response:
    return RedirectResponse("/admin/people", 303)
