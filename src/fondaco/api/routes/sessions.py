"""Ways into the portal, and out of it."""

from fastapi import APIRouter, Request

from fondaco.api.services import App, Me, base_url
from fondaco.identity.models import SignInLink

router = APIRouter(prefix="/v1", tags=["identity"])


@router.post("/sessions/links")
def create_sign_in_link(app: App, me: Me, request: Request) -> SignInLink:
    """Signs one browser in to the portal, for as long as the token of this request holds."""
    return app.sessions.new_link(me, base_url(request))


@router.delete("/sessions", status_code=204)
def end_sessions(app: App, me: Me) -> None:
    """Signs you out of the portal in every browser."""
    app.sessions.end_all(me)
