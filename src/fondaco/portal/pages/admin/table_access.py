"""One table's owner, grants, masks and readers."""

from functools import partial

from fastapi import APIRouter, Response

from fondaco.portal.inputs import Search
from fondaco.portal.pages.admin.forms import Name, colleagues, own_names
from fondaco.portal.pages.admin.paging import paged
from fondaco.portal.visit import Here

router = APIRouter(prefix="/tables/{name}/access")


@router.get("")
def show_access(here: Here, name: str) -> Response:
    standing = here.app.review.standing(here.me, name)
    return here.page(
        "admin/table_access.html",
        name=standing.table.name,
        table=here.app.outlines.of(here.me, standing.table.name),
        standing=standing,
        grants=paged(here, partial(here.app.review.grants, here.me, on=standing.table)),
        own_names=own_names(here),
        colleagues=colleagues(here),
    )


# These two need the table's columns, which for a stream can take a worker.
@router.get("/masks")
def show_masks(here: Here, name: str) -> Response:
    covered = {str(mask.path): mask.columns for mask in here.app.masking.list(here.me, name)}
    standing = here.app.review.standing(here.me, name)
    return here.fragment(
        "admin/table_masks.html",
        name=standing.table.name,
        owns="own" in standing.rights,
        masks=paged(here, partial(here.app.review.masks, here.me, on=standing.table), parameter="masks"),
        covered=covered,
        columns=here.app.readers.columns(here.me, name),
    )


@router.get("/readers")
def show_readers(here: Here, name: str, column: Search = "") -> Response:
    return here.fragment(
        "admin/table_readers.html",
        name=name,
        column=column,
        columns=here.app.readers.columns(here.me, name),
        readers=paged(here, partial(here.app.readers.of, here.me, name, column), parameter="readers"),
    )


@router.post("/hand-over")
def hand_over(here: Here, name: str, to: Name) -> Response:
    handover = here.app.ownership.hand_over(here.me, name, to.strip())
    if handover.offered_to:
        return here.done(f"Offered it to {handover.offered_to}. It stays yours until they accept.")
    return here.done(f"{handover.owner} now owns {handover.table}.")
