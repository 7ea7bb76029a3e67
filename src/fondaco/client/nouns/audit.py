from collections.abc import Sequence
from datetime import datetime
from typing import Any

from fondaco.client.connection import Noun, path
from fondaco.client.records import Record


class AuditRecord(Record, frozen=True):
    position: int
    at: datetime
    actor: str
    action: str
    subject: str
    details: dict[str, Any]


class Audit(Noun):
    def list(
        self, *, limit: int = 100, before: int | None = None, actor: str | None = None, subject: str | None = None
    ) -> Sequence[AuditRecord]:
        """Newest first. To page on, pass the last record's position as `before`."""
        return self._api.items(
            path("audit"), "records", AuditRecord, limit=limit, before=before, actor=actor, subject=subject
        )
