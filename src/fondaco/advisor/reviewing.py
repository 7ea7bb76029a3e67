"""One look: withdraws what no longer holds, offers what is new, and applies what an owner has allowed to."""

import math
from contextlib import suppress
from functools import partial

from sqlalchemy import select

from fondaco.advisor import ledger, rebuilds
from fondaco.advisor.kinds import KINDS
from fondaco.advisor.looking import AdviceRow, Lead, Look, Tools, identity_of
from fondaco.advisor.models import AdviceOutdated, Proposal
from fondaco.advisor.schema import advice, automation
from fondaco.advisor.trials import PASSING, Postponed, Trials
from fondaco.core.errors import FondacoError
from fondaco.core.jobs import report_failure
from fondaco.core.store import Transaction
from fondaco.identity.models import Caller


async def review(look: Look, trials: Trials, start_by: float = math.inf) -> list[str]:
    """Returns the subjects whose trials were postponed."""
    await rebuilds.follow(look)
    tools, postponed = look.tools, []
    is_open = [ledger.IS_OPEN, *([ledger.seen_by(look.caller)] if look.caller else [])]
    offered = await tools.read(lambda db: ledger.where(db, *is_open))
    leads = {lead.identity: lead for kind in KINDS.values() for lead in await kind.leads(look)}
    for row in offered:
        await _confirm(tools, row, leads.get(identity_of(row)))
    for lead in leads.values():
        try:
            if await tools.read(partial(ledger.has_room_for, lead=lead)):
                proposal = await (trials.run(lead, start_by) if lead.attempt else _proposed(lead))
                if proposal:
                    await tools.write(partial(ledger.offer, lead=lead, proposal=proposal))
        except Postponed:
            postponed.append(lead.subject)
        except PASSING:
            raise
        except Exception:
            # One table must not cost everyone else their advice.
            report_failure("advisor", subject=lead.subject)
    for row in await tools.read(lambda db: ledger.where(db, *is_open, advice.c.is_proven)):
        await _automate(tools, row)
    return postponed


async def accept(tools: Tools, caller: Caller, row: AdviceRow, *, is_automatic: bool = False) -> None:
    """Only if its grounds still hold at this moment."""

    def decided(tx: Transaction, caller: Caller) -> None:
        ledger.decide(tx, caller, row, "accepted", automatic=is_automatic)
        if is_automatic:
            ledger.tell(tx, row, "advice.applied", f"Applied, as you allowed: {row.summary}")

    leads = await KINDS[row.kind].leads(Look(tools, caller, row.subject))
    if not await _confirm(tools, row, next((each for each in leads if each.identity == identity_of(row)), None)):
        raise AdviceOutdated
    await KINDS[row.kind].apply(tools, caller, row, decided)


async def _confirm(tools: Tools, row: AdviceRow, lead: Lead | None) -> bool:
    """Withdraws it unless the same change is still called for. Evidence that takes no trial is brought up to date."""
    values: dict[str, object] | None = None
    if lead and lead.supports(row.change):
        values = {"table_id": lead.table and lead.table.id}
        if not lead.attempt:
            proposal = await _proposed(lead)
            values = values | proposal.model_dump() if proposal and proposal.change == row.change else None
    if values is not None:
        await tools.write(lambda tx: ledger.revise(tx, row, **values))
    elif row.state == "open":
        await tools.write(partial(ledger.close, row=row))
    return values is not None


async def _proposed(lead: Lead) -> Proposal | None:
    try:
        return await lead.propose()
    except PASSING:
        raise
    except FondacoError:
        # Its table or its owner has gone meanwhile.
        return None


async def _automate(tools: Tools, row: AdviceRow) -> None:
    """If the one who allowed it no longer has the right, the advice stays open."""
    allowed_by = select(automation.c.enabled_by_id).filter_by(owner_id=row.owner_id)
    if principal_id := await tools.read(lambda db: db.scalar(allowed_by)):
        with suppress(FondacoError):
            if row.owner_id in (caller := await tools.acting_as(principal_id)).acts_as:
                await accept(tools, caller, row, is_automatic=True)
