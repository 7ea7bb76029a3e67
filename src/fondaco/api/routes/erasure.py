"""Erasing people and exporting their data. Identifiers travel in bodies, which no log keeps."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query

from fondaco.api.services import App, Me
from fondaco.privacy.erasure.models import Erasure, ErasureRequest, Export, LiftRequest, Report, SearchRequest

router = APIRouter(prefix="/v1/erasures", tags=["erasure"])


@router.post("/preview")
def preview_erasure(app: App, me: Me, request: ErasureRequest) -> Report:
    """What an erasure would touch."""
    return app.erasures.preview(me, request)


@router.post("/export")
async def export_people(app: App, me: Me, request: SearchRequest) -> Export:
    """The people's own rows in your tables, as you may read them."""
    return await app.erasures.export(me, request)


@router.post("", status_code=202)
def start_erasure(app: App, me: Me, request: ErasureRequest) -> Erasure:
    """It goes on in the background, and cannot be undone."""
    return app.erasures.start(me, request)


@router.get("")
def list_erasures(app: App, me: Me, limit: Annotated[int, Query(ge=1, le=1000)] = 100) -> dict[str, Sequence[Erasure]]:
    """Yours and those that cover your streams, newest first."""
    return {"erasures": app.erasures.list(me, limit)}


@router.get("/{erasure_id}")
def get_erasure(app: App, me: Me, erasure_id: str) -> Erasure:
    """Its receipt."""
    return app.erasures.get(me, erasure_id)


@router.post("/{erasure_id}/lift")
def lift_erasure(app: App, me: Me, erasure_id: str, request: LiftRequest) -> Erasure:
    """Let people's events in again."""
    return app.erasures.lift(me, erasure_id, request)
