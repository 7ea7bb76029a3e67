"""What and whom a change would affect, for the graph's side panel."""

import shlex
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from fondaco.lineage.models import Question
from fondaco.portal.inputs import checked
from fondaco.portal.pages.lineage.state import Days
from fondaco.portal.visit import Here

router = APIRouter()
_DEPTH, _LIMIT = 20, 300


class Change(Days, frozen=True):
    column: str | None = None
    path: str | None = None


@router.get("/lineage/{table}/impact")
async def assess(here: Here, table: str, change: Annotated[Change, Query()]) -> HTMLResponse:
    part = {"column": change.column, "path": change.path}
    asked = checked(Question, **change.period, **part, depth=_DEPTH, limit=_LIMIT)
    impact = await here.app.lineage.impact(here.me, table, asked)
    options = [f"--{name}={value}" for name, value in (part | change.period).items() if value]
    command = shlex.join(["fondaco", "lineage", "impact", table, *options, "--depth=100", "--limit=10000"])
    return here.fragment("lineage/impact.html", impact=impact, command=command)
