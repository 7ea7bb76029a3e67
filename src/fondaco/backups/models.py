from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import Field

from fondaco.core.database import Database
from fondaco.core.errors import FondacoError
from fondaco.core.models import Model
from fondaco.tables.storage import Storage

# In the order in which they are copied.
DATABASES = ("inbox", "control")


class BackupFailed(FondacoError):
    code = "backup_failed"


class BackupDamaged(FondacoError):
    code = "backup_damaged"


class Overtaken(BackupFailed):
    """What is stored does not fit together. On a running system that may pass, so it is tried again."""


@dataclass(frozen=True)
class Installation:
    """In either shape."""

    databases: Mapping[str, Database]
    storage: Storage
    secret_key: str
    # Whether the key lies in the data directory, rather than being given by a setting.
    holds_key: bool


class Backup(Model, frozen=True):
    id: str
    state: Literal["queued", "running", "failed", "done"]
    at: datetime = Field(description="Once it is done, it holds all that was acknowledged before this time.")
    files: int | None = None
    bytes: int | None = None
    copied_bytes: int | None = Field(default=None, description="The rest was there from earlier backups.")
    predates_erasure: bool = Field(default=False, description="It may hold people who have been erased since.")
    error: str | None = None


class Transfer(Model, frozen=True):
    """What a restore or a move has written and verified."""

    rows: int
    delta_tables: int
    files: int
    bytes: int

    def __str__(self) -> str:
        files = f"{self.files:,} files of {self.bytes:,} bytes"
        return f"{self.rows:,} rows, and {self.delta_tables:,} Delta tables with {files}"
