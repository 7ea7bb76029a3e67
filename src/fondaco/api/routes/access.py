"""Grants."""

from fastapi import APIRouter

from fondaco.access.models import Grant, GrantRequest
from fondaco.api.services import App, Me

router = APIRouter(prefix="/v1", tags=["access"])


@router.post("/grants")
def create_grant(app: App, me: Me, body: GrantRequest) -> Grant:
    return app.grants.create(me, body)


@router.get("/grants")
def list_grants(app: App, me: Me, table: str | None = None) -> dict[str, list[Grant]]:
    """The grants on your tables, and those that you hold."""
    return {"grants": app.grants.list(me, table)}


@router.delete("/grants/{grant_id}", status_code=204)
def revoke_grant(app: App, me: Me, grant_id: str) -> None:
    app.grants.revoke(me, grant_id)
