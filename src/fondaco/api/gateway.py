"""The first stop of every request: events take the short way, and the rest go to the framework or the portal."""

import asyncio
import re
import time
from collections.abc import Callable
from functools import cache

import msgspec
import structlog
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fondaco.api import problems
from fondaco.api.bodies import SMALL_BYTES, Bodies
from fondaco.api.hooks import HookRoute
from fondaco.api.ingest import PREFIX, SUFFIX, IngestRoute
from fondaco.api.services import Services
from fondaco.core.errors import FondacoError
from fondaco.core.pace import PACE
from fondaco.core.settings import MB, Settings
from fondaco.sharing.service import PREFIX as DELTA_SHARING
from fondaco.sources.hooks.entrances import PREFIX as HOOKS
from fondaco.streams.compression import codec_of, decompress
from fondaco.streams.errors import InvalidJson

log = structlog.get_logger()
_PROBES = ("/healthz", "/metrics")
_FOR_PROGRAMS = ("/v1/", "/api/", *_PROBES, "/openapi.json", DELTA_SHARING)
_UPLOAD = re.compile(r"/v1/(streams/[^/]+/files|tables/[^/]+/rows)")


class Gateway:
    def __init__(
        self, framework: ASGIApp, portal: Callable[[], ASGIApp], services: Services, settings: Settings
    ) -> None:
        in_flight_bytes, timeout = int(settings.streams.max_in_flight_mb * MB), settings.streams.body_timeout_seconds
        self._framework = framework
        self._portal = cache(portal)
        events = Bodies(in_flight_bytes, timeout)
        self._ingest = IngestRoute(services.ingest, events)
        self._hooks = HookRoute(services.hooks.deliveries, events, settings.streams)
        self._tokens = services.tokens
        self._activity = services.usage.activity
        self._bodies = Bodies(in_flight_bytes // 4, timeout)
        self._max_request_bytes = int(settings.max_request_mb * MB)
        self._unpacking = asyncio.Semaphore(2)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._framework(scope, receive, send)
        path = scope["path"]
        if path not in _PROBES:
            PACE.note_request()
        if not path.startswith(_FOR_PROGRAMS):
            return await self._answer(await asyncio.to_thread(self._portal), scope, receive, send)
        posts_to_stream = path.startswith(PREFIX) and path.count("/") == 4 and scope["method"] == "POST"
        try:
            if posts_to_stream and path.endswith(SUFFIX):
                return await self._ingest.post(path[len(PREFIX) : -len(SUFFIX)], scope, receive, send)
            if path.startswith(HOOKS) and scope["method"] == "POST":
                return await self._hooks.post(path[len(HOOKS) :].removesuffix("/"), scope, receive, send)
            # A file is left unread: its route takes it in pieces, once the caller is known to have the right.
            body = (
                None if scope["method"] == "POST" and _UPLOAD.fullmatch(path) else await self._json_body(scope, receive)
            )
        except ClientDisconnect:
            return None
        except Exception as error:
            response = problems.response_for(error, {**scope, **_route_of(path)}, self._activity)
            # Its frames hold the body and the error itself, a cycle that the collector would be slow to free.
            error.__traceback__ = None
            return await response(scope, receive, send)
        return await self._to_framework(body, scope, receive, send)

    async def _json_body(self, scope: Scope, receive: Receive) -> bytes:
        """Stricter than the framework's parser, which lets NaN and half surrogate pairs through."""
        headers, tenant_id = Headers(scope=scope), ""
        codec = codec_of(b"", headers.get("content-encoding"))
        if codec or "transfer-encoding" in headers or int(headers.get("content-length", 0)) > SMALL_BYTES:
            # Only a known caller may make the server hold much.
            token = headers.get("authorization", "").partition(" ")[2]
            tenant_id = (await asyncio.to_thread(self._tokens.identify, token)).tenant_id
        body = await self._bodies.read_rest(await receive(), receive, self._max_request_bytes, tenant_id)
        self._bodies.release(body, tenant_id)
        if codec and body:
            async with self._unpacking:
                body = await asyncio.to_thread(decompress, body, codec, self._max_request_bytes)
        try:
            msgspec.json.decode(body or b"{}")
        except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
            raise InvalidJson(f"The body must be JSON. {error}.") from None
        return body

    async def _to_framework(self, body: bytes | None, scope: Scope, receive: Receive, send: Send) -> None:
        unread: list[Message] = []
        if body is not None:
            # It is JSON, whatever curl calls it. No cookie authorises here, so this opens nothing to other sites.
            headers = [header for header in scope["headers"] if header[0] != b"content-type"]
            scope["headers"] = [*headers, (b"content-type", b"application/json")]
            unread.append({"type": "http.request", "body": body})

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        await self._answer(self._framework, scope, receive_again, send)

    async def _answer(self, application: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        status, started = 0, time.perf_counter()

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await application(scope, receive, send_noting_status)
        except Exception as error:
            # The answer has begun. Left unfinished, it makes the server cut the connection, which a client notices.
            cause = error.__cause__ or error
            if isinstance(cause, FondacoError):
                log.warning("answer cut short", code=cause.code)
        route = getattr(scope.get("route"), "path", None)
        milliseconds = round((time.perf_counter() - started) * 1000, 1)
        log.debug("request", method=scope["method"], route=route, status=status, milliseconds=milliseconds)


def _route_of(path: str) -> Scope:
    """What the framework would have noted of it. A hook's address is a secret."""
    if path.startswith(PREFIX) and path.endswith(SUFFIX):
        return {"pattern": f"{PREFIX}{{table}}{SUFFIX}", "path_params": {"table": path[len(PREFIX) : -len(SUFFIX)]}}
    return {"pattern": f"{HOOKS}{{address}}"} if path.startswith(HOOKS) else {}
