"""Reads request bodies within a size, a pace and a share of memory."""

import asyncio

from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from fondaco.core.errors import FondacoError
from fondaco.streams.compression import too_large
from fondaco.streams.errors import Backlog


class BodyTimeout(FondacoError):
    code = "body_timeout"
    status = 408
    retry_after_seconds = 1


class Bodies:
    def __init__(self, in_flight_bytes: int, timeout_seconds: float) -> None:
        self._free_bytes = in_flight_bytes
        self._timeout_seconds = timeout_seconds

    async def read_rest(self, first: Message, receive: Receive, limit_bytes: int) -> bytes:
        """A body that comes in pieces. It counts against the shared allowance until `release`."""
        chunks: list[bytes] = []
        message, size = first, 0
        try:
            while True:
                if message["type"] == "http.disconnect":
                    raise ClientDisconnect
                chunks.append(message.get("body", b""))
                size += len(chunks[-1])
                self._free_bytes -= len(chunks[-1])
                if size > limit_bytes:
                    raise too_large(limit_bytes)
                if self._free_bytes < 0:
                    raise Backlog("The server holds as many requests as it can. Send again shortly.")
                if not message.get("more_body"):
                    return b"".join(chunks)
                message = await self._next(receive)
        except BaseException:
            self._free_bytes += size
            raise

    def release(self, body: bytes) -> None:
        self._free_bytes += len(body)

    async def _next(self, receive: Receive) -> Message:
        try:
            async with asyncio.timeout(self._timeout_seconds):
                return await receive()
        except TimeoutError:
            raise BodyTimeout(f"The body stalled for {self._timeout_seconds:g} seconds.") from None
