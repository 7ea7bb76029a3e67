"""The copy of both databases that is made before an upgrade. It lies in storage, where any node can delete it."""

from collections.abc import Mapping
from contextlib import nullcontext
from datetime import datetime, timedelta

import msgspec

from fondaco.backups import dumps
from fondaco.backups.blocks import blocks_of
from fondaco.backups.manifest import CopiedDatabase, new_backup_id
from fondaco.backups.place import Place
from fondaco.backups.rows import snapshot_of
from fondaco.backups.taking import Rows
from fondaco.core.database import Database
from fondaco.core.errors import NotFound
from fondaco.tables.storage import Storage

FOLDER = "before-upgrade"
_CONTENTS = "contents.json"


class _Copy(msgspec.Struct):
    at: datetime
    databases: dict[str, CopiedDatabase]


def keep_copy(databases: Mapping[str, Database], storage: Storage, now: datetime) -> None:
    discard_copy(storage)
    place = Place(storage, FOLDER)
    with snapshot_of(databases) as rows:
        copied = dumps.dump(rows, place, new_backup_id(now))
    place.put(_CONTENTS, [msgspec.json.encode(_Copy(now, copied))])


def kept_copy(storage: Storage) -> tuple[datetime, Rows]:
    try:
        copy = msgspec.json.decode(b"".join(blocks_of(storage, f"{FOLDER}/{_CONTENTS}")), type=_Copy)
    except (FileNotFoundError, msgspec.DecodeError):
        raise NotFound(
            "There is no copy from before an upgrade. One is kept for as long as tables keep history, or until an "
            "erasure."
        ) from None
    return copy.at, lambda: nullcontext(dumps.dumped(copy.databases, Place(storage, FOLDER)))


def discard_copy(storage: Storage) -> None:
    storage.delete_folder(FOLDER)


def expire_copy(storage: Storage, now: datetime, history: timedelta) -> None:
    """After that, the files that it goes with are gone."""
    if any(each.is_file and each.mtime < now - history for each in storage.list(FOLDER)):
        discard_copy(storage)
