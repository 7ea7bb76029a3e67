"""The audit log."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from fondaco.portal.inputs import Search
from fondaco.portal.pages.admin.paging import PAGE_SIZE
from fondaco.portal.pages.admin.sentences import remarks, sentence
from fondaco.portal.visit import Here

router = APIRouter()


@router.get("/admin/audit")
def read_log(
    here: Here, actor: Search = "", subject: Search = "", before: Annotated[int | None, Query(ge=0, lt=2**63)] = None
) -> Response:
    records = here.app.audit.list(here.me, PAGE_SIZE + 1, before, actor=actor.strip(), subject=subject.strip())
    return here.page(
        "admin/audit.html",
        actor=actor,
        subject=subject,
        before=before,
        entries=[(each, sentence(each), remarks(each)) for each in records[:PAGE_SIZE]],
        onward=here.url_with(before=records[PAGE_SIZE - 1].position) if len(records) > PAGE_SIZE else None,
    )
