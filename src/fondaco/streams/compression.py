"""Undoes a body's compression, and stops as soon as it grows past the limit."""

import pyarrow as pa

from fondaco.core.settings import MB
from fondaco.streams.errors import BodyTooLarge, InvalidEncoding

# No JSON starts like this, so a compressed file needs no header.
_MAGIC = {b"\x1f\x8b": "gzip", b"\x28\xb5": "zstd"}
_HEADERS = {"gzip": "gzip", "x-gzip": "gzip", "zstd": "zstd"}


def codec_of(body: bytes, content_encoding: str | None) -> str | None:
    if content_encoding is None or content_encoding.lower() in ("", "identity"):
        return _MAGIC.get(body[:2])
    if codec := _HEADERS.get(content_encoding.lower()):
        return codec
    raise InvalidEncoding(f"Content-Encoding {content_encoding[:40]!r} is not supported. Use gzip or zstd.")


def decompress(body: bytes, codec: str, limit_bytes: int) -> bytes:
    chunks, size = [], 0
    try:
        with pa.CompressedInputStream(pa.BufferReader(body), codec) as stream:
            while chunk := stream.read(MB):
                size += len(chunk)
                if size > limit_bytes:
                    raise too_large(limit_bytes)
                chunks.append(chunk)
    except (OSError, pa.ArrowException):
        raise InvalidEncoding(f"The body is not valid {codec}, or was cut short.") from None
    return b"".join(chunks)


def too_large(limit_bytes: int) -> BodyTooLarge:
    return BodyTooLarge(f"A request may hold {limit_bytes / MB:g} MB once decompressed. Split it.")
