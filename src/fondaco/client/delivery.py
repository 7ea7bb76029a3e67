"""Gets batches to the server in order, trying again for as long as that may help."""

import random
import time
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from fondaco.client.batches import BATCH_BYTES, Batch, Receipt
from fondaco.client.connection import Connection, decode, path
from fondaco.client.encoding import encode_event
from fondaco.client.errors import FondacoError, InvalidInput

_FIRST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 5.0


class DeliveryFailed(FondacoError):
    """`receipt` covers what is stored. `Client.resend(undelivered)` sends the rest, and doubles nothing."""

    code = "delivery_failed"

    def __init__(self, reason: BaseException, receipt: Receipt, undelivered: Sequence[Batch]) -> None:
        super().__init__(reason, receipt, undelivered)
        self.reason = reason
        self.receipt = receipt
        self.undelivered = list(undelivered)

    def __str__(self) -> str:
        return f"Sending stopped after {self.receipt.sent:,} events. {self.reason}"


class Courier:
    def __init__(self, connection: Connection, retry_seconds: float) -> None:
        self._api = connection
        self._retry_seconds = retry_seconds

    def deliver(self, batch: Batch) -> Receipt:
        route, headers = path("streams", batch.stream, "events"), {"Idempotency-Key": batch.key}
        pause, deadline = _FIRST_PAUSE_SECONDS, None
        while True:
            try:
                return decode(self._api.request("POST", route, batch.body, headers), Receipt)
            except FondacoError as error:
                # Counted from the first failure, so that a request that timed out is still tried again.
                deadline = deadline or time.monotonic() + self._retry_seconds
                wait = (error.retry_after_seconds or 0) + random.uniform(pause / 2, pause)
                if not error.retryable or time.monotonic() + wait > deadline:
                    raise
            time.sleep(wait)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def deliver_all(self, batches: Sequence[Batch]) -> Receipt:
        receipt = Receipt()
        for done, batch in enumerate(batches):
            try:
                receipt = receipt.plus(self.deliver(batch))
            except FondacoError as error:
                if not done and not error.retryable:
                    # Nothing is stored, so the refusal is the whole story.
                    raise
                raise DeliveryFailed(error, receipt, batches[done:]) from error
        return receipt


def batches_of(stream: str, events: Iterable[object], key: str | None) -> list[Batch]:
    """With a key, the same events always make the same batches with the same keys."""
    batches = [Batch.of(stream, group) for group in _groups(map(encode_event, events))]
    if key is None:
        return batches
    if not (key and key.isascii() and key.isprintable() and key == key.strip()):
        raise InvalidInput("An idempotency key is printable ASCII with no space at either end.")
    return [msgspec.structs.replace(batch, key=f"{key}#{at}" if at else key) for at, batch in enumerate(batches)]


def _groups(texts: Iterable[bytes]) -> Iterator[list[bytes]]:
    group: list[bytes] = []
    size = 0
    for text in texts:
        if group and size + len(text) > BATCH_BYTES:
            yield group
            group, size = [], 0
        group.append(text)
        size += len(text) + 1
    if group:
        yield group
