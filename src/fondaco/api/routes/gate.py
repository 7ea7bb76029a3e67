"""Checking a change before it is made, and new major versions of tables."""

import asyncio
from collections.abc import Sequence

from fastapi import APIRouter
from pydantic import Field

from fondaco.api.services import App, Me
from fondaco.core.errors import FondacoError
from fondaco.core.models import Model
from fondaco.manifest.errors import Refusal
from fondaco.manifest.models import ApplyRequest
from fondaco.market.gate.models import BreakingChange, Proposal, Succession, SuccessionRequest, Verdict

router = APIRouter(prefix="/v1", tags=["gate"])


class CheckRequest(Proposal, frozen=True):
    manifests: list[ApplyRequest] = Field(default=[], max_length=100, description="Each is planned by itself.")


class Successions(Model, frozen=True):
    versions: Sequence[Succession]


@router.post("/check")
async def check_change(app: App, me: Me, body: CheckRequest) -> Verdict:
    """Whom a change would break. Nothing is changed."""
    breaks = await app.market.gate.check(me, body)
    for manifest in body.manifests:
        try:
            await asyncio.to_thread(app.manifests.apply, me, manifest, commit=False)
        except FondacoError as error:
            if not isinstance(cause := error.error if isinstance(error, Refusal) else error, BreakingChange):
                raise
            breaks += cause.breaks
    return Verdict(breaks=breaks)


@router.get("/versions")
def list_successions(app: App, me: Me) -> Successions:
    return Successions(versions=app.market.gate.successions.list(me))


@router.put("/versions/{table}")
def supersede_table(app: App, me: Me, table: str, body: SuccessionRequest) -> Succession:
    """Serve a new major version beside this table until a sunset. Its grants, masks and products go to the new one."""
    return app.market.gate.successions.put(me, table, body)
