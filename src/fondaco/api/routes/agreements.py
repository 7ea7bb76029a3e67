"""Asking for products, and what has been agreed and used."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query

from fondaco.api.services import App, Me
from fondaco.market.agreements.models import AccessRequest, Agreement, Offer, Reason, Side, State, Statement

router = APIRouter(prefix="/v1", tags=["agreements"])


@router.post("/agreements")
def request_agreement(app: App, me: Me, body: AccessRequest) -> Agreement:
    """If the product's rule approves it, the answer is `active`."""
    return app.market.agreements.request(me, body)


@router.post("/offers")
def offer_agreement(app: App, me: Me, body: Offer) -> Agreement:
    return app.market.agreements.offer(me, body)


@router.get("/agreements")
def list_agreements(
    app: App,
    me: Me,
    side: Side | None = None,
    product: str | None = None,
    state: State | None = None,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
) -> dict[str, Sequence[Agreement]]:
    """Newest first."""
    return {"agreements": app.market.agreements.list(me, side, product, state, limit)}


@router.get("/agreements/{agreement_id}")
def get_agreement(app: App, me: Me, agreement_id: str) -> Agreement:
    return app.market.agreements.get(me, agreement_id)


@router.post("/agreements/{agreement_id}/approve")
def approve_agreement(app: App, me: Me, agreement_id: str) -> Agreement:
    """The owner's answer to a request. The consumer's next query works."""
    return app.market.agreements.agree(me, agreement_id, "requested")


@router.post("/agreements/{agreement_id}/accept")
def accept_agreement(app: App, me: Me, agreement_id: str) -> Agreement:
    """The consumer's answer to an offer."""
    return app.market.agreements.agree(me, agreement_id, "offered")


@router.post("/agreements/{agreement_id}/end")
def end_agreement(app: App, me: Me, agreement_id: str, body: Reason | None = None) -> Agreement:
    """Either side declines what is proposed, or revokes what is agreed."""
    app.market.agreements.end(me, agreement_id, body.reason if body else None)
    return app.market.agreements.get(me, agreement_id)


@router.get("/statements/{side}")
async def get_statement(
    app: App, me: Me, side: Side, month: Annotated[str | None, Query(pattern="^2[0-9]{3}-(0[1-9]|1[0-2])$")] = None
) -> Statement:
    """What you have provided or consumed in a month, by default this one."""
    return await app.market.statements.of(me, side, month)
