"""Chooses a backup, and fills an installation from it or from one that has stopped."""

from collections.abc import Callable, Iterator
from itertools import chain

from fondaco.backups import dumps, facts
from fondaco.backups.blocks import blocks_of
from fondaco.backups.cuts import cut_of
from fondaco.backups.filling import IncomingDataset, IncomingFile, fill
from fondaco.backups.manifest import Manifest
from fondaco.backups.models import Installation, Transfer
from fondaco.backups.outline import Outline
from fondaco.backups.place import Place
from fondaco.backups.rows import snapshot_of
from fondaco.core.errors import Conflict, NotFound
from fondaco.core.vault import WrongSecretKey


def choose(place: Place, backup_id: str | None, with_erased: bool) -> Manifest:
    """The newest, unless one is named."""
    ids, whole = place.ids(), place.manifests()
    if not ids or (backup_id and backup_id not in ids):
        named = f"backup {backup_id[:100]!r}" if backup_id else "finished backup"
        raise NotFound(f"{place.url} holds no {named}.")
    # A damaged one that may be the newest is reported, rather than passed over in silence.
    damaged = ids - {each.id for each in whole}
    chosen = place.manifest(backup_id or max([*damaged, *(each.id for each in whole[:1])]))
    if not with_erased and any(each.erasures.ended > chosen.erasures.ended for each in whole):
        raise Conflict(
            f"People were erased after backup {chosen.id} was made, and it would bring them back. Restore a later "
            "one, or give --with-erased and erase them again."
        )
    return chosen


def key_for(place: Place, manifest: Manifest, given: str | None) -> str:
    key = given or (manifest.secret_key and b"".join(place.blocks(manifest.secret_key)).decode())
    if key and facts.key_check(key) == manifest.key_check:
        return key
    where = f"the content of {place.url}/{manifest.secret_key.key}" if manifest.secret_key else "the one that it had"
    raise WrongSecretKey(f"The backup needs its installation's secret key. Set FONDACO_SECRET_KEY to {where}.")


def restore(place: Place, manifest: Manifest, target: Installation, before_release: Callable[[], None]) -> Transfer:
    def datasets(_outline: Outline) -> Iterator[IncomingDataset]:
        for each in place.datasets(manifest):
            files = (IncomingFile(file.name, place.blocks(file.copy)) for file in place.files(each.index))
            yield IncomingDataset(each.key, each.version, files)

    return fill(target, dumps.dumped(manifest.databases, place), datasets, before_release)


def move(source: Installation, target: Installation, before_release: Callable[[], None]) -> Transfer:
    def datasets(outline: Outline) -> Iterator[IncomingDataset]:
        for key in outline.datasets(source.storage):
            if not (cut := cut_of(source.storage, outline, key)).is_empty:
                names = [each.name for each in chain(*cut.files(source.storage))]
                files = (IncomingFile(name, blocks_of(source.storage, f"{key}/{name}")) for name in names)
                yield IncomingDataset(key, cut.version, files)

    with snapshot_of(source.databases) as databases:
        return fill(target, databases, datasets, before_release)
