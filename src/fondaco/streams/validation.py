"""Checks events against a stream's JSON Schema."""

import resource
import signal
import threading
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from functools import lru_cache
from typing import Any, NoReturn

import jsonschema_rs
import msgspec
import pyarrow as pa

from fondaco.core.settings import MB
from fondaco.core.workers import Workers
from fondaco.streams.datasets import Refusal
from fondaco.streams.errors import InvalidSchema, ValidationTooCostly
from fondaco.streams.nesting import depth_of
from fondaco.streams.parsing import Parsed
from fondaco.streams.references import is_light

Fault = tuple[str, str] | None
MAX_SCHEMA_BYTES = MB
MAX_REFERENCES = 2000
_DECODER = msgspec.json.Decoder()
_REASON_CHARACTERS = 500
# Under a recursive schema, the search for a reason doubles with each level of the event.
_EXPLAINED_DEPTH = 8
_APART_SECONDS, _APART_SECONDS_PER_MB, _APART_BYTES = 2, 0.5, 2048 * MB

# Heavy schemas are applied in a process that can die. One call at a time, so that a death fails only its cause.
APART = Workers(1)
_APART_TURN = threading.Lock()


def _no_retrieval(uri: str) -> NoReturn:
    raise ValueError("a schema cannot refer to other documents; put them under $defs")


class Validator:
    def __init__(self, schema: str) -> None:
        if len(schema) > MAX_SCHEMA_BYTES or schema.count('Ref"') + schema.count('$ref"') > MAX_REFERENCES:
            raise InvalidSchema(f"A schema may hold {MAX_SCHEMA_BYTES // MB} MB and {MAX_REFERENCES:,} references.")
        self._text, document = schema, _DECODER.decode(schema)
        self.is_light = is_light(document)
        try:
            self._validator = jsonschema_rs.validator_for(
                document,
                retriever=_no_retrieval,
                mask="the value",  # Reasons reach receipts and logs.
                pattern_options=jsonschema_rs.RegexOptions(),  # Linear in time, unlike the default.
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            place = _pointer(getattr(error, "instance_path", ()))
            raise InvalidSchema(f"The schema is not valid at {place}: {getattr(error, 'message', error)}") from None

    def faults_in(self, events: Sequence[bytes]) -> list[Fault]:
        """For each event, the code and reason for which it does not match."""
        if self.is_light or not events:
            return list(map(self._fault_in, events))
        try:
            with _APART_TURN:
                return APART.map(_faults_apart, [(self._text, events)])[0]
        except BrokenExecutor:
            raise ValidationTooCostly(
                "Checking these events against the stream's schema took too long, so none was stored. "
                "Alternatives (oneOf, anyOf) that each refer back to the schema multiply with every level."
            ) from None

    def apply(self, parsed: Parsed) -> Parsed:
        events = parsed.events.cast(pa.binary()).to_pylist() if isinstance(parsed.events, pa.Array) else parsed.events
        faults = self.faults_in(events)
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

    def _fault_in(self, event: bytes) -> Fault:
        try:
            value = _DECODER.decode(event)
            if self._validator.is_valid(value):
                return None
            if self.is_light or depth_of(event) <= _EXPLAINED_DEPTH:
                self._validator.validate(value)
        except jsonschema_rs.ValidationError as error:
            return "schema_violation", f"At {_pointer(error.instance_path)}: {error.message}"[:_REASON_CHARACTERS]
        except (msgspec.ValidationError, ValueError):
            return "schema_violation", "A number or the nesting is out of the range that can be validated."
        return "schema_violation", "It does not match the schema."


@lru_cache(maxsize=2048)
def validator_for(schema: str | None) -> Validator | None:
    return None if schema is None else Validator(schema)


def _faults_apart(schema: str, events: Sequence[bytes]) -> list[Fault]:
    resource.setrlimit(resource.RLIMIT_DATA, (_APART_BYTES, _APART_BYTES))
    # With no handler, the signal ends the process even inside native code.
    signal.setitimer(signal.ITIMER_PROF, _APART_SECONDS + _APART_SECONDS_PER_MB * sum(map(len, events)) / MB)
    try:
        validator = validator_for(schema)
        assert validator is not None
        return list(map(validator._fault_in, events))
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _pointer(path: Any) -> str:
    return "/" + "/".join(map(str, path))
