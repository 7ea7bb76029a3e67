"""Health and metrics."""

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST

from fondaco import __version__
from fondaco.api import problems
from fondaco.api.services import App, Me
from fondaco.core.errors import Unavailable
from fondaco.core.settings import Role

router = APIRouter(tags=["operations"])


@router.get("/healthz", response_model=dict[str, str])
async def health(app: App, role: Role | None = None) -> JSONResponse:
    """503 tells a load balancer to send requests elsewhere, or with `role` that kind of them."""
    if reason := app.nodes.unfit_for(role):
        # Not raised: it is no refusal to be logged and recorded at each probe.
        return JSONResponse(Unavailable(reason).problem(), Unavailable.status, media_type=problems.MEDIA_TYPE)
    return JSONResponse({"status": "ok", "version": __version__})


@router.get("/metrics", response_class=Response)
def metrics(app: App, me: Me) -> Response:
    """Prometheus metrics, for any account of the operator's tenant."""
    return Response(app.nodes.metrics(me), media_type=CONTENT_TYPE_LATEST)
