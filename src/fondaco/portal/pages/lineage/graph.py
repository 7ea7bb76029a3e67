"""The graph around a table: in full, as a list, and small for other pages."""

import asyncio
from datetime import timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from fondaco.core.errors import AccessDenied, InvalidRequest, NotFound
from fondaco.lineage.exploring.models import Card, Edge, Scene, SceneQuestion
from fondaco.portal.pages.lineage import picture
from fondaco.portal.pages.lineage.state import State
from fondaco.portal.visit import Here, Visit

router = APIRouter()
_MAX_PRODUCTS, _PRODUCTS_A_TABLE = 1000, 3
_SMALL = SceneQuestion(depth=1, fan=4)


@router.get("/lineage/{table}")
async def show(here: Here, table: str, state: Annotated[State, Query()]) -> HTMLResponse:
    scene = await here.app.lineage.scene(here.me, table, state.question)
    return await asyncio.to_thread(_page, here, scene, state)


@router.get("/lineage/{table}/embedded")
async def embed(here: Here, table: str) -> HTMLResponse:
    try:
        scene = await here.app.lineage.scene(here.me, table, _SMALL)
    except (NotFound, AccessDenied, InvalidRequest):
        return here.fragment("lineage/embedded.html", scene=None)
    return await asyncio.to_thread(lambda: here.fragment("lineage/embedded.html", **_drawn(scene)))


def _page(here: Visit, scene: Scene, state: State) -> HTMLResponse:
    products_left_out = _add_products(here, scene) if state.until is None else 0
    card = scene.cards.get(state.on or "")
    return here.page(
        "lineage/graph.html",
        **_drawn(scene),
        state=state,
        card=card,
        column=next((each for each in card.columns if each.label == state.column), None) if card else None,
        products_left_out=products_left_out,
        recent={days: here.me.at.date() - timedelta(days) for days in (7, 30, 90)},
    )


def _drawn(scene: Scene) -> dict[str, Any]:
    return {"scene": scene, "picture": picture.picture_of(scene), "shape": picture}


def _add_products(here: Visit, scene: Scene) -> int:
    """The market knows only what offers a table today. Returns how many are left out."""
    tables = {each.name: each for each in scene.cards.values() if each.is_table and not each.dropped}
    offers = here.app.market.listings.of_tables(here.me, list(tables), _MAX_PRODUCTS)
    counts, left_out = dict.fromkeys(tables, 0), 0
    for table, product in offers:
        counts[table] += 1
        if counts[table] > _PRODUCTS_A_TABLE:
            left_out += 1
            continue
        card = scene.cards.setdefault(f"product:{product}", Card(f"product:{product}", "product", product))
        scene.edges.append(Edge(tables[table].id, card.id, "offered"))
    return left_out
