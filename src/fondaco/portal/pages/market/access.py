"""A consumer's side of an agreement."""

from typing import Annotated

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel

from fondaco.core.errors import Conflict, InvalidRequest
from fondaco.market.agreements.models import AccessRequest
from fondaco.portal.inputs import checked
from fondaco.portal.visit import Here

router = APIRouter(prefix="/products/{product}")


class Asking(BaseModel):
    version: str
    purpose: str = ""
    days: float
    consumer: str = ""
    assets: list[str] = []
    # Each is `asset:column`.
    columns: list[str] = []


@router.post("/requests")
def request_access(here: Here, product: str, form: Annotated[Asking, Form()]) -> Response:
    # A request fixes the price, which must be the one that the page showed.
    if here.app.market.listings.get(here.me, product).version != form.version:
        raise Conflict("The product has changed since you opened this page. Reload it to see the present terms.")
    if not form.purpose.strip():
        raise InvalidRequest("Say what you will use it for.")
    if not form.assets:
        raise InvalidRequest("Choose at least one asset.")
    columns: dict[str, list[str]] = {}
    for asset, _, column in (each.partition(":") for each in form.columns):
        columns.setdefault(asset, []).append(column)
    request = checked(
        AccessRequest,
        product=product,
        purpose=form.purpose,
        duration_hours=form.days * 24,
        assets=form.assets,
        columns=columns or None,
        consumer=form.consumer or None,
    )
    made = here.app.market.agreements.request(here.me, request)
    return here.done("Approved. You can use it now." if made.state == "active" else "Sent. The owner has been told.")


@router.post("/agreements/{agreement}/accept")
def accept_offer(here: Here, agreement: str) -> Response:
    here.app.market.agreements.agree(here.me, agreement, "offered")
    return here.done("Accepted. You can use it now.")


@router.post("/agreements/{agreement}/end")
def end_agreement(here: Here, agreement: str) -> Response:
    state = here.app.market.agreements.get(here.me, agreement).state
    here.app.market.agreements.end(here.me, agreement, None)
    # An offer may have been all that showed them the product.
    notice = {"requested": "Withdrawn.", "offered": "Declined."}.get(state, "The agreement has ended.")
    return here.done(notice, "/market" if state == "offered" else None)
