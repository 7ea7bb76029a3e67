"""How far a table has been scanned for personal data. Other tenants see no field that has not been."""

from collections.abc import Iterable
from datetime import datetime, timedelta

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, bindparam, select

from fondaco.access.schema import scans
from fondaco.identity.models import Caller
from fondaco.tables.models import Table
from fondaco.tables.paths import Keys

# A judgement on fewer rows is made again each time that they double.
_ENOUGH_ROWS = 1000
_PAUSE = timedelta(minutes=1)
_OF_TABLE = select(scans.c.extent).where(scans.c.table_id == bindparam("id"))


class Scanned(Struct, frozen=True):
    # A stream's last id, or a table's version.
    mark: int = -1
    # The mark of the last sample. The other moves on when rows are only added.
    sampled_mark: int = -1
    rows: int = 0
    at: datetime | None = None
    judged: frozenset[Keys] = frozenset()
    # They had no value to judge them by.
    empty: frozenset[Keys] = frozenset()

    def withheld(self, fields: Iterable[Keys], mark: int) -> frozenset[Keys]:
        return frozenset(fields) - self.judged - (self.empty if mark == self.mark else frozenset())

    def is_thin(self, rows: int) -> bool:
        return self.rows < _ENOUGH_ROWS and rows >= max(2 * self.rows, 1)

    def is_behind_stream(self, withheld: frozenset[Keys], rows: int, now: datetime) -> bool:
        """A declared field may never get a value, so a busy stream is not searched for one at every query."""
        has_waited = bool(withheld) and (self.at is None or now - self.at > _PAUSE)
        return bool(withheld - self.empty) or has_waited or self.is_thin(rows)


class Unscanned(Exception):
    """Have the table scanned, and open it again."""

    def __init__(self, table: Table) -> None:
        self.table = table


_DECODER = msgspec.json.Decoder(Scanned)


def decoded(extent: bytes) -> Scanned:
    return _DECODER.decode(extent)


def scanned_of(db: Connection, table: Table) -> Scanned:
    return decoded(db.scalar(_OF_TABLE, {"id": table.id}) or b"{}")


def scanned_for(db: Connection, table: Table, readers: Iterable[Caller]) -> Scanned | None:
    """None unless one of them is of another tenant. A view has no values of its own."""
    is_foreign = any(each.tenant_id != table.tenant_id and table.owner_id not in each.acts_as for each in readers)
    return scanned_of(db, table) if is_foreign and table.kind != "view" else None
