"""Agreements given and held, and their statements."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from fondaco.core.portions import portion_of
from fondaco.market.agreements.models import Reason, Side, State
from fondaco.market.agreements.statements import months_after
from fondaco.portal.inputs import checked
from fondaco.portal.pages.desk.parameters import PageNumber, Text, filled, window_of
from fondaco.portal.visit import Here

router = APIRouter(prefix="/desk")
Month = Annotated[str | None, Query(pattern="^2[0-9]{3}-(0[1-9]|1[0-2])$")]


@router.get("/agreements")
def list_agreements(
    here: Here, side: Side = "provider", state: State | Literal[""] = "", page: PageNumber = 1
) -> Response:
    window = window_of(page)
    found = here.app.market.agreements.portion(here.me, side, state or None, window)
    return here.page("desk/agreements.html", found=found, side=side, state=state, window=window)


@router.get("/statements")
def show_statements(here: Here, month: Month = None) -> Response:
    start = datetime.strptime(month, "%Y-%m").replace(tzinfo=UTC) if month else here.me.at
    earlier, later = (f"{months_after(start, step):%Y-%m}" for step in (-1, 1))
    return here.page("desk/statements.html", start=start, earlier=earlier, later=later)


@router.get("/statements/{side}")
async def show_statement(here: Here, side: Side, month: Month = None, page: PageNumber = 1) -> Response:
    statement, window = await here.app.market.statements.of(here.me, side, month), window_of(page)
    return here.fragment(
        "desk/statement.html", statement=statement, found=portion_of(statement.lines, window), window=window
    )


@router.post("/agreements/{agreement_id}/approve")
def approve_request(here: Here, agreement_id: str) -> Response:
    agreed = here.app.market.agreements.agree(here.me, agreement_id, "requested")
    return here.done(f"Approved. {agreed.consumer} can use {agreed.product} now.")


@router.post("/agreements/{agreement_id}/accept")
def accept_offer(here: Here, agreement_id: str) -> Response:
    agreed = here.app.market.agreements.agree(here.me, agreement_id, "offered")
    return here.done(f"Accepted. {agreed.consumer} can use {agreed.product} now.")


@router.post("/agreements/{agreement_id}/end")
def end_agreement(here: Here, agreement_id: str, reason: Text = "") -> Response:
    here.app.market.agreements.end(here.me, agreement_id, checked(Reason, **filled(reason=reason)).reason)
    return here.done(f"It is {here.app.market.agreements.get(here.me, agreement_id).state}. The other side is told.")
