"""Turns what a form sent into what a service takes."""

from typing import Annotated, Any, TypeVar

from fastapi import Query
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError

M = TypeVar("M", bound=BaseModel)
Search = Annotated[str, Query(max_length=300, pattern=r"^[^\x00]*$")]


def checked(model: type[M], /, **values: Any) -> M:
    """Refuses bad values as the REST interface does."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise RequestValidationError([{**each, "loc": ("form", *each["loc"])} for each in error.errors()]) from None


def listed(text: str) -> list[str]:
    """Names with commas or spaces between."""
    return text.replace(",", " ").split()
