"""A model or an algorithm that its owner serves over HTTP."""

from functools import lru_cache
from typing import Any, Literal, Self

import msgspec
from pydantic import Field

from fondaco.core.errors import InvalidRequest
from fondaco.core.outbound import MAX_URL_LENGTH, origin_of
from fondaco.core.settings import MB
from fondaco.market.assets.spec import AssetSpec, Setting
from fondaco.streams.validation import Validator

_validator_of = lru_cache(maxsize=256)(Validator)


class Endpoint(AssetSpec, frozen=True):
    kind: Literal["endpoint"] = "endpoint"
    url: str = Field(max_length=MAX_URL_LENGTH, description="Each input is posted to it. Only owners see it.")
    input_schema: dict[str, Any] | None = Field(default=None, description="A JSON Schema.")
    calls_per_minute: int = Field(default=600, ge=1, le=60_000, description="For each consumer.")
    timeout_seconds: float | None = Field(default=None, gt=0, description="At most, and by default, the server's.")
    max_input_mb: float = Field(default=1, gt=0, le=8)
    max_output_mb: float = Field(default=4, ge=0.001, le=16)

    def checked(self, setting: Setting) -> Self:
        origin_of(self.url)
        self._validator()
        return self

    def on_listing(self) -> dict[str, Any]:
        return self.model_dump(include={"input_schema", "calls_per_minute", "max_input_mb"})

    def check_input(self, body: bytes) -> None:
        if len(body) > self.max_input_mb * MB:
            raise InvalidRequest(f"The endpoint takes inputs of up to {self.max_input_mb:g} MB.")
        if (validator := self._validator()) and (fault := validator.faults_in([body])[0]):
            raise InvalidRequest(f"The input does not match the endpoint's schema. {fault[1]}")

    def _validator(self) -> Validator | None:
        return _validator_of(msgspec.json.encode(self.input_schema).decode()) if self.input_schema else None
