"""What a window shows of a long list, with the length of the whole."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import Connection, Row, Select, func, select

from fondaco.core.window import Window

T = TypeVar("T")


@dataclass(frozen=True)
class Portion(Generic[T]):
    entries: Sequence[T]
    total: int


def portion_of(entries: Sequence[T], window: Window) -> Portion[T]:
    return Portion([*window.cut(entries)], len(entries))


def read_portion(
    db: Connection,
    query: Select[*tuple[Any, ...]],
    window: Window,
    describe: Callable[[Sequence[Row[*tuple[Any, ...]]]], Sequence[T]],
) -> Portion[T]:
    """The query brings its own order and search."""
    total = db.execute(select(func.count()).select_from(query.order_by(None).subquery())).scalar_one()
    rows = db.execute(query.offset(window.offset).limit(window.limit)).all() if total > window.offset else []
    return Portion(describe(rows) if rows else [], total)
