"""Checks events against a stream's JSON Schema."""

from functools import lru_cache
from typing import Any, NoReturn

import jsonschema_rs
import msgspec
import pyarrow as pa

from fondaco.streams.datasets import Refusal
from fondaco.streams.errors import InvalidSchema
from fondaco.streams.parsing import Parsed

_DECODER = msgspec.json.Decoder()
_REASON_CHARACTERS = 500


def _no_retrieval(uri: str) -> NoReturn:
    raise ValueError("a schema cannot refer to other documents; put them under $defs")


class Validator:
    def __init__(self, schema: str) -> None:
        try:
            self._validator = jsonschema_rs.validator_for(
                _DECODER.decode(schema),
                retriever=_no_retrieval,
                mask="the value",  # Reasons reach receipts and logs.
                # Patterns run in linear time, so that no tenant's schema can stall the server.
                pattern_options=jsonschema_rs.RegexOptions(),
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            place = _pointer(getattr(error, "instance_path", ()))
            raise InvalidSchema(f"The schema is not valid at {place}: {getattr(error, 'message', error)}") from None

    def fault_in(self, event: bytes) -> tuple[str, str] | None:
        try:
            value = _DECODER.decode(event)
            if not self._validator.is_valid(value):
                self._validator.validate(value)
        except jsonschema_rs.ValidationError as error:
            return "schema_violation", f"At {_pointer(error.instance_path)}: {error.message}"[:_REASON_CHARACTERS]
        except (msgspec.ValidationError, ValueError):
            return "schema_violation", "A number or the nesting is out of the range that can be validated."
        return None

    def apply(self, parsed: Parsed) -> Parsed:
        events = parsed.events.cast(pa.binary()).to_pylist() if isinstance(parsed.events, pa.Array) else parsed.events
        faults = list(map(self.fault_in, events))
        if not any(faults):
            return parsed
        kept, lines, refused = [], [], list(parsed.refused)
        for event, line, fault in zip(events, parsed.lines, faults, strict=True):
            if fault:
                refused.append(Refusal(line, *fault, event))
            else:
                kept.append(event)
                lines.append(line)
        return Parsed(kept, lines, sorted(refused))


@lru_cache(maxsize=2048)
def validator_for(schema: str | None) -> Validator | None:
    return None if schema is None else Validator(schema)


def _pointer(path: Any) -> str:
    return "/" + "/".join(map(str, path))
