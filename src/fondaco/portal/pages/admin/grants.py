"""The grants that the caller manages or holds."""

from functools import partial

from fastapi import APIRouter, Response

from fondaco.access.models import GrantRequest
from fondaco.access.review import Side
from fondaco.portal.inputs import Search, checked
from fondaco.portal.pages.admin.forms import Filled, colleagues, own_names, paths_from
from fondaco.portal.pages.admin.paging import paged
from fondaco.portal.visit import Here

router = APIRouter(prefix="/admin/grants")


@router.get("")
def list_grants(here: Here, q: Search = "", side: Side = "all") -> Response:
    return here.page(
        "admin/grants.html",
        q=q,
        side=side,
        grants=paged(here, partial(here.app.review.grants, here.me, side=side), q),
        own_names=own_names(here),
        colleagues=colleagues(here),
    )


@router.post("")
async def create_grant(here: Here, form: Filled) -> Response:
    if "columns" in form:
        form["columns"] = paths_from(form["columns"])
    if "expires_at" in form:
        # The browser's field has no zone, and its label says UTC.
        form["expires_at"] += "Z"
    grant = await here.app.granting.create(here.me, checked(GrantRequest, **form))
    if grant.pending:
        return here.done(f"{grant.to} does not exist yet. The grant holds once you create or invite them.")
    return here.done(f"Granted {grant.privilege} on {grant.table} to {grant.to}.")


@router.post("/{grant_id}/revoke")
def revoke_grant(here: Here, grant_id: str) -> Response:
    here.app.grants.revoke(here.me, grant_id)
    return here.done("Revoked the grant.")
