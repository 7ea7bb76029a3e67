"""Removes old backups, and the files that no remaining one needs. It is safe beside a backup that is being made."""

import re
from collections.abc import Sequence
from contextlib import suppress

from fondaco.backups.manifest import ID_PATTERN, Manifest, Stored
from fondaco.backups.models import BackupDamaged
from fondaco.backups.place import Place


def prune(place: Place, just_made: str, keep: int | None, overdue_erasures: int) -> list[str]:
    """Returns the ids of those removed. The newest stays, and so does the one just made."""
    found = place.manifests()
    removed = [
        each.id
        for age, each in enumerate(found)
        if age and each.id != just_made and (age >= (keep or len(found)) or each.erasures.ended < overdue_erasures)
    ]
    for backup_id in removed:
        place.withdraw(backup_id)
    place.give_up_abandoned()
    # What a damaged backup needs cannot be told, so files stay until it has gone.
    with suppress(BackupDamaged, FileNotFoundError):
        _sweep(place)
    return removed


def _sweep(place: Place) -> None:
    known = place.ids()
    indexes = _indexes(place, [place.manifest(each) for each in known])

    def is_over(writer: str) -> bool:
        if not re.fullmatch(ID_PATTERN, writer):
            return False
        # In this order, since a backup's manifest appears before its sign of life goes.
        return writer in known or not (place.is_being_made(writer) or writer in place.ids())

    for key in place.sizes("databases"):
        if (writer := key.rpartition("/")[2]) not in known and is_over(writer):
            place.delete_folder(key)
    for folder in (each for table in _folders(place, "files") for each in _folders(place, table)):
        own = indexes.get(folder.removeprefix("files/"), set())
        used = {index.key for index in own} | {file.copy.key for index in own for file in place.files(index)}
        unused = {key: key.rpartition(".")[2] for key in place.sizes(folder).keys() - used}
        over = {writer for writer in set(unused.values()) if is_over(writer)}
        for key in (key for key, writer in unused.items() if writer in over):
            place.delete(key)


def _folders(place: Place, folder: str) -> list[str]:
    return [key for key, size in place.sizes(folder).items() if size is None]


def _indexes(place: Place, manifests: Sequence[Manifest]) -> dict[str, set[Stored]]:
    found: dict[str, set[Stored]] = {}
    for dataset in (dataset for each in manifests for dataset in place.datasets(each)):
        found.setdefault(dataset.key, set()).add(dataset.index)
    return found
