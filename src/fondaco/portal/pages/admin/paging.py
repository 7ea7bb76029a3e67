"""Long lists, a page at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import Field

from fondaco.core.models import Input
from fondaco.core.window import Window
from fondaco.portal.inputs import checked
from fondaco.portal.visit import Visit

T = TypeVar("T")
PAGE_SIZE = 50


class _Place(Input, frozen=True):
    page: int = Field(ge=1, le=10**6)


@dataclass(frozen=True)
class Page(Generic[T]):
    rows: Sequence[T]
    number: int
    has_more: bool
    # The URL's parameter that holds `number`, since a page may have several lists.
    parameter: str


def paged(here: Visit, fetch: Callable[[Window], Sequence[T]], search: str = "", parameter: str = "page") -> Page[T]:
    number = checked(_Place, page=here.request.query_params.get(parameter, 1)).page
    rows = fetch(Window(search.strip().lower(), (number - 1) * PAGE_SIZE, PAGE_SIZE + 1))
    return Page(rows[:PAGE_SIZE], number, len(rows) > PAGE_SIZE, parameter)
