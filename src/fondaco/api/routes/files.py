"""Loading files."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.requests import ClientDisconnect

from fondaco.api.bodies import BodyTimeout
from fondaco.api.services import App, Me
from fondaco.core.errors import InvalidRequest
from fondaco.sources.loader import Load
from fondaco.sources.models import LoadOptions, LoadReceipt
from fondaco.sources.process import Abandoned

router = APIRouter(prefix="/v1", tags=["streams"])
_ANY_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


@router.post("/streams/{table}/files", openapi_extra={"requestBody": {"required": True, "content": _ANY_FILE}})
async def load_file(
    app: App,
    _me: Me,
    bearer: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer(auto_error=False))],
    table: str,
    options: Annotated[LoadOptions, Query()],
    request: Request,
    response: Response,
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=255)] = None,
) -> LoadReceipt:
    """The body is a CSV, TSV, xlsx, Parquet, JSON or NDJSON file. It is stored whole or not at all."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InvalidRequest("The body is the file itself, not a form. With curl, use --data-binary @FILE.")
    load = Load(lambda: app.tokens.authenticate(bearer.credentials), table, options, idempotency_key)
    received = asyncio.Event()
    chunks = _chunks(request, app.loader.settings.streams.body_timeout_seconds, received)
    watching = asyncio.create_task(_abandon_on_disconnect(request, received, load))
    try:
        receipt, replayed = await app.loader.load(load, chunks, int(request.headers.get("content-length", 0)))
    except (ClientDisconnect, Abandoned):
        raise BodyTimeout("The connection closed before the file was stored.") from None
    finally:
        watching.cancel()
    if replayed:
        response.headers["Idempotent-Replayed"] = "true"
    return receipt


async def _chunks(request: Request, pause_seconds: float, received: asyncio.Event) -> AsyncIterator[bytes]:
    body = request.stream()
    try:
        while chunk := await asyncio.wait_for(anext(body), pause_seconds):
            yield chunk
    except TimeoutError:
        raise BodyTimeout(f"The body stalled for {pause_seconds:g} seconds.") from None
    received.set()


async def _abandon_on_disconnect(request: Request, received: asyncio.Event, load: Load) -> None:
    await received.wait()
    # After the body, the only message left is that the client has gone.
    await request.receive()
    load.abandoned.set()
