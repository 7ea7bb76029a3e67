"""An owner's changes to a product."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Form, Response

from fondaco.core.errors import AccessDenied
from fondaco.market.models import ProductRequest, State
from fondaco.portal.inputs import checked
from fondaco.portal.pages.market.listing_form import ListingForm
from fondaco.portal.pages.market.viewing import View
from fondaco.portal.visit import Here

router = APIRouter(prefix="/products/{product}")


@router.get("/edit")
def edit_listing(view: View) -> Response:
    if not view.exposure.is_owner:
        raise AccessDenied(f"Only the owners of {view.product.name!r} may edit it.")
    return view.page("edit", form=ListingForm.of(view.product))


@router.post("/edit")
def save_listing(here: Here, view: View, form: Annotated[ListingForm, Form()]) -> Response:
    request = checked(ProductRequest, **form.values(view.product.approval))
    here.app.market.products.put(here.me, view.product.name, request)
    return here.done("Saved.", view.url())


@router.post("/state")
def change_state(
    here: Here,
    view: View,
    state: Annotated[State, Form()],
    days: Annotated[int | None, Form(ge=0, le=3650)] = None,
) -> Response:
    sunset = {"sunset_at": None if days is None else here.me.at + timedelta(days=days)} if state == "deprecated" else {}
    here.app.market.products.put(here.me, view.product.name, checked(ProductRequest, state=state, **sunset))
    return here.done("It is a draft again." if state == "draft" else f"It is {state}.", view.url())


@router.post("/delete")
def delete_product(here: Here, product: str) -> Response:
    here.app.market.products.delete(here.me, product)
    return here.done("Deleted.", "/market/yours")
