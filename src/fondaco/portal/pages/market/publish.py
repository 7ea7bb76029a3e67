"""The form that makes a product of tables."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, Response
from pydantic import Field

from fondaco.core.errors import Conflict, InvalidRequest
from fondaco.market.models import ProductRequest
from fondaco.portal.inputs import Search, checked
from fondaco.portal.pages.market.listing_form import ListingForm
from fondaco.portal.templating import url
from fondaco.portal.visit import Here, Visit

router = APIRouter(prefix="/market/publish")
_COMPLETIONS, _MAX_TABLES = 12, 100
# A form carries at most 1,000 fields, so the columns of a table that is wider than this are all offered.
_CHOOSABLE = 200


class NewProduct(ListingForm):
    name: str = ""
    state: Literal["draft", "published"] = "published"
    table: list[str] = Field(default=[], max_length=_MAX_TABLES)
    # Each is `table:column`.
    withheld: list[str] = Field(default=[])


@router.get("")
def start_publishing(here: Here, table: Annotated[tuple[str, ...], Query(max_length=_MAX_TABLES)] = ()) -> Response:
    publishing = here.app.market.publishing
    chosen = list({each.table.name: each for each in (publishing.candidate(here.me, n) for n in table if n)}.values())
    return here.page(
        "market/publish.html",
        chosen=chosen,
        choosable=_CHOOSABLE,
        suggested=publishing.tables(here.me, "", _COMPLETIONS),
        form=ListingForm(description=chosen[0].table.description if chosen else ""),
    )


@router.get("/tables")
def complete_table(here: Here, q: Search = "") -> list[str]:
    return list(here.app.market.publishing.tables(here.me, q.strip(), _COMPLETIONS))


@router.get("/candidate")
def show_candidate(here: Here, table: str) -> Response:
    candidate = here.app.market.publishing.candidate(here.me, table)
    return here.fragment("market/candidate.html", candidate=candidate, choosable=_CHOOSABLE)


@router.post("/forecast")
def forecast_grade(here: Here, form: Annotated[NewProduct, Form()]) -> Response:
    try:
        report, lack = here.app.market.publishing.forecast(here.me, *_product_of(here, form)), ""
    except (InvalidRequest, Conflict) as error:
        report, lack = None, str(error)
    return here.fragment("market/forecast.html", report=report, lack=lack)


@router.post("")
def publish_product(here: Here, form: Annotated[NewProduct, Form()]) -> Response:
    address = here.app.market.publishing.create(here.me, *_product_of(here, form))
    return here.done("Published." if form.state == "published" else "Saved as a draft.", url("products", address))


def _product_of(here: Visit, form: NewProduct) -> tuple[str, ProductRequest]:
    assets: dict[str, dict[str, Any]] = {}
    for name in dict.fromkeys(form.table):
        table, columns, _ = here.app.market.publishing.candidate(here.me, name)
        _, schema, bare = table.name.split(".")
        spec: dict[str, Any] = {"kind": "stream" if table.kind == "stream" else "dataset", "table": table.name}
        if withheld := {each.partition(":")[2] for each in form.withheld if each.startswith(f"{table.name}:")}:
            spec["columns"] = [[each.name] for each in columns if each.name not in withheld]
            if not spec["columns"]:
                raise InvalidRequest(f"Offer at least one column of {table.name}.")
        if (asset := f"{schema}_{bare}"[:63] if bare in assets else bare) in assets:
            raise InvalidRequest(f"{table.name} would have the name of another asset. Publish it by itself.")
        assets[asset] = spec
    if not assets:
        raise InvalidRequest("Add a table first.")
    request = checked(ProductRequest, **form.values(), state=form.state, assets=assets)
    return form.name.strip() or next(iter(assets)), request
