from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from fondaco.client.connection import Noun, path
from fondaco.client.records import Record

State = Literal["open", "confirmed", "rejected", "inherited"]
Paths = Sequence[str | Sequence[str | None]] | str | None


class Finding(Record, frozen=True):
    table: str
    path: str | list[str]
    kind: str
    state: State
    confidence: float
    rule: str
    version: str
    found_at: datetime
    decided_by: str | None
    decided_at: datetime | None


class Holding(Record, frozen=True):
    table: str
    path: str | list[str]
    kind: str
    state: State
    clear_for: list[str]
    masked_for: list[str]


class RuleFile(Record, frozen=True):
    name: str
    version: str
    text: str


class PersonalData(Noun):
    def findings(self, table: str | None = None, *, state: State | None = None, limit: int = 1000) -> Sequence[Finding]:
        return self._api.items(path("pii", "findings"), "findings", Finding, table=table, state=state, limit=limit)

    def rescan(self, table: str) -> Sequence[Finding]:
        """Scan it now. Returns all of its findings."""
        return self._post(table, "scan")

    def confirm(
        self,
        table: str,
        paths: Paths = None,
        *,
        method: str | None = None,
        unmasked_for: Sequence[str] | None = None,
        kind: str | None = None,
    ) -> Sequence[Finding]:
        """Mask these fields, or else every open finding, for all but the owner. With `kind`, any field will do."""
        return self._post(table, "confirm", paths=_listed(paths), method=method, unmasked_for=unmasked_for, kind=kind)

    def reject(self, table: str, paths: Paths = None) -> Sequence[Finding]:
        """These fields, or else all with an open finding, hold no personal data."""
        return self._post(table, "reject", paths=_listed(paths))

    def inventory(self, table: str | None = None, *, kind: str | None = None, limit: int = 1000) -> Sequence[Holding]:
        """Where personal data is, in what you manage, and who can read it."""
        return self._api.items(path("pii", "inventory"), "fields", Holding, table=table, kind=kind, limit=limit)

    def rules(self) -> Sequence[RuleFile]:
        return self._api.items(path("pii", "rules"), "files", RuleFile)

    def add_rules(self, text: str) -> RuleFile:
        """For administrators. It replaces the file of its name."""
        return self._api.call("POST", path("pii", "rules"), RuleFile, {"text": text})

    def delete_rules(self, name: str) -> None:
        self._api.do("DELETE", path("pii", "rules", name))

    def _post(self, table: str, verb: str, **body: Any) -> Sequence[Finding]:
        return self._api.call("POST", path("pii", "tables", table, verb), dict[str, list[Finding]], body)["findings"]


def _listed(paths: Paths) -> Paths:
    return [paths] if isinstance(paths, str) else paths
