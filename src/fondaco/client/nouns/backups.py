from collections.abc import Sequence
from datetime import datetime

from fondaco.client.connection import Noun, path
from fondaco.client.records import Record


class Backup(Record, frozen=True):
    id: str
    state: str
    at: datetime
    files: int | None
    bytes: int | None
    copied_bytes: int | None
    predates_erasure: bool
    error: str | None


class Backups(Noun):
    """For the operator, at the place that the server's settings name."""

    def start(self) -> Backup:
        """It goes on in the background; `list` shows how it ends."""
        return self._api.call("POST", path("backups"), Backup)

    def list(self) -> Sequence[Backup]:
        """Newest first."""
        return self._api.items(path("backups"), "backups", Backup)
