"""Runs the editor's SQL, for the grid or for a file, and lists what was run. A closed connection stops the query."""

import asyncio
import time
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Response
from pydantic import Field, Json

from fondaco.api.results import ResultResponse
from fondaco.core.errors import InvalidRequest
from fondaco.core.models import Input
from fondaco.core.settings import MB
from fondaco.portal.pages.workbench.grid import LONGEST_CELL, MOST_ROWS, grid_of, short_type
from fondaco.portal.visit import HereOrGuest, Visit
from fondaco.sql.models import DEFAULT_WAREHOUSE, About, Deliver, QueryRequest
from fondaco.sql.scripts import statements_in
from fondaco.sql.statements.models import Select
from fondaco.usage import history as past

router = APIRouter()
_CLIENT, _MOST_RECALLED = "portal", 50
_MOST_MB = 32


class Asked(Input, frozen=True):
    sql: str = Field(max_length=1_000_000)
    warehouse: str = Field(default=DEFAULT_WAREHOUSE, max_length=200)


class Download(Input, frozen=True, extra="ignore"):
    # As JSON, since a form would change the line ends within its strings.
    query: Json[Asked]
    format: Literal["csv", "parquet"]


@router.post("/run")
async def run(here: HereOrGuest, asked: Asked) -> Response:
    async def answer(deliver: Deliver) -> None:
        document, started = bytearray(), time.perf_counter()

        async def keep(chunk: bytes, _about: About) -> None:
            document.extend(chunk)
            if len(document) > _MOST_MB * MB:
                raise InvalidRequest(
                    f"The first rows take over {_MOST_MB} MB. Add a LIMIT, or shorten long values with left()."
                )

        # One row more tells whether there are more.
        request = QueryRequest(**dict(asked), format="json", max_rows=MOST_ROWS + 1)
        about = await here.app.scripts.run(here.me, request, keep, client=_CLIENT)
        shown = await asyncio.to_thread(_shown, here, asked, about, document, time.perf_counter() - started)
        await deliver(shown, About("SELECT"))

    response = ResultResponse(answer, "json")
    response.headers["Content-Type"] = "text/html; charset=utf-8"
    return response


@router.post("/download")
async def download(here: HereOrGuest, form: Annotated[Download, Form()]) -> Response:
    if (sql := await asyncio.to_thread(_repeatable, form.query.sql)) is None:
        raise InvalidRequest(
            "A download runs the query again, so it takes no statement that writes. Run a query alone."
        )
    request = QueryRequest(sql=sql, warehouse=form.query.warehouse, format=form.format)
    response = ResultResponse(partial(here.app.scripts.run, here.me, request, client=_CLIENT), form.format)
    response.headers["Content-Disposition"] = f'attachment; filename="result-{here.me.at:%Y%m%d-%H%M%S}.{form.format}"'
    return response


@router.get("/history")
async def history(here: HereOrGuest, q: Annotated[str, Query(max_length=200)] = "") -> Response:
    found = await past.history(here.app.usage.records, here.me, q, _MOST_RECALLED)
    return here.fragment("workbench/history.html", found=found, q=q, most=_MOST_RECALLED, days=past.DAYS)


def _repeatable(script: str) -> str | None:
    """The query whose result is the script's, if the script has nothing but queries."""
    statements = statements_in(script)
    queries = [each for each in statements if isinstance(each, Select)]
    return queries[-1].sql if len(queries) == len(statements) else None


def _shown(here: Visit, asked: Asked, about: About, document: bytearray, seconds: float) -> bytes:
    page = here.fragment(
        "workbench/result.html",
        about=about,
        grid=grid_of(document) if about.columns else None,
        seconds=seconds,
        short_type=short_type,
        longest_cell=LONGEST_CELL,
        query=asked.model_dump_json() if _repeatable(asked.sql) else None,
    )
    return bytes(page.body)
