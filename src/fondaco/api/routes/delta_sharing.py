"""The Delta Sharing protocol. It has its own specification, so it is left out of ours."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import aclosing
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi.routing import APIRoute

from fondaco.api import problems
from fondaco.api.services import App, base_url
from fondaco.core.errors import NotFound
from fondaco.identity.models import Caller
from fondaco.sharing.catalogue import Offer
from fondaco.sharing.models import NotShared, TableQuery
from fondaco.sharing.protocol import MAX_PAGE, NO_HISTORY, Answer, Line, Page
from fondaco.sharing.service import PREFIX

_TABLE = "/shares/{share}/schemas/{schema}/tables/{name}"
_CAPABILITIES, _VERSION, _MARKS_END = "delta-sharing-capabilities", "delta-table-version", "includeendstreamaction"
_RANGE = re.compile(r"bytes=([0-9]{1,18})?-([0-9]{1,18})?")


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def with_own_errors(request: Request) -> Response:
            try:
                return await handle(request)
            except Exception as error:
                usual = await problems.handle(request, error)
                problem = json.loads(bytes(usual.body))
                headers = {name: value for name, value in usual.headers.items() if not name.startswith("content-")}
                body = {"errorCode": problem["code"].upper(), "message": problem["detail"]}
                return JSONResponse(body, usual.status_code, headers)

        return with_own_errors


router = APIRouter(prefix=PREFIX, tags=["shares"], route_class=_Route, include_in_schema=False)


def _reader(app: App, authorization: Annotated[str, Header()] = "") -> Caller:
    scheme, _, token = authorization.partition(" ")
    return app.tokens.identify(token.strip() if scheme.lower() == "bearer" else None)


Reader = Annotated[Caller, Depends(_reader)]


def _offer(app: App, reader: Reader, share: str, schema: str, name: str) -> Offer:
    return app.sharing.catalogue.table(reader, share, schema, name)


async def _page(
    size: Annotated[int, Query(alias="maxResults", ge=0)] = MAX_PAGE,
    token: Annotated[str | None, Query(alias="pageToken")] = None,
) -> Page:
    return Page(size, token)


async def _marks_end(request: Request) -> bool:
    pairs = (each.partition("=") for each in request.headers.get(_CAPABILITIES, "").lower().replace(" ", "").split(";"))
    asked = {key: value.split(",") for key, _, value in pairs}
    if "parquet" not in asked.get("responseformat", ["parquet"]):
        raise NotShared("This server answers in the response format `parquet`. Leave the choice of format to it.")
    return asked.get(_MARKS_END) == ["true"]


Offered = Annotated[Offer, Depends(_offer)]
Paged = Annotated[Page, Depends(_page)]
MarksEnd = Annotated[bool, Depends(_marks_end)]


@router.get("/shares")
def delta_shares(app: App, reader: Reader, page: Paged) -> Line:
    return app.sharing.protocol.shares(reader, page)


@router.get("/shares/{share}")
def delta_share(app: App, reader: Reader, share: str) -> Line:
    return app.sharing.protocol.share(reader, share)


@router.get("/shares/{share}/schemas")
def delta_schemas(app: App, reader: Reader, share: str, page: Paged) -> Line:
    return app.sharing.protocol.schemas(reader, share, page)


@router.get("/shares/{share}/all-tables")
@router.get("/shares/{share}/schemas/{schema}/tables")
def delta_tables(app: App, reader: Reader, request: Request, share: str, page: Paged) -> Line:
    return app.sharing.protocol.tables(reader, share, request.path_params.get("schema"), page)


@router.head(_TABLE)
@router.get(f"{_TABLE}/version")
async def delta_version(app: App, reader: Reader, offer: Offered, request: Request) -> Response:
    if "startingTimestamp" in request.query_params:
        raise NotShared(NO_HISTORY)
    return Response(headers={_VERSION: str((await app.sharing.protocol.metadata(reader, offer)).version)})


@router.get(f"{_TABLE}/metadata", dependencies=[Depends(_marks_end)])
async def delta_metadata(app: App, reader: Reader, offer: Offered, request: Request) -> Response:
    answer, asked = await app.sharing.protocol.metadata(reader, offer), request.query_params
    if "timestamp" in asked or asked.get("version") not in (None, str(answer.version)):
        raise NotShared(NO_HISTORY)
    return _lines(answer)


@router.post(f"{_TABLE}/query")
async def delta_query(
    app: App, reader: Reader, offer: Offered, marks_end: MarksEnd, request: Request, body: TableQuery | None = None
) -> Response:
    files_url = f"{base_url(request)}{PREFIX}/files"
    answer = await app.sharing.protocol.query(reader, offer, body or TableQuery(), files_url, marks_end=marks_end)
    return _lines(answer, f";{_MARKS_END}=true" * marks_end)


@router.get(f"{_TABLE}/changes", dependencies=[Depends(_offer)])
def delta_changes() -> None:
    raise NotShared(NO_HISTORY)


@router.api_route("/files/{link}", methods=["GET", "HEAD"])
async def delta_file(app: App, link: str, request: Request) -> Response:
    links = app.sharing.links
    copy, reader = await asyncio.to_thread(links.follow, link, "file")
    headers = {"accept-ranges": "bytes", "cache-control": "no-store"}
    if (part := _asked_range(request.headers.get("range", ""), copy.size)) is None:
        part, status = range(copy.size), 200
    elif part:
        headers["content-range"], status = f"bytes {part.start}-{part.stop - 1}/{copy.size}", 206
    else:
        return Response(status_code=416, headers={"content-range": f"bytes */{copy.size}"})
    headers |= {"content-length": str(len(part)), "content-type": "application/vnd.apache.parquet"}
    if request.method == "HEAD":
        return Response(status_code=status, headers=headers)
    chunks = links.read(await asyncio.to_thread(links.open, copy), copy, reader, part)

    async def while_wanted() -> AsyncIterator[bytes]:
        # Clients ask for a whole file just to see that it is there, and must not pay for all of it.
        async with aclosing(chunks):
            async for chunk in chunks:
                yield chunk
                if await request.is_disconnected():
                    return

    return StreamingResponse(while_wanted(), status, headers)


@router.api_route("/{rest:path}", methods=["GET", "HEAD", "POST"], dependencies=[Depends(_reader)])
def delta_other() -> None:
    raise NotFound("This server lists shares, and gives a table's version, metadata and files. It has no such route.")


def _lines(answer: Answer, capabilities: str = "") -> Response:
    headers = {_VERSION: str(answer.version), _CAPABILITIES: f"responseformat=parquet{capabilities}"}
    # In ASCII, since the official client also breaks lines at Unicode's separators.
    body = "".join(json.dumps(line) + "\n" for line in answer.lines)
    return Response(body, headers=headers, media_type="application/x-ndjson; charset=utf-8")


def _asked_range(header: str, size: int) -> range | None:
    """None is the whole file, which HTTP allows as the answer to any form that is not understood."""
    if not (found := _RANGE.fullmatch(header)) or not any(found.groups()):
        return None
    first, last = found.groups()
    return range(size)[int(first) : int(last) + 1 if last else None] if first else range(max(size - int(last), 0), size)
