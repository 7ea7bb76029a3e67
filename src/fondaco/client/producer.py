"""Collects events from any number of threads and sends them in batches, in order, exactly once."""

import atexit
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Self

from fondaco.client.batches import Batch, Receipt, save_batches
from fondaco.client.delivery import Courier, DeliveryFailed
from fondaco.client.encoding import encode_event
from fondaco.client.errors import InvalidInput
from fondaco.client.local import state_folder

_unclosed: set["Producer"] = set()


class Producer:
    """Made by `Client.producer`. Once a batch fails for good, every call raises `DeliveryFailed`."""

    def __init__(
        self, courier: Courier, stream: str, batch_bytes: int, linger_seconds: float, buffer_bytes: int
    ) -> None:
        if not 0 < batch_bytes <= buffer_bytes or linger_seconds < 0:
            raise InvalidInput("A producer needs 0 < batch_bytes <= buffer_bytes, and linger_seconds >= 0.")
        self.stream = stream
        self.receipt = Receipt()
        self._courier = courier
        self._batch_bytes = batch_bytes
        self._linger_seconds = linger_seconds
        self._buffer_bytes = buffer_bytes
        self._process = os.getpid()

        self._changed = threading.Condition()
        self._filling: list[bytes] = []
        self._filling_bytes = 0
        self._filling_due = 0.0
        # A batch stays here until the server has answered for it.
        self._sealed: deque[Batch] = deque()
        self._sealed_bytes = 0
        self._delivered_batches = 0
        self._failure: Exception | None = None
        self._closing = False

        self._sender = threading.Thread(target=self._run, name=f"fondaco producer {stream}", daemon=True)
        self._sender.start()
        _unclosed.add(self)

    def send(self, event: object) -> None:
        """Queue an event, waiting while the buffer is full. If this raises, the event was not taken."""
        self._require_own_process()
        text = encode_event(event)
        with self._changed:
            while self._sealed_bytes + self._filling_bytes >= self._buffer_bytes and not self._failure:
                self._changed.wait()
            self._raise_failure()
            if self._closing:
                raise RuntimeError("The producer is closed.")
            if self._filling_bytes + len(text) > self._batch_bytes:
                self._seal()
            if not self._filling:
                self._filling_due = time.monotonic() + self._linger_seconds
                self._changed.notify_all()
            self._filling.append(text)
            self._filling_bytes += len(text) + 1
            if self._filling_bytes >= self._batch_bytes:
                self._seal()

    def flush(self) -> Receipt:
        """Returns once the server holds everything queued before the call. The receipt is the running total."""
        self._require_own_process()
        with self._changed:
            self._seal()
            goal = self._delivered_batches + len(self._sealed)
            self._changed.wait_for(lambda: self._delivered_batches >= goal or self._failure)
            self._raise_failure()
            return self.receipt

    def close(self) -> Receipt:
        self._require_own_process()
        with self._changed:
            self._closing = True
            self._seal()
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._sealed or self._failure)
            _unclosed.discard(self)
            self._raise_failure()
            return self.receipt

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def _seal(self) -> None:
        if self._filling:
            self._sealed.append(Batch.of(self.stream, self._filling))
            self._sealed_bytes += len(self._sealed[-1].body)
            self._filling, self._filling_bytes = [], 0
            self._changed.notify_all()

    def _undelivered(self) -> list[Batch]:
        with self._changed:
            self._seal()
            return list(self._sealed)

    def _raise_failure(self) -> None:
        if self._failure:
            raise DeliveryFailed(self._failure, self.receipt, self._undelivered()) from self._failure

    def _require_own_process(self) -> None:
        if os.getpid() != self._process:
            raise RuntimeError("A producer does not survive a fork. Make a client and a producer in each process.")

    def _run(self) -> None:
        try:
            while batch := self._next_batch():
                receipt = self._courier.deliver(batch)
                with self._changed:
                    self.receipt = self.receipt.plus(receipt)
                    self._sealed_bytes -= len(self._sealed.popleft().body)
                    self._delivered_batches += 1
                    self._changed.notify_all()
        except Exception as error:
            with self._changed:
                self._failure = error
                self._changed.notify_all()

    def _next_batch(self) -> Batch | None:
        with self._changed:
            while not (self._sealed or self._closing):
                if not self._filling:
                    self._changed.wait()
                elif (left := self._filling_due - time.monotonic()) > 0:
                    self._changed.wait(left)
                else:
                    self._seal()
            return self._sealed[0] if self._sealed else None


def unclosed_producers(courier: Courier) -> list[Producer]:
    return [producer for producer in list(_unclosed) if producer._courier is courier]


def _uncaught_failures() -> Iterator[DeliveryFailed]:
    """Those in the traceback that is ending the program."""
    error: BaseException | None = getattr(sys, "last_value", None)
    while error:
        if isinstance(error, DeliveryFailed):
            yield error
        error = error.__context__


@atexit.register
def _finish_at_exit() -> None:
    """Deliver what is left. Nobody can catch an error now, so what cannot be delivered goes to a file."""
    left = [batch for failure in _uncaught_failures() for batch in failure.undelivered]
    for producer in list(_unclosed):
        with suppress(DeliveryFailed, KeyboardInterrupt):
            producer.close()
        left += producer._undelivered()
    if left:
        saved = save_batches({batch.key: batch for batch in left}.values(), state_folder() / "undelivered")
        print(f"fondaco: some events were not delivered. Send them with: fondaco resend {saved}", file=sys.stderr)


if sys.platform != "win32":
    # The parent still owes these events; a child has no thread to send them with.
    os.register_at_fork(after_in_child=_unclosed.clear)
