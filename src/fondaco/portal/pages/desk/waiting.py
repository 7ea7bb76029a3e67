"""All that waits for one person's decision."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from fastapi import APIRouter, Response

from fondaco.advisor.looking import in_words
from fondaco.core.portions import Portion
from fondaco.core.window import Window
from fondaco.portal.pages.desk.parameters import PageNumber, window_of
from fondaco.portal.visit import Here

router = APIRouter()
Kind = Literal["breaches", "requests", "findings", "advice", "offers", "tables", "tasks"]
_FIRST_FEW, _COUNT_ONLY = Window(limit=4), Window(limit=0)


@router.get("/desk")
def show_desk(here: Here, kind: Kind | None = None, page: PageNumber = 1) -> Response:
    """The first few of each kind, or a page of one."""
    app, me, window = here.app, here.me, window_of(page) if kind else _FIRST_FEW
    sources: dict[Kind, Callable[[Window], Portion[Any]]] = {
        "breaches": partial(app.market.contracts.breached, me),
        "requests": partial(app.market.agreements.portion, me, "provider", "requested"),
        "findings": partial(app.findings.undecided, me),
        "advice": partial(app.advisor.undecided, me),
        "offers": partial(app.market.agreements.portion, me, "consumer", "offered"),
        "tables": lambda part: Portion(app.ownership.offered(me, part), app.ownership.count_offered(me)),
        "tasks": partial(app.tasks.handovers.offered_to, me),
    }
    waiting = {name: read(window if kind in (None, name) else _COUNT_ONLY) for name, read in sources.items()}
    return here.page("desk/waiting.html", waiting=waiting, kind=kind, window=window, in_words=in_words)
