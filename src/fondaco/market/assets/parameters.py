"""The typed values that a consumer gives to a publisher's SQL."""

from collections.abc import Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from fondaco.core.errors import InvalidRequest
from fondaco.core.models import Input

Name = Annotated[str, Field(pattern="^[a-z][a-z0-9_]{0,62}$")]
_TYPES: dict[str, tuple[str, Any]] = {
    "text": ("VARCHAR", str),
    "integer": ("BIGINT", Annotated[int, Field(ge=-(2**63), lt=2**63)]),
    "number": ("DOUBLE", float),
    "decimal": ("DECIMAL(28, 9)", Annotated[Decimal, Field(max_digits=28, decimal_places=9)]),
    "boolean": ("BOOLEAN", bool),
    "date": ("DATE", date),
    "timestamp": ("TIMESTAMPTZ", datetime),
}
_READERS = {name: TypeAdapter(each[1], config=ConfigDict(allow_inf_nan=False)) for name, each in _TYPES.items()}


class Parameter(Input, frozen=True):
    type: Literal["text", "integer", "number", "decimal", "boolean", "date", "timestamp"]
    default: str | bool | int | float | None = None
    optional: bool = Field(default=False, description="It may be null or, with no default, left out.")
    description: str = Field(default="", max_length=1000)

    @property
    def sql_type(self) -> str:
        return _TYPES[self.type][0]

    @property
    def sample(self) -> str | None:
        """For a trial. Some functions refuse a null where they take a number."""
        if self.default is None:
            return "1" if self.type in ("integer", "number", "decimal") else None
        return self.text_of(self.default, "The default")

    def text_of(self, value: object, place: str) -> str | None:
        """For SQL to cast. A null meets no condition, so one is taken only where it is expected."""
        if value is None and self.optional:
            return None
        if value is None:
            raise InvalidRequest(f"{place} needs a value, of the type {self.type}.")
        try:
            return str(_READERS[self.type].validate_python(value))
        except ValidationError as error:
            raise InvalidRequest(f"{place}: {error.errors()[0]['msg']}.") from None


def check_defaults(declared: Mapping[str, Parameter]) -> None:
    for name, each in declared.items():
        if each.default is not None:
            each.text_of(each.default, f"The default of {name!r}")


def texts_of(declared: Mapping[str, Parameter], given: object, place: str = "The input") -> dict[str, str | None]:
    if not isinstance(given, dict):
        raise InvalidRequest(f"{place} must be a JSON object.")
    if unknown := sorted(given.keys() - declared.keys()):
        raise InvalidRequest(f"{place} has {unknown[0][:80]!r}. It takes {', '.join(declared) or 'nothing'}.")
    return {name: each.text_of(given.get(name, each.default), f"{place}'s {name!r}") for name, each in declared.items()}


def listed(declared: Mapping[str, Parameter]) -> dict[str, Any]:
    return {name: each.model_dump(exclude_defaults=True) for name, each in declared.items()}
