"""How far a source has been read. A bookmark moves in the same commit as the events that it covers."""

from collections.abc import Iterable, Sequence

from sqlalchemy import ColumnElement, Connection, delete, select

from fondaco.core.database import Database
from fondaco.core.rows import RowStatements
from fondaco.streams.schema import bookmarks
from fondaco.streams.submissions import Submission


class Bookmarks:
    """A key starts with its stream's id and a slash. What a value means is up to the source."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._rows = RowStatements(bookmarks, database.engine.dialect)

    def get(self, key: str) -> bytes | None:
        with self._database.read() as db:
            value: bytes | None = db.scalar(select(bookmarks.c.value).where(bookmarks.c.key == key))
        return value

    def under(self, prefix: str, after: str = "", limit: int | None = None) -> dict[str, bytes]:
        """In the order of their keys. `prefix` ends in a slash."""
        wanted = select(bookmarks).where(_under(prefix), bookmarks.c.key > after).order_by(bookmarks.c.key)
        with self._database.read() as db:
            return {row.key: row.value for row in db.execute(wanted.limit(limit))}

    def of(self, db: Connection, group: Iterable[Submission]) -> dict[str, bytes]:
        return {row[0]: row[1] for row in self._rows.get(db, [move.key for each in group for move in each.moves])}

    def save(self, db: Connection, group: Sequence[Submission]) -> None:
        self._rows.upsert(db, list({move.key: move.after for each in group for move in each.moves}.items()))

    def purge(self, db: Connection, table_id: str) -> None:
        db.execute(delete(bookmarks).where(_under(f"{table_id}/")))


def _under(prefix: str) -> ColumnElement[bool]:
    assert prefix.endswith("/")
    # "0" follows "/", so this range holds every key with the prefix, in any script.
    return (bookmarks.c.key >= prefix) & (bookmarks.c.key < f"{prefix[:-1]}0")
