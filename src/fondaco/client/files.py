"""Sends a file or a pipe of events, a batch at a time."""

import codecs
import io
import os
import select
import stat
import time
from collections.abc import Callable, Iterator

from fondaco.client.batches import Batch, Receipt
from fondaco.client.delivery import Courier, DeliveryFailed
from fondaco.client.errors import FondacoError, InvalidInput
from fondaco.client.layouts import Layout, Piece, layout_of, shows_layout

_CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5": "zstd"}
_LINGER_SECONDS = 0.2
_HEAD_BYTES = 64 * 1024
# With a batch on top, this still fits the server's default limit on a request.
_MAX_HELD_BYTES = 48 * 1024 * 1024


def send_file(
    courier: Courier, stream: str, file: io.BufferedReader, batch_bytes: int, on_progress: Callable[[Receipt], None]
) -> Receipt:
    """Requests go one after the other: on separate connections, they could overtake each other."""
    receipt = Receipt()
    in_flight: list[Batch] = []
    try:
        for piece in _pieces(_chunks(file, batch_bytes), batch_bytes):
            in_flight = [Batch(stream, piece.body)]
            receipt = receipt.plus(courier.deliver(in_flight[0]), piece.place)
            in_flight = []
            on_progress(receipt)
    except FondacoError as error:
        if not receipt.sent and not error.retryable:
            raise
        raise DeliveryFailed(error, receipt, in_flight) from error
    return receipt


def _chunks(file: io.BufferedReader, size: int) -> Iterator[bytes | None]:
    """The file's text, with None wherever a pipe has kept some of it waiting for long enough."""
    try:
        if codec := _CODECS.get(file.peek(2)[:2]):
            # Imported here, as only compressed files need it.
            import pyarrow as pa

            inflated = pa.CompressedInputStream(file, codec)
            yield from iter(lambda: inflated.read(size), b"")
        elif stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            yield from iter(lambda: file.read(size), b"")
        else:
            yield from _trickle(file)
    except OSError as error:
        raise InvalidInput(f"Cannot read the file: {error.strerror or error}.") from None


def _trickle(pipe: io.BufferedReader) -> Iterator[bytes | None]:
    due = None
    while chunk := pipe.read1(_HEAD_BYTES):
        yield chunk
        due = due or time.monotonic() + _LINGER_SECONDS
        if not select.select([pipe], [], [], max(due - time.monotonic(), 0))[0]:
            yield None
            due = None


def _pieces(chunks: Iterator[bytes | None], batch_bytes: int) -> Iterator[Piece]:
    held = bytearray()
    layout: Layout | None = None
    cut_at_bytes = batch_bytes
    for chunk in chunks:
        held += chunk or b""
        if chunk is not None and len(held) < cut_at_bytes:
            continue
        text = bytes(held)
        if layout is None:
            text = text.removeprefix(codecs.BOM_UTF8)
            if len(text) < _HEAD_BYTES and not shows_layout(text):
                continue
            layout = layout_of(text)
        piece, rest = layout.cut(text, eager=chunk is None)
        if piece is None and len(text) >= _MAX_HELD_BYTES:
            end = text.rfind(b"\n") + 1
            if len(text) - end > _MAX_HELD_BYTES // 2:
                raise InvalidInput(f"No event ends within {_MAX_HELD_BYTES >> 21} MB. Is the file JSON?")
            piece, rest = layout.finish(text[:end]), text[end:]
        # Text that cannot be cut is not searched again at every chunk.
        cut_at_bytes = max(batch_bytes, min(2 * len(rest), _MAX_HELD_BYTES))
        held = bytearray(rest)
        if piece:
            yield piece
    text = bytes(held).removeprefix(codecs.BOM_UTF8)
    if piece := (layout or layout_of(text)).finish(text):
        yield piece
