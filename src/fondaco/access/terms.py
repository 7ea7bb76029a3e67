"""The limits on a grant, as they are stored."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from fondaco.tables.paths import Keys, Path


class Binding(Struct, frozen=True):
    """What a name in a filter meant when it was written. Both are empty if the table had no such column yet."""

    path: Path = ()
    type: str = ""


class RowFilter(Struct, frozen=True):
    # One expression that has passed the SQL guard.
    sql: str
    names: dict[str, Binding]
    author_id: str
    # An owner could lift a mask, so a filter of theirs may look beneath one.
    by_owner: bool
    written_at: datetime


class Terms(Struct, frozen=True, omit_defaults=True):
    written_columns: list[str | list[str | None]] | None = None
    # Each covers everything beneath it. None is every column.
    paths: list[Keys] | None = None
    filter: RowFilter | None = None
    onward: bool = False
    # A table's id. The grant ends when another table is built under its name.
    build: str | None = None
    # The id of the agreement that it stands for.
    agreement: str | None = None
    # The name of the share that it is a part of.
    share: str | None = None

    @property
    def is_limited(self) -> bool:
        return self.paths is not None or self.filter is not None


def covers(paths: Iterable[Keys] | None, keys: Keys) -> bool:
    return paths is None or any(keys[: len(path)] == path for path in paths)


def beneath(paths: Iterable[Keys], keys: Keys) -> list[Keys]:
    return [path for path in paths if path[: len(keys)] == keys]
