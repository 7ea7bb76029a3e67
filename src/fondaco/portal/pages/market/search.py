"""The shop front, search, and one's own products."""

from itertools import groupby
from typing import Annotated, NamedTuple, get_args

from fastapi import APIRouter, Query, Response

from fondaco.market.discovery.models import FACETS, Question, Results
from fondaco.market.models import Grade
from fondaco.portal.inputs import checked
from fondaco.portal.visit import Here

router = APIRouter()
_PAGE, _MAX_OFFSET, _OWN_PAGE = 24, 10_000, 50


class Option(NamedTuple):
    value: str
    results: int
    is_chosen: bool


@router.get("/market")
def search_market(here: Here) -> Response:
    given = here.request.query_params
    chosen = {name: given.getlist(name) for name in FACETS if name in given}
    asked = checked(
        Question, **chosen, **{name: given[name] for name in ("q", "sort", "offset") if name in given}, limit=_PAGE
    )
    found = here.app.market.discovery.search.find(here.me, asked)
    is_front = not (asked.q.strip() or chosen or asked.offset)
    # Products together and tables together, and first those of the best match.
    leads = bool(found.results) and found.results[0].kind == "product"
    ordered = sorted(found.results, key=lambda hit: (hit.kind == "product") != leads)
    back, onward = max(asked.offset - _PAGE, 0), asked.offset + _PAGE
    return here.page(
        "market/search.html",
        asked=asked,
        found=found,
        groups=[(key, list(hits)) for key, hits in groupby(ordered, lambda hit: hit.kind == "product")],
        facets={name: _options(found, name, chosen.get(name, [])) for name in FACETS},
        chosen=chosen,
        is_front=is_front,
        recommends=is_front and here.app.market.agreements.list(here.me, "consumer", None, "active", 1),
        back=asked.offset and here.url_with(offset=back or None),
        onward=onward < min(found.total, _MAX_OFFSET) and here.url_with(offset=onward),
    )


@router.get("/market/recommended")
def list_recommended(here: Here, product: str | None = None) -> Response:
    found = here.app.market.discovery.recommender.recommend(here.me, product, 4 if product else 3)
    return here.fragment("market/recommended.html", found=found, product=product)


@router.get("/market/yours")
def list_own_products(here: Here, after: Annotated[str, Query(pattern=r"^[\w.]{0,200}$")] = "") -> Response:
    found = here.app.market.listings.list(here.me, True, None, after, _OWN_PAGE + 1)
    onward = len(found) > _OWN_PAGE and here.url_with(after=found[_OWN_PAGE - 1].name)
    return here.page("market/yours.html", found=found[:_OWN_PAGE], after=after, onward=onward)


def _options(found: Results, facet: str, chosen: list[str]) -> list[Option]:
    """What is chosen stays, even with no result, so that it can be taken off."""
    counts = found.facets.get(facet, {})
    if facet == "grade":
        counts = {grade: counts[grade] for grade in get_args(Grade) if grade in counts}
    counts = counts | {value: 0 for value in chosen if value not in counts}
    return [Option(value, count, value in chosen) for value, count in counts.items()]
