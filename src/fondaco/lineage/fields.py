"""A stream's typed columns over time, and what a question about a column or a path means."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, select

from fondaco.core.errors import NotFound
from fondaco.engine.quoting import fold
from fondaco.lineage.links import Window
from fondaco.lineage.models import Question
from fondaco.tables import heads
from fondaco.tables.models import Table
from fondaco.tables.paths import Keys, Path, keys_of, parse_path
from fondaco.transformer.schema import schema_versions


class TypedColumn(NamedTuple):
    suffix: str
    name: str
    path: Path
    since: datetime
    until: datetime | None = None

    @property
    def keys(self) -> Keys:
        return keys_of(self.path)


class ColumnNotFound(NotFound):
    """Also the answer for one that the caller may not know of."""

    def __init__(self, table: str, name: str) -> None:
        super().__init__(f"{table[:300]!r} has no column or path {name[:200]!r}, or you have no access to it.")


def typed_columns(db: Connection, stream_id: str, name: str, window: Window) -> list[TypedColumn]:
    present: dict[tuple[str, str], TypedColumn] = {}
    past = []
    for version in db.execute(select(schema_versions).filter_by(table_id=stream_id).order_by("version")).all():
        for change in version.changes:
            if change["change"] in ("removed", "renamed"):
                table, _, column = (change.get("was") or f"{change['table']}.{change['column']}").rpartition(".")
                if old := present.pop((_suffix(table, name), column), None):
                    past.append(old._replace(until=version.at))
        for change in version.changes:
            if change["change"] in ("added", "renamed"):
                place = _suffix(change["table"], name), change["column"]
                present[place] = TypedColumn(*place, tuple(change["path"]), version.at)
    return [each for each in (*past, *present.values()) if window.holds(each.since, each.until)]


def keys_asked(db: Connection, table: Table, suffix: str, typed: Sequence[TypedColumn], asked: Question) -> Keys | None:
    """None if there is no such column. A path need not have one, since queries can read the payload."""
    if table.kind != "stream":
        if not (asked.column or asked.path):
            return ()
        column, *rest = [asked.column] if asked.column else keys_of(parse_path(asked.path or ""))
        # A past window may be asked about a column that is gone.
        is_there = asked.since or asked.until or heads.head_of(db, table).definition.column(column)
        return (fold(column), *rest) if is_there else None
    if asked.path:
        return keys_of(parse_path(asked.path))
    own = [each for each in typed if each.suffix == suffix]
    if asked.column:
        return next((each.keys for each in reversed(own) if each.name == fold(asked.column)), None)
    if suffix in ("", "__raw", "__latest", "__quarantine"):
        return ()
    return next((keys_of(each.path[: _last_array(each.path)]) for each in own), None)


def _last_array(path: Path) -> int:
    return max((at for at, step in enumerate(path) if step is None), default=0)


def _suffix(table: str, stream: str) -> str:
    """A stream that was restored under another name has the old one in its history."""
    return table[len(stream) :] if f"{table}__".startswith(f"{stream}__") else "".join(table.partition("__")[1:])
