"""Health and metrics."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from fondaco import __version__
from fondaco.api.services import Me
from fondaco.core.errors import AccessDenied
from fondaco.identity.tenants import FIRST_TENANT

router = APIRouter(tags=["operations"])


@router.get("/healthz")
async def health() -> dict[str, str]:
    return {"status": "ok", "version": __version__}


@router.get("/metrics", response_class=Response)
def metrics(me: Me) -> Response:
    """Prometheus metrics, for any account of the operator's tenant."""
    if me.tenant != FIRST_TENANT:
        raise AccessDenied(f"Only accounts of tenant {FIRST_TENANT!r} may read metrics.")
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
