from collections.abc import Sequence
from datetime import datetime
from typing import Any

from fondaco.client.connection import Noun, path
from fondaco.client.records import Record


class Recommendation(Record, frozen=True):
    id: str
    kind: str
    subject: str
    state: str
    summary: str
    saved_bytes: int
    saved_seconds: float
    is_proven: bool
    change: dict[str, Any]
    evidence: dict[str, Any]
    created_at: datetime
    decided_at: datetime | None
    decided_by: str | None


class Check(Record, frozen=True):
    advice: list[Recommendation]
    postponed: list[str]
    trial_seconds_left: float


class Automation(Record, frozen=True):
    owner: str
    enabled_by: str | None


class Advice(Noun):
    def list(self, *, state: str = "open", limit: int = 100) -> Sequence[Recommendation]:
        """Newest first. `state` is open, accepted, rejected, withdrawn or all."""
        return self._api.items(path("advice"), "advice", Recommendation, state=state, limit=limit)

    def get(self, advice_id: str) -> Recommendation:
        return self._api.call("GET", path("advice", advice_id), Recommendation)

    def check(self) -> Check:
        """Look now, with trials as far as the budget allows."""
        return self._api.call("POST", path("advice", "check"), Check)

    def accept(self, advice_id: str) -> Recommendation:
        """Apply it with your rights, if it still holds."""
        return self._api.call("POST", path("advice", advice_id, "accept"), Recommendation)

    def reject(self, advice_id: str) -> Recommendation:
        """It is not offered again."""
        return self._api.call("POST", path("advice", advice_id, "reject"), Recommendation)

    def automate(self, enabled: bool = True, *, owner: str | None = None) -> Automation:
        """Let proven advice on your tables, or a group's, apply itself with your rights."""
        return self._api.call("PUT", path("advice", "automation"), Automation, {"enabled": enabled, "owner": owner})

    def automation(self) -> Sequence[Automation]:
        return self._api.items(path("advice", "automation"), "automation", Automation)
