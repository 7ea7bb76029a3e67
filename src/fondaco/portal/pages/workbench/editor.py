"""The page itself, and the words that its editor knows."""

import tomllib
from functools import cache
from importlib.resources import files

from fastapi import APIRouter, Response

from fondaco.portal.visit import HereOrGuest
from fondaco.transformer.naming import KEYWORDS

router = APIRouter()
# Those that are not reserved, and so can also be names.
_OTHER_KEYWORDS = """
    alter begin between bigint boolean cluster comment commit decimal delete double drop exclude exists explain filter
    following grant if insert integer interval matched merge nulls over partition preceding recursive rename replace
    restore revoke rollback set temporary truncate unbounded update values varchar view
"""
_FUNCTION_KINDS = ("aggregates", "windows", "scalars", "macros", "ours", "replaced", "table_functions")


@router.get("")
def workbench(here: HereOrGuest, q: str = "") -> Response:
    return here.page(
        "workbench/page.html",
        given=q,
        warehouses=here.app.warehouses.list(here.me),
        draft_key=here.session.vault.derived("draft").hex(),
        keywords=" ".join(sorted({*KEYWORDS, *_OTHER_KEYWORDS.split()})),
        functions=_functions(),
    )


@cache
def _functions() -> str:
    """Those that the guard allows, and those that are syntax to it."""
    allowed = tomllib.loads(files("fondaco.engine").joinpath("worker/allowed.toml").read_text("utf-8"))
    names = (name for kind in _FUNCTION_KINDS for name in allowed[kind].split() if name.isidentifier())
    return " ".join(dict.fromkeys(["coalesce", "extract", *names]))
