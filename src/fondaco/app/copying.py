"""Backups, restores and moves by whoever holds the settings, with or without a running server."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

from fondaco.app.backends import connect, open_storage, require_finished, require_not_moved
from fondaco.app.directory import DataDirectory, write_private
from fondaco.backups import facts, restoring, upgrades
from fondaco.backups.models import DATABASES, Backup, Installation, Transfer
from fondaco.backups.place import Place
from fondaco.backups.pruning import prune
from fondaco.backups.taking import Taking
from fondaco.core.clock import Clock
from fondaco.core.errors import Conflict, InvalidRequest, NotFound
from fondaco.core.migrations import format_of
from fondaco.core.peers.installation import unrecorded
from fondaco.core.settings import Settings
from fondaco.core.vault import Vault, WrongSecretKey

# All that a restore which was cut short leaves behind, and what a new volume comes with.
_LEFT_BY_RESTORE = {"lock", "databases", "tables", "lost+found"}


class Made(NamedTuple):
    backup: Backup
    removed: list[str]
    holds_key: bool


def back_up(settings: Settings, address: str, keep: int | None = None, before_upgrade: bool = False) -> Made:
    clock = Clock()
    # What was left behind by a move would pass for the newest state, and push real backups out.
    require_not_moved(settings)
    with _existing(settings) as source:
        earlier = upgrades.kept_copy(source.storage) if before_upgrade else None
        place = Place.at(address, settings.s3, create=True)
        if place.url == str(DataDirectory(settings.data).path):
            raise InvalidRequest("The data directory cannot be its own backup. Choose another place.")
        manifest = Taking(source, place, clock).run(earlier)
        overdue = facts.overdue_erasures(source.databases["control"], clock.now(), settings.backups)
    return Made(manifest.shown(0), prune(place, manifest.id, keep, overdue), source.holds_key)


def backups_at(settings: Settings, address: str) -> list[Backup]:
    found = Place.at(address, settings.s3).manifests()
    ended = max((each.erasures.ended for each in found), default=0)
    return [each.shown(ended) for each in found]


def restore(
    settings: Settings, address: str, backup_id: str | None = None, with_erased: bool = False
) -> tuple[Backup, Transfer]:
    directory, place = DataDirectory(settings.data), Place.at(address, settings.s3)
    manifest = restoring.choose(place, backup_id, with_erased)
    key = restoring.key_for(place, manifest, settings.secret_key.get_secret_value() if settings.secret_key else None)

    def leave_key() -> None:
        if manifest.secret_key and not settings.database_url:
            write_private(directory.key_file, key)

    with ExitStack() as held:
        if not settings.database_url:
            _require_empty(directory)
            directory.claim()
            held.callback(directory.release)
        target = held.enter_context(_opened(settings, key))
        return manifest.shown(0), restoring.restore(place, manifest, target, leave_key)


def move(settings: Settings) -> Transfer:
    """From the data directory to the database and the bucket of these settings."""
    directory = DataDirectory(settings.data)
    embedded = settings.model_copy(update={"database_url": None, "storage_url": None})
    with _existing(embedded) as source, ExitStack() as held:
        directory.claim()
        held.callback(directory.release)
        target = held.enter_context(_opened(settings, source.secret_key))
        return restoring.move(source, target, lambda: write_private(directory.moved, f"{settings.storage_url}\n"))


def _require_empty(directory: DataDirectory) -> None:
    """Whether its databases and tables are those of an unfinished restore is found out once they are open."""
    allowed = _LEFT_BY_RESTORE | ({directory.key_file.name} if directory.database_file("control").exists() else set())
    if directory.path.exists() and {each.name for each in directory.path.iterdir()} - allowed:
        raise Conflict(f"{directory.path} is not empty, so nothing was written. Give a new directory.")


@contextmanager
def _existing(settings: Settings) -> Iterator[Installation]:
    directory = DataDirectory(settings.data)
    if not (settings.database_url or all(directory.database_file(name).exists() for name in DATABASES)):
        raise NotFound(f"{directory.path} is not a Fondaco data directory.")
    if (key := directory.secret_key(settings.secret_key)) is None:
        raise WrongSecretKey(f"{directory.path} has no secret key. Set FONDACO_SECRET_KEY, as for the server.")
    if not settings.database_url and directory.secret_key(None) not in (None, key):
        raise WrongSecretKey(
            f"FONDACO_SECRET_KEY differs from {directory.key_file}, and the key must stay the same. Unset the "
            "variable; or, if the server ran with it, remove that file."
        )
    with _opened(settings, key) as source:
        require_finished(control := source.databases["control"])
        with control.read() as db:
            if settings.database_url and format_of(db, "control"):
                unrecorded(db, Vault(key), settings.storage_url or "")
        yield source


@contextmanager
def _opened(settings: Settings, key: str) -> Iterator[Installation]:
    with ExitStack() as held:
        databases = {name: held.enter_context(closing(connect(settings, name))) for name in DATABASES}
        yield Installation(databases, open_storage(settings).uncached, key, holds_key=not settings.secret_key)
