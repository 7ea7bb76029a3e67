"""Who reads an owner's tables, when, and which columns."""

import asyncio

from fastapi import APIRouter, Response

from fondaco.core.portions import portion_of
from fondaco.portal.pages.desk.parameters import PAGE_SIZE, Days, PageNumber, Words, window_of
from fondaco.portal.visit import Here

router = APIRouter(prefix="/desk/usage")
_RANKED = 12


@router.get("")
def show_usage(here: Here, table: Words = "", days: Days = 30) -> Response:
    return here.page("desk/usage.html", table=table.strip(), days=days)


@router.get("/reads")
async def show_reads(here: Here, table: Words = "", days: Days = 30, page: PageNumber = 1) -> Response:
    found = await here.app.usage.questions.readership(here.me, table or None, days, _RANKED)
    pattern = "%H:%M" if found.span_hours == 1 else "%-d %b"
    labels = [start.strftime(pattern) for start in found.spans]
    series = {
        "Your tenant": [each.reads - each.outside_reads for each in found.spans.values()],
        "Other tenants": [each.outside_reads for each in found.spans.values()],
    }
    context = {"found": found, "labels": labels, "series": series, "table": table, "days": days, "page": page}
    return await asyncio.to_thread(here.fragment, "desk/reads.html", **context)


@router.get("/readers")
async def show_readers(here: Here, table: Words, days: Days = 30, page: PageNumber = 1) -> Response:
    window, readers = window_of(page), await here.app.usage.questions.readers(here.me, table, days)
    return here.fragment("desk/readers.html", found=portion_of(readers, window), window=window, table=table, days=days)


@router.get("/columns")
async def show_columns(here: Here, table: Words, days: Days = 30) -> Response:
    columns = await here.app.usage.questions.columns(here.me, table, days)
    named = [(".".join(each.path) or each.column, each) for each in sorted(columns, key=lambda each: -each.queries)]
    used = [(name, each) for name, each in named if each.queries]
    unused = [name for name, each in named if not each.queries]
    return here.fragment("desk/columns.html", used=used, unused=unused, shown=PAGE_SIZE)
