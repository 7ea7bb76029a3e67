"""Reading and writing reviews."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Response

from fondaco.market.discovery.models import ReviewRequest
from fondaco.portal.inputs import checked
from fondaco.portal.pages.market.viewing import View
from fondaco.portal.visit import Here

router = APIRouter(prefix="/products/{product}/reviews")
_PAGE = 20


@router.get("")
def list_reviews(here: Here, view: View, offset: Annotated[int, Query(ge=0, lt=2**31)] = 0) -> Response:
    found = here.app.market.discovery.ratings.of(here.me, view.product.name, offset, _PAGE)
    back = offset and here.url_with(offset=max(offset - _PAGE, 0) or None)
    onward = offset + _PAGE < found.ratings and here.url_with(offset=offset + _PAGE)
    return view.page("reviews", found=found, back=back, onward=onward)


@router.post("")
async def write_review(
    here: Here, product: str, stars: Annotated[int, Form()], text: Annotated[str, Form()] = ""
) -> Response:
    await here.app.market.discovery.ratings.put(here.me, product, checked(ReviewRequest, stars=stars, text=text))
    return here.done("Your review is saved.")


@router.post("/withdraw")
def withdraw_review(here: Here, product: str) -> Response:
    here.app.market.discovery.ratings.withdraw(here.me, product)
    return here.done("Your review is withdrawn.")
