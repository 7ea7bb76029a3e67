"""A stream's typed tables: their fields and history, generated models, and retraction."""

from typing import Annotated

from fastapi import APIRouter, Query

from fondaco.api.routes.streams import Limit
from fondaco.api.services import App, Me
from fondaco.sql.retraction import Retracted, RetractRequest
from fondaco.transformer.generated import ModelRequest
from fondaco.transformer.history import SchemaVersion
from fondaco.transformer.models import Fields

router = APIRouter(prefix="/v1/streams/{table}", tags=["typed tables"])


@router.get("/fields")
def list_fields(app: App, me: Me, table: str) -> Fields:
    """Where each path of the events is to be found."""
    return app.descriptions.fields(me, table)


@router.get("/fields/history")
def field_history(app: App, me: Me, table: str, limit: Limit = 100) -> dict[str, list[SchemaVersion]]:
    """Newest first."""
    return {"versions": app.descriptions.history(me, table, limit)}


@router.get("/models")
def generate_models(
    app: App, me: Me, table: str, request: Annotated[ModelRequest, Query()]
) -> dict[str, dict[str, str]]:
    """SQL, LookML, dbt models or a JSON Schema for this stream, by file name."""
    return {"files": app.descriptions.generate(me, table, request)}


@router.post("/retract")
async def retract_events(app: App, me: Me, table: str, body: RetractRequest) -> Retracted:
    """Preview or, with `confirm`, move events to the quarantine. Types become what they would be without them."""
    return await app.retraction.retract(me, table, body)
