"""What a backup says of itself. Checksums lead from its manifest to every file."""

import hashlib
import secrets
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from fondaco.backups.models import Backup, BackupDamaged
from fondaco.core.migrations import DataTooNew

FORMAT = 1
ID_PATTERN = r"\d{8}T\d{6}Z-[0-9a-f]{8}"
# No part starts with a dot, so a key cannot lead out of its folder.
Key = Annotated[str, Meta(pattern=r"^\w[\w.=-]*(/\w[\w.=-]*)*\Z")]


class Stored(Struct, frozen=True, array_like=True):
    key: Key
    size: int
    sha256: str


class CopiedFile(Struct, frozen=True, array_like=True):
    name: Key
    # When the original was last changed, in nanoseconds.
    stamp: int
    copy: Stored


class CopiedDataset(Struct, frozen=True):
    key: Key
    # -1 if it has only files that await their first commit.
    version: int
    # A list of `CopiedFile`.
    index: Stored
    files: int
    bytes: int


class CopiedTable(Struct, frozen=True):
    name: str
    columns: list[str]
    rows: Stored


class CopiedDatabase(Struct, frozen=True):
    format: str
    tables: list[CopiedTable]


class Erasures(Struct, frozen=True):
    """How far erasure had come."""

    ended: int
    # Of the progress of those under way.
    running: str


class Manifest(Struct, frozen=True):
    id: Annotated[str, Meta(pattern=rf"^{ID_PATTERN}\Z")]
    at: datetime
    version: str
    installation: str
    erasures: Erasures
    key_check: str
    secret_key: Stored | None
    databases: dict[str, CopiedDatabase]
    # A list of `CopiedDataset`.
    datasets: Stored
    files: int
    bytes: int
    copied_bytes: int

    def shown(self, erasures_ended: int) -> Backup:
        sizes = {"files": self.files, "bytes": self.bytes, "copied_bytes": self.copied_bytes}
        is_behind = self.erasures.ended < erasures_ended
        return Backup.model_validate(dict(id=self.id, state="done", at=self.at, predates_erasure=is_behind, **sizes))


class _Envelope(Struct):
    format: int
    sha256: str
    backup: msgspec.Raw


def new_backup_id(now: datetime) -> str:
    return f"{now:%Y%m%dT%H%M%SZ}-{secrets.token_hex(4)}"


def encoded(manifest: Manifest) -> bytes:
    body = msgspec.json.encode(manifest)
    return msgspec.json.encode(_Envelope(FORMAT, hashlib.sha256(body).hexdigest(), msgspec.Raw(body)))


def decoded(data: bytes, name: str) -> Manifest:
    try:
        envelope = msgspec.json.decode(data, type=_Envelope)
        if envelope.format > FORMAT:
            raise DataTooNew(f"A later version of Fondaco made the backup {name}. Upgrade Fondaco.")
        if hashlib.sha256(envelope.backup).hexdigest() == envelope.sha256:
            return msgspec.json.decode(envelope.backup, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError):
        pass
    raise BackupDamaged(f"The manifest {name} is damaged. Use another backup, or delete this file.")
