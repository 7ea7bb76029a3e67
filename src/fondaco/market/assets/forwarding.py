"""Calls an endpoint for a consumer, who learns neither its address nor its credential."""

import asyncio
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import msgspec
from sqlalchemy import delete, insert, select

from fondaco.core.errors import FondacoError, InvalidRequest, Unavailable
from fondaco.core.outbound import Answer, Outbound
from fondaco.core.settings import MB
from fondaco.market.assets.credentials import Credentials
from fondaco.market.assets.endpoints import Endpoint
from fondaco.market.assets.leave import Leave
from fondaco.market.assets.schema import endpoint_calls
from fondaco.market.tools import Tools

# A slow endpoint holds a thread, so calls have their own, and no tenant gets them all.
_THREADS, _THREADS_OF_A_TENANT = 64, 16
# Many writers of JSON escape the `/`, `+` and `=` of base64, and a URL has them after `%`.
_ESCAPE = re.compile(rb"(?:\\+u00|%)([0-7][0-9a-fA-F])|\\+")


class TooManyCalls(FondacoError):
    code = "too_many_calls"
    status = 429
    retry_after_seconds = 5


class EndpointFailed(FondacoError):
    code = "endpoint_failed"
    status = 502


class Forwarding:
    def __init__(self, tools: Tools, credentials: Credentials) -> None:
        self._store = tools.store
        self._activity = tools.usage.activity
        self._credentials = credentials
        self._outbound = Outbound(tools.settings.outbound)
        self._threads = ThreadPoolExecutor(_THREADS, "endpoint")
        self._in_flight = Counter[str]()

    async def call(self, leave: Leave[Endpoint], body: bytes) -> msgspec.Raw:
        tenant = leave.wanted.caller.tenant_id
        if self._in_flight[tenant] >= _THREADS_OF_A_TENANT:
            raise TooManyCalls(f"Your tenant has {_THREADS_OF_A_TENANT} calls in progress. Wait for one to end.")
        self._in_flight[tenant] += 1
        calling = asyncio.get_running_loop().run_in_executor(self._threads, self._call, leave, body)
        calling.add_done_callback(lambda _done: self._in_flight.subtract([tenant]))
        return await asyncio.shield(calling)

    def _call(self, leave: Leave[Endpoint], body: bytes) -> msgspec.Raw:
        spec, asset = leave.spec, leave.wanted.asset
        spec.check_input(body)
        self._count(leave)
        with self._store.read() as db:
            credential = self._credentials.for_url(db, leave.product, spec.url)
        headers = {"Content-Type": "application/json", "Fondaco-Caller": leave.wanted.caller.name}
        headers |= dict([credential] if credential else [])
        try:
            answer = self._outbound.request(
                "POST", spec.url, headers, body, int(spec.max_output_mb * MB), spec.timeout_seconds
            )
        except (InvalidRequest, Unavailable) as error:
            cause = "It is out of reach, too slow, or its answer too large." if leave.deal else error
            raise EndpointFailed(f"The endpoint {asset!r} failed. {cause}") from None
        if credential and _repeats(answer.body, credential[1].split()[-1].encode()):
            raise EndpointFailed(f"The answer of {asset!r} repeats its credential, so it is withheld.")
        output = _output_of(asset, answer)
        leave.meter(self._activity, len(answer.body))
        return output

    def _count(self, leave: Leave[Endpoint]) -> None:
        """In the control store, so that the limit holds across nodes."""
        consumer_id = leave.deal.consumer_id if leave.deal else leave.product.owner_id
        place = {"product_id": leave.product.id, "asset": leave.wanted.asset, "consumer_id": consumer_id}
        with self._store.transaction() as tx:
            minute, most = int(tx.now.timestamp() // 60), leave.spec.calls_per_minute
            calls = tx.db.scalar(select(endpoint_calls.c.calls).filter_by(**place, minute=minute)) or 0
            if calls >= most:
                raise TooManyCalls(f"{leave.wanted.asset!r} takes {most} calls a minute. Wait for the next minute.")
            tx.db.execute(delete(endpoint_calls).filter_by(**place))
            tx.db.execute(insert(endpoint_calls).values(**place, minute=minute, calls=calls + 1))


def _repeats(body: bytes, secret: bytes) -> bool:
    def plain(text: bytes) -> bytes:
        return _ESCAPE.sub(lambda found: bytes.fromhex((found[1] or b"").decode()), text)

    return secret in body or plain(secret) in plain(body)


def _output_of(asset: str, answer: Answer) -> msgspec.Raw:
    if answer.status in (400, 422):
        raise InvalidRequest(f"The endpoint {asset!r} refused the input: {answer.body[:500].decode(errors='replace')}")
    if answer.status == 429:
        raise TooManyCalls(f"The endpoint {asset!r} is busy. Call again shortly.")
    if answer.status // 100 != 2:
        raise EndpointFailed(f"The endpoint {asset!r} answered with the status {answer.status}.")
    try:
        return msgspec.json.decode(answer.body.decode("utf-8-sig") or "null", type=msgspec.Raw)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise EndpointFailed(f"The endpoint {asset!r} did not answer in JSON.") from None
