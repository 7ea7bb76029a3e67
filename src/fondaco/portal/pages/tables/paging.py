"""Long lists of tables, columns and versions, a page at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import Query

from fondaco.access.models import Right
from fondaco.governed.outlines import Outline
from fondaco.portal.visit import Visit

T = TypeVar("T")
Start = Annotated[int, Query(ge=0, le=10**6)]
_TABLES = 30


@dataclass(frozen=True)
class Page(Generic[T]):
    items: Sequence[T]
    back: str | None
    onward: str | None


def page_by_name(here: Visit, text: str, kind: str | None, right: Right | None, after: str) -> Page[Outline]:
    """Its way back leads to the first page."""
    found = here.app.outlines.search(here.me, text, kind, right, after, _TABLES + 1)
    onward = here.url_with(after=found[_TABLES - 1].name) if len(found) > _TABLES else None
    return Page(found[:_TABLES], here.url_with(after=None) if after else None, onward)


def page_of(items: Sequence[T], start: int, size: int, url_at: Callable[[int], str]) -> Page[T]:
    end = start + size
    return Page(items[start:end], url_at(max(start - size, 0)) if start else None, url_at(end) if items[end:] else None)
