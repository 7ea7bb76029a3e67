"""The part of a long list that is asked for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Select

T = TypeVar("T")
S = TypeVar("S", bound=Select[*tuple[Any, ...]])


@dataclass(frozen=True)
class Window:
    # In lower case, as names are.
    search: str = ""
    offset: int = 0
    limit: int | None = None

    def finds(self, name: ColumnElement[str]) -> ColumnElement[bool]:
        return name.contains(self.search, autoescape=True)

    def onto(self, query: S, name: ColumnElement[str]) -> S:
        """Searched and ordered by `name`, and then cut."""
        return query.where(self.finds(name)).order_by(name).offset(self.offset).limit(self.limit)

    def cut(self, entries: Iterable[T]) -> Iterator[T]:
        return islice(entries, self.offset, None if self.limit is None else self.offset + self.limit)


WHOLE = Window()
