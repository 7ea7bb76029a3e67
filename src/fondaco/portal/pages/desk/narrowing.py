"""Answers a request with an offer of less."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Form, Response

from fondaco.core.errors import InvalidRequest
from fondaco.market.agreements.models import Agreement, Offer
from fondaco.market.models import Asset
from fondaco.portal.inputs import checked
from fondaco.portal.pages.desk.parameters import Text
from fondaco.portal.visit import Here, Visit
from fondaco.tables.paths import WrittenPath, format_path, parse_path

router = APIRouter(prefix="/desk/agreements/{agreement_id}/offer")


@router.get("")
def show_terms(here: Here, agreement_id: str) -> Response:
    request = here.app.market.agreements.get(here.me, agreement_id)
    return here.fragment("desk/narrowing.html", request=request, asked=_asked(here, request))


@router.post("")
def offer_less(
    here: Here,
    agreement_id: str,
    days: Annotated[float, Form(gt=0, le=3650)],
    without: Annotated[Sequence[str], Form()] = (),
    row_filter: Text = "",
) -> Response:
    """`without` holds assets, and columns as ASSET:COLUMN."""
    request, left_out = here.app.market.agreements.get(here.me, agreement_id), set(without)
    asked = {asset: columns for asset, columns in _asked(here, request).items() if asset not in left_out}
    kept = {
        asset: [path for name, path in columns.items() if f"{asset}:{name}" not in left_out]
        for asset, columns in asked.items()
    }
    if not kept or any(asked[asset] and not kept[asset] for asset in kept):
        raise InvalidRequest("That leaves nothing to read. Leave out less, or decline the request.")
    offer = checked(
        Offer,
        **request.model_dump(include={"product", "purpose", "price"}),
        to=request.consumer,
        replaces=request.id,
        duration_hours=days * 24,
        assets=[*kept],
        columns={
            asset: paths for asset, paths in kept.items() if asset in request.columns or len(paths) < len(asked[asset])
        },
        row_filter=row_filter.strip() or None,
    )
    here.app.market.agreements.offer(here.me, offer)
    return here.done(f"Offered. {request.consumer} has a week to accept.")


def _asked(here: Visit, request: Agreement) -> dict[str, dict[str, WrittenPath]]:
    """For each asset, its columns by the names that are shown."""
    assets = here.app.market.listings.get(here.me, request.product).assets
    return {
        asset.name: {format_path(parse_path(path)): path for path in request.columns.get(asset.name) or _listed(asset)}
        for asset in assets
        if asset.name in request.assets
    }


def _listed(asset: Asset) -> list[WrittenPath]:
    """A column of a stream's table `orders__items` is written `items.sku`."""
    children = (each.table.removeprefix(asset.table or "").removeprefix("__") for each in asset.columns)
    return [f"{child}.{each.name}" if child else each.name for child, each in zip(children, asset.columns, strict=True)]
