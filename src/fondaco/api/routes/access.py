"""Grants, masks, ownership, and who can see what."""

from collections.abc import Sequence

from fastapi import APIRouter

from fondaco.access.models import Grant, GrantRequest, Handover, Mask, MaskChange, Reader
from fondaco.api.services import App, Me
from fondaco.core.models import Input

router = APIRouter(prefix="/v1", tags=["access"])


class Heir(Input, frozen=True):
    to: str


@router.post("/grants")
async def create_grant(app: App, me: Me, body: GrantRequest) -> Grant:
    return await app.granting.create(me, body)


@router.get("/grants")
def list_grants(app: App, me: Me, table: str | None = None) -> dict[str, list[Grant]]:
    """The grants that you manage, and those that you hold."""
    return {"grants": app.grants.list(me, table)}


@router.delete("/grants/{grant_id}", status_code=204)
def revoke_grant(app: App, me: Me, grant_id: str) -> None:
    app.grants.revoke(me, grant_id)


@router.get("/tables/{table}/masks")
def list_masks(app: App, me: Me, table: str) -> dict[str, Sequence[Mask]]:
    return {"masks": app.masking.list(me, table)}


@router.patch("/tables/{table}/masks")
def change_masks(app: App, me: Me, table: str, body: MaskChange) -> dict[str, Sequence[Mask]]:
    """Set or lift some, and leave the rest. A stream's `masks` replaces them all."""
    return {"masks": app.masking.change(me, table, body)}


@router.get("/tables/{table}/readers")
def list_readers(app: App, me: Me, table: str, column: str | None = None) -> dict[str, list[Reader]]:
    """Who can see the table or one of its columns, how much of it, and why."""
    return {"readers": app.readers.of(me, table, column)}


@router.post("/tables/{table}/hand-over")
def hand_over_table(app: App, me: Me, table: str, body: Heir) -> Handover:
    """At once to a group that you are in; to anyone else, as an offer."""
    return app.ownership.hand_over(me, table, body.to)


@router.post("/tables/{table}/accept")
def accept_table(app: App, me: Me, table: str) -> Handover:
    return app.ownership.accept(me, table)


@router.post("/tables/{table}/decline", status_code=204)
def decline_table(app: App, me: Me, table: str) -> None:
    app.ownership.decline(me, table)


@router.get("/handovers")
def list_offers(app: App, me: Me) -> dict[str, list[Handover]]:
    return {"offers": app.ownership.offers(me)}


@router.get("/ownerless-tables")
def list_ownerless_tables(app: App, me: Me) -> dict[str, list[Handover]]:
    """Administrators only."""
    return {"tables": app.ownership.ownerless(me)}


@router.post("/tables/{table}/recover")
def recover_table(app: App, me: Me, table: str, body: Heir) -> Handover:
    """An administrator gives an ownerless table to another person. The tenant is told, and nothing is unmasked."""
    return app.ownership.recover(me, table, body.to)
