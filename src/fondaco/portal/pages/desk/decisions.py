"""The clicks that settle what waits, other than agreements."""

from typing import Annotated

from fastapi import APIRouter, Form, Response
from pydantic import Json

from fondaco.portal.formats import counted
from fondaco.portal.inputs import checked, listed
from fondaco.portal.pages.desk.parameters import Text
from fondaco.portal.templating import url
from fondaco.portal.visit import Here
from fondaco.privacy.models import Confirmation, Review

router = APIRouter(prefix="/desk")
# Always named, so that a finding newer than the page is not decided unseen. As JSON, since a path may be a list.
Paths = Annotated[Json[list[object]], Form()]


@router.post("/findings/{table}/confirm")
def confirm_findings(here: Here, table: str, paths: Paths, method: Text = "", unmasked_for: Text = "") -> Response:
    wanted = checked(Confirmation, paths=paths, method=method or None, unmasked_for=listed(unmasked_for) or None)
    found = here.app.findings.confirm(here.me, table, wanted)
    return here.done(f"Confirmed and masked: {counted(len(found), 'field')} of {table}.")


@router.post("/findings/{table}/reject")
def reject_findings(here: Here, table: str, paths: Paths) -> Response:
    found = here.app.findings.reject(here.me, table, checked(Review, paths=paths))
    return here.done(f"Not personal: {counted(len(found), 'field')} of {table}.")


@router.post("/advice/check")
async def check_advice(here: Here) -> Response:
    found = await here.app.advisor.check(here.me)
    later = f" Trials of {counted(len(found.postponed), 'table')} must wait." if found.postponed else ""
    pieces = counted(len(found.advice), "piece")
    return here.done((f"{pieces} of advice open." if found.advice else "No change would pay just now.") + later)


@router.post("/advice/{advice_id}/accept")
async def accept_advice(here: Here, advice_id: str) -> Response:
    return here.done(f"Applied to {(await here.app.advisor.accept(here.me, advice_id)).subject}.")


@router.post("/advice/{advice_id}/reject")
def reject_advice(here: Here, advice_id: str) -> Response:
    here.app.advisor.reject(here.me, advice_id)
    return here.done("Rejected. It will not come back.")


@router.post("/breaches/{product}/{asset}/check")
def check_contract(here: Here, product: str, asset: str) -> Response:
    here.app.market.contracts.check(here.me, product, asset)
    if breaches := here.app.market.contracts.list(here.me, product, asset)[0].breaches:
        return here.done(f"Still failing: {counted(breaches, 'check')}. Mend the data, or change the contract.")
    return here.done(f"{product} keeps its contract again.")


@router.post("/breaches/{product}/{asset}/reset")
def reset_contract(here: Here, product: str, asset: str) -> Response:
    here.app.market.contracts.put(here.me, product, asset, None)
    return check_contract(here, product, asset)


@router.post("/offered-tables/{table}/accept")
def accept_table(here: Here, table: str) -> Response:
    taken = here.app.ownership.accept(here.me, table)
    return here.done(f"{taken.owner} now owns {taken.table}.")


@router.post("/offered-tables/{table}/decline")
def decline_table(here: Here, table: str) -> Response:
    here.app.ownership.decline(here.me, table)
    return here.done("Declined. Its owner is told.")


@router.post("/offered-tasks/{name}/accept")
def accept_task(here: Here, name: str) -> Response:
    taken = here.app.tasks.handovers.accept(here.me, name)
    return here.done("It is yours, and paused. Read its SQL before you resume it.", url("desk", "tasks", taken.task))


@router.post("/offered-tasks/{name}/decline")
def decline_task(here: Here, name: str) -> Response:
    here.app.tasks.handovers.decline(here.me, name)
    return here.done("Declined. Its owner is told.")
