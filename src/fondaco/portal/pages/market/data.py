"""An asset's values: previews, profiles and charts. Each takes a worker, and is a use under an agreement."""

import asyncio
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Response

from fondaco.market.assets.leave import Wanted
from fondaco.market.discovery.models import ColumnProfile, Glance, Look
from fondaco.portal import formats
from fondaco.portal.drawing import drawing_of
from fondaco.portal.pages.market.viewing import View
from fondaco.portal.visit import Here, require_script

router = APIRouter(prefix="/products/{product}")
_ROWS, _PARAMETER = 50, "p."


FromScript = Annotated[None, Depends(require_script)]


@router.get("/preview")
def show_preview(view: View) -> Response:
    return view.page("data", job="preview")


@router.get("/profile")
def show_profile(view: View) -> Response:
    return view.page("data", job="profile")


@router.get("/assets/{asset}/preview")
async def fill_preview(here: Here, _: FromScript, product: str, asset: str) -> Response:
    previews = here.app.market.discovery.previews
    found = await previews.preview(here.me, await previews.dataset(here.me, product, asset), Glance(limit=_ROWS))
    return await asyncio.to_thread(here.fragment, "market/preview.html", found=found)


@router.get("/assets/{asset}/profile")
async def fill_profile(here: Here, _: FromScript, product: str, asset: str) -> Response:
    previews = here.app.market.discovery.previews
    found = await previews.profile(here.me, await previews.dataset(here.me, product, asset), Look())
    return await asyncio.to_thread(here.fragment, "market/profile.html", found=found, bin_names=_bin_names)


@router.get("/assets/{asset}/chart")
async def fill_chart(here: Here, _: FromScript, product: str, asset: str) -> Response:
    given = here.request.query_params.items()
    parameters = {
        name.removeprefix(_PARAMETER): value for name, value in given if name.startswith(_PARAMETER) and value
    }
    answer = await here.app.market.uses.chart(Wanted(here.me, product, asset), parameters)
    return await asyncio.to_thread(lambda: here.fragment("market/chart.html", drawing=drawing_of(answer)))


def _bin_names(column: ColumnProfile) -> list[str]:
    lows = [each.low for each in column.histogram]
    if not column.type.startswith(("DATE", "TIMESTAMP")):
        return [formats.short(each) for each in lows]
    shape = "%H:%M" if lows[-1] - lows[0] < 86_400 and column.type != "DATE" else "%Y-%m-%d"
    try:
        return [datetime.fromtimestamp(each, UTC).strftime(shape) for each in lows]
    except (OverflowError, ValueError, OSError):
        return [""] * len(lows)
