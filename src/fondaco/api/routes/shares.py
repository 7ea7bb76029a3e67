"""Shares, and the read-only tenants that receive them."""

from collections.abc import Sequence

from fastapi import APIRouter, Request

from fondaco.api.services import App, Me, base_url
from fondaco.sharing.models import (
    Credentials,
    ProfileRequest,
    ReceivedTable,
    Recipient,
    RecipientRequest,
    Rotation,
    Share,
    ShareChange,
    ShareRequest,
)

router = APIRouter(prefix="/v1", tags=["shares"])


@router.put("/shares/{name}")
def put_share(app: App, me: Me, name: str, body: ShareRequest) -> Share:
    """Create a share, or replace its tables or its recipients."""
    return app.sharing.shares.put(me, name, body)


@router.patch("/shares/{name}")
def change_share(app: App, me: Me, name: str, body: ShareChange) -> Share:
    return app.sharing.shares.change(me, name, body)


@router.get("/shares")
def list_shares(app: App, me: Me) -> dict[str, Sequence[Share]]:
    """Those that you own."""
    return {"shares": app.sharing.shares.list(me)}


@router.get("/shares/{name}")
def get_share(app: App, me: Me, name: str) -> Share:
    return app.sharing.shares.get(me, name)


@router.delete("/shares/{name}", status_code=204)
def delete_share(app: App, me: Me, name: str) -> None:
    """Revokes its grants, and so ends its links."""
    app.sharing.shares.delete(me, name)


@router.get("/received-tables")
def list_received_shares(app: App, me: Me) -> dict[str, Sequence[ReceivedTable]]:
    """Others' tables that you may read, with their addresses for Delta Sharing."""
    return {"tables": app.sharing.catalogue.received(me)}


@router.post("/sharing-profiles")
def create_sharing_profile(app: App, me: Me, request: Request, body: ProfileRequest) -> Credentials:
    """A new token of yours, as a Delta Sharing profile. It has all of its holder's rights."""
    token = app.tokens.create(me, body.principal, "Delta Sharing profile", body.days)
    return app.sharing.credentials(token, base_url(request))


@router.post("/recipients")
def create_recipient(app: App, me: Me, request: Request, body: RecipientRequest) -> Credentials:
    """Create a read-only tenant, and get its first token."""
    return app.sharing.credentials(app.sharing.recipients.create(me, body), base_url(request))


@router.get("/recipients")
def list_recipients(app: App, me: Me) -> dict[str, Sequence[Recipient]]:
    """Yours; for an administrator, the tenant's."""
    return {"recipients": app.sharing.recipients.list(me)}


@router.post("/recipients/{name}/tokens")
def rotate_recipient_token(app: App, me: Me, request: Request, name: str, body: Rotation) -> Credentials:
    """A new token for one of its people, in the place of their others."""
    return app.sharing.credentials(app.sharing.recipients.rotate(me, name, body), base_url(request))


@router.delete("/recipients/{name}/tokens/{person}", status_code=204)
def revoke_recipient_tokens(app: App, me: Me, name: str, person: str) -> None:
    app.sharing.recipients.revoke(me, name, person)


@router.delete("/recipients/{name}", status_code=204)
def end_recipient(app: App, me: Me, name: str) -> None:
    """For good: its tokens, grants and links end, and its name is not given out again."""
    app.sharing.recipients.end(me, name)
