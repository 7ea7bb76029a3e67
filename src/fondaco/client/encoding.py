"""Python values as JSON, with nothing rounded or lost."""

import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import msgspec

from fondaco.client.errors import InvalidInput


def _as_dict(value: object) -> dict[Any, Any]:
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} has no JSON form")


_EVENTS = msgspec.json.Encoder(enc_hook=_as_dict, decimal_format="number")
# The server reads a request's fractions as doubles, so a Decimal keeps its digits only as text.
_REQUESTS = msgspec.json.Encoder(enc_hook=_as_dict, decimal_format="string")


def encode_event(event: object) -> bytes:
    text = _encode(_EVENTS, event)
    if text[:1] != b"{":
        raise InvalidInput(f"An event is a dict, a dataclass or a Struct, not a {type(event).__name__}.")
    return text


def encode_request(body: object) -> bytes:
    return _encode(_REQUESTS, body)


def _encode(encoder: msgspec.json.Encoder, value: object) -> bytes:
    try:
        text = encoder.encode(value)
        # A float that is not finite is written as null, and such a Decimal by its name.
        if b"null" in text or b"NaN" in text or b"Infinity" in text:
            _require_finite(msgspec.to_builtins(value, builtin_types=[Decimal], enc_hook=_as_dict))
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"Cannot write this as JSON: {error}.") from None
    return text


def _require_finite(value: object) -> None:
    if isinstance(value, dict | list | tuple):
        for member in value.values() if isinstance(value, dict) else value:
            _require_finite(member)
    elif (isinstance(value, float) and not math.isfinite(value)) or (
        isinstance(value, Decimal) and not value.is_finite()
    ):
        raise ValueError(f"JSON has no {value}; send None or a string in its place")
