"""The masks on the caller's tables."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Response

from fondaco.access.models import Mask, MaskChange
from fondaco.portal.inputs import Search, checked, listed
from fondaco.portal.pages.admin.forms import Filled, Name, Replace, path_from
from fondaco.portal.pages.admin.paging import paged
from fondaco.portal.visit import Here

router = APIRouter(prefix="/admin/masks")


@router.get("")
def list_masks(here: Here, q: Search = "") -> Response:
    return here.page("admin/masks.html", q=q, masks=paged(here, partial(here.app.review.masks, here.me), q))


@router.post("")
def set_mask(here: Here, table: Name, form: Filled, replace: Replace = False) -> Response:
    form.pop("table", None)
    written = form.pop("field", "")
    mask = checked(Mask, **form | {"path": path_from(written), "unmasked_for": listed(form.get("unmasked_for", ""))})
    now = here.app.masking.change(here.me, table.strip(), MaskChange(set=[mask]), must_be_new=not replace)
    if any(each.path == mask.path and not each.columns for each in now):
        return here.done(f"Masked {written}, but the table has no such column yet. Check the spelling.")
    return here.done(f"Masked {written}.")


@router.post("/lift")
def lift_mask(here: Here, table: Name, field: Annotated[str, Form()]) -> Response:
    here.app.masking.change(here.me, table, checked(MaskChange, lift=[path_from(field)]))
    return here.done(f"Lifted the mask on {field}.")
