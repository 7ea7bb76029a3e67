"""A folder or a bucket's prefix that holds backups.

manifests/ID.json         written last: a backup exists once this does
partial/ID.json           a sign of life from one that is being made
databases/ID/             its rows
files/DATASET/NAME.ID     a file that this backup copied first, and that later ones share
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TypeVar

import msgspec

from fondaco.backups import manifest as manifests
from fondaco.backups.blocks import blocks_of, checksum
from fondaco.backups.manifest import ID_PATTERN, CopiedDataset, CopiedFile, Manifest, Stored
from fondaco.backups.models import BackupDamaged, Overtaken
from fondaco.core.errors import InvalidRequest, NotFound
from fondaco.core.settings import S3Settings
from fondaco.tables.storage import Storage

T = TypeVar("T")
_ABANDONED_AFTER = timedelta(hours=1)


class Place:
    def __init__(self, storage: Storage, prefix: str = "") -> None:
        self.storage = storage
        self.url = storage.location(prefix).rstrip("/")
        self._prefix = prefix and f"{prefix}/"

    @classmethod
    def at(cls, address: str, s3: S3Settings, *, create: bool = False) -> "Place":
        if re.fullmatch(r"s3://[^/\s]+(/\S*)?", address):
            from fondaco.tables.bucket import Bucket

            return cls(Bucket(address, s3))
        if "://" in address or not address:
            raise InvalidRequest("Backups lie in a folder, or in a bucket that is given as s3://bucket/prefix.")
        folder = Path(address).expanduser().resolve()
        if create:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not folder.is_dir():
            raise NotFound(f"There is no folder {folder}.")
        return cls(Storage(str(folder)))

    def put(self, key: str, blocks: Iterable[bytes]) -> Stored:
        if self.storage.is_local:
            # The place itself may be someone's own folder and open to others; what is inside it is not.
            path = Path(self.storage.url)
            for part in (self._prefix + key).split("/")[:-1]:
                (path := path / part).mkdir(mode=0o700, exist_ok=True)
        with self.storage.create(self._prefix + key) as sink:
            if self.storage.is_local:
                Path(self.url, key).chmod(0o600)
            return Stored(key, *checksum(blocks, sink.write))

    def blocks(self, stored: Stored) -> Iterator[bytes]:
        """It raises after the last block if they were not what had been written."""
        digest = hashlib.sha256()
        try:
            for block in blocks_of(self.storage, self._prefix + stored.key):
                digest.update(block)
                yield block
        except FileNotFoundError:
            raise BackupDamaged(f"{self.url}/{stored.key} is missing. Use another backup.") from None
        if digest.hexdigest() != stored.sha256:
            raise BackupDamaged(f"{self.url}/{stored.key} does not match its checksum. Use another backup.")

    def datasets(self, manifest: Manifest) -> list[CopiedDataset]:
        return self._decoded(manifest.datasets, list[CopiedDataset])

    def files(self, index: Stored) -> list[CopiedFile]:
        return self._decoded(index, list[CopiedFile])

    def sizes(self, folder: str) -> dict[str, int | None]:
        """By key, of what lies directly in it. None for a folder."""
        return {f"{folder}/{each.base_name}": each.size for each in self.storage.list(self._prefix + folder)}

    def ids(self, folder: str = "manifests") -> set[str]:
        return {found[1] for key in self.sizes(folder) if (found := re.search(rf"/({ID_PATTERN})\.json$", key))}

    def manifest(self, backup_id: str) -> Manifest:
        key = f"manifests/{backup_id}.json"
        return manifests.decoded(b"".join(blocks_of(self.storage, self._prefix + key)), f"{self.url}/{key}")

    def manifests(self) -> list[Manifest]:
        """Newest first, without any that is damaged."""
        found = []
        for backup_id in self.ids():
            with suppress(FileNotFoundError, BackupDamaged):
                found.append(self.manifest(backup_id))
        return sorted(found, key=lambda each: each.at, reverse=True)

    def show_life(self, backup_id: str) -> None:
        self.put(f"partial/{backup_id}.json", [b"{}"])

    def is_being_made(self, backup_id: str) -> bool:
        return self.storage.exists(f"{self._prefix}partial/{backup_id}.json")

    def give_up(self, backup_id: str) -> None:
        self.delete(f"partial/{backup_id}.json")

    def give_up_abandoned(self) -> None:
        for each in self.storage.list(f"{self._prefix}partial"):
            if re.match(ID_PATTERN, each.base_name) and each.mtime < datetime.now(UTC) - _ABANDONED_AFTER:
                self.delete(f"partial/{each.base_name}")

    def publish(self, manifest: Manifest, builds_on: Manifest | None) -> None:
        draft = self.put(f"partial/{manifest.id}.json", [manifests.encoded(manifest)])
        if self.storage.is_local:
            Path(self.url, "manifests").mkdir(mode=0o700, exist_ok=True)
        self.storage.move([self._prefix + draft.key], f"{self._prefix}manifests")
        # Pruning deletes a manifest and then looks for new ones, so one of the two sees the other.
        if builds_on and builds_on.id not in self.ids():
            self.withdraw(manifest.id)
            raise Overtaken("Another backup to this place removed the one that this builds on")

    def withdraw(self, backup_id: str) -> None:
        self.delete(f"manifests/{backup_id}.json")

    def delete(self, key: str) -> None:
        self.storage.delete(self._prefix + key)

    def delete_folder(self, key: str) -> None:
        self.storage.delete_folder(self._prefix + key)

    def _decoded(self, stored: Stored, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(b"".join(self.blocks(stored)), type=kind)
        except msgspec.DecodeError:
            raise BackupDamaged(f"{self.url}/{stored.key} is not a list of a backup's files.") from None
