"""A follower's place in a stream. Ids commit in order, so the last one that it has passed says all."""

import re
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import AwareDatetime, TypeAdapter, ValidationError

from fondaco.core.clock import to_micros
from fondaco.core.errors import FondacoError, InvalidRequest
from fondaco.streams.contents import Contents
from fondaco.tables.files import ID, INGESTED_AT, SYSTEM_FIELDS, read_files
from fondaco.tables.models import Table
from fondaco.tables.storage import Storage

_CURSOR = re.compile(r"(\w+)_([0-9]{1,18})")
_MOMENT = TypeAdapter[datetime](AwareDatetime)


class CursorExpired(FondacoError):
    code = "cursor_expired"
    status = 410

    def __init__(self, why: str) -> None:
        super().__init__(f"The cursor has expired: {why}. Follow from `start` for all that is kept.")


def cursor_at(table: Table, position: int) -> str:
    return f"{table.id}_{position}"


def is_of(table: Table, written: str) -> bool:
    return written.startswith(f"{table.id}_")


def position_of(written: str, table: Table, contents: Contents, storage: Storage) -> int:
    """Of a cursor, `start`, `now` or a time."""
    if written in ("start", "now"):
        return contents.first_id - 1 if written == "start" else contents.last_id
    if found := _CURSOR.fullmatch(written):
        if not is_of(table, written) or int(found[2]) > contents.last_id:
            raise CursorExpired("it is of another stream, or of an earlier one of this name")
        require_kept(int(found[2]), table, contents)
        return int(found[2])
    try:
        # A bare number would be read as seconds since 1970.
        moment = _MOMENT.validate_python(written if ":" in written else None).astimezone(UTC)
    except (ValidationError, OverflowError):
        raise InvalidRequest("Follow from `start`, `now`, a cursor, or a time such as 2027-01-31T09:00Z.") from None
    first = [file for file in contents.files if file.last_micros >= to_micros(moment)][:1]
    held = [*read_files(storage, contents.snapshot.dataset, first, pa.schema(SYSTEM_FIELDS)), contents.tail]
    since = pc.field(INGESTED_AT) >= pa.scalar(moment, SYSTEM_FIELDS[1].type)
    later = [rows.select([ID, INGESTED_AT]).filter(since) for rows in held if rows]
    return int(min((rows[ID][0].as_py() - 1 for rows in later if rows), default=contents.last_id))


def require_kept(position: int, table: Table, contents: Contents) -> None:
    """Events that were erased are not missed."""
    is_erased = contents.snapshot.removal > position and not table.retention_days
    if position < contents.first_id - 1 and not is_erased:
        raise CursorExpired("events after it have passed the stream's retention")
