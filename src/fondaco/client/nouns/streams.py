from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from msgspec import UNSET, UnsetType

from fondaco.client.connection import Noun, decode, path
from fondaco.client.records import Record


class StreamSummary(Record, frozen=True):
    name: str
    description: str
    owner: str
    retention_days: float | None
    history_days: float
    created_at: datetime


class StreamStatistics(Record, frozen=True):
    events: int
    quarantined: int
    files: int
    stored_bytes: int
    pending_bytes: int
    last_event_at: datetime | None


class CacheStatus(Record, frozen=True):
    cached_events: int
    outdated_events: int
    segments: int
    stored_bytes: int


class Stream(StreamSummary, frozen=True):
    schema: dict[str, Any] | None
    closed: bool
    rights: list[str]
    statistics: StreamStatistics | None
    location: str | None
    overrides: list[dict[str, Any]]
    dedup: dict[str, Any] | None
    latest: dict[str, Any] | None
    cluster_by: list[Any] | None
    cache: CacheStatus | None
    masks: list[dict[str, Any]] | None
    kafka: dict[str, Any] | None
    follow: dict[str, Any] | None
    notice: str | None


class DroppedTable(Record, frozen=True):
    id: str
    name: str
    dropped_at: datetime
    restorable_until: datetime


class Version(Record, frozen=True):
    version: int
    at: datetime
    operation: str


class Field(Record, frozen=True):
    path: list[str | None]
    table: str
    column: str
    type: str
    description: str
    unfit: bool
    masked: bool


class Fields(Record, frozen=True):
    fields: list[Field]
    notice: str | None


class FieldChange(Record, frozen=True):
    change: str
    path: list[str | None]
    table: str
    column: str
    type: str
    was: str | None


class SchemaVersion(Record, frozen=True):
    version: int
    at: datetime
    changes: list[FieldChange]


class Retracted(Record, frozen=True):
    events: int
    moved: bool
    through_id: int
    first_at: datetime | None
    last_at: datetime | None
    senders: list[str]
    sample: list[str]


class PartitionCheck(Record, frozen=True):
    partition: int
    first_offset: int
    next_offset: int
    lag: int
    stored: int
    empty: int
    deleted: int
    expired: int
    missing: int
    doubled: int
    examples: list[int]


class Verification(Record, frozen=True):
    stream: str
    topic: str
    ok: bool
    partitions: list[PartitionCheck]


class _Files(Record, frozen=True):
    files: dict[str, str]


class Streams(Noun):
    def create(
        self,
        name: str,
        *,
        description: str | UnsetType | None = UNSET,
        schema: Mapping[str, Any] | UnsetType | None = UNSET,
        retention_days: float | UnsetType | None = UNSET,
        history_days: float | UnsetType | None = UNSET,
        closed: bool | UnsetType | None = UNSET,
        owner: str | UnsetType | None = UNSET,
        masks: Sequence[Mapping[str, Any]] | UnsetType | None = UNSET,
        overrides: Sequence[Mapping[str, Any]] | UnsetType | None = UNSET,
        dedup: Mapping[str, Any] | UnsetType | None = UNSET,
        latest: Mapping[str, Any] | UnsetType | None = UNSET,
        cluster_by: Sequence[str | Sequence[str | None]] | UnsetType | None = UNSET,
        kafka: Mapping[str, Any] | UnsetType | None = UNSET,
        follow: Mapping[str, Any] | UnsetType | None = UNSET,
    ) -> Stream:
        """Create the stream, or change it. What is omitted stays as it is; None clears."""
        settings = {
            "description": description,
            "schema": schema,
            "retention_days": retention_days,
            "history_days": history_days,
            "closed": closed,
            "owner": owner,
            "masks": masks,
            "overrides": overrides,
            "dedup": dedup,
            "latest": latest,
            "cluster_by": cluster_by,
            "kafka": kafka,
            "follow": follow,
        }
        return self._api.call("PUT", path("streams", name), Stream, settings)

    change = create

    def list(self, *, prefix: str = "", page_size: int = 1000) -> Iterator[StreamSummary]:
        """All on which you have a right, by name, fetched a page at a time. `prefix` starts with the tenant."""
        return self._api.pages(path("streams"), "streams", StreamSummary, prefix=prefix, limit=page_size)

    def describe(self, name: str) -> Stream:
        return self._api.call("GET", path("streams", name), Stream)

    def delete(self, name: str) -> DroppedTable:
        """It can be restored for as long as its history is kept."""
        return self._api.call("DELETE", path("streams", name), DroppedTable)

    def dropped(self) -> Sequence[DroppedTable]:
        return self._api.items(path("dropped-tables"), "tables", DroppedTable)

    def restore(self, name: str, *, id: str | None = None, to: str | None = None) -> Stream:
        """`id` picks among several dropped under this name; `to` gives it a new one."""
        return self._api.call("POST", path("dropped-tables", name, "restore"), Stream, {"id": id, "to": to})

    def flush(self, name: str, *, typed: bool = False) -> None:
        """Move what is acknowledged into Delta now and, with `typed`, into the cache. Queries never need this."""
        b"".join(self._api.stream(path("streams", name, "flush") + ("?typed=true" if typed else ""), {}))

    def fields(self, name: str) -> Fields:
        """Where each path of the events is to be found."""
        return self._api.call("GET", path("streams", name, "fields"), Fields)

    def field_history(self, name: str, *, limit: int = 100) -> Sequence[SchemaVersion]:
        """How the typed tables changed, newest first."""
        return self._api.items(path("streams", name, "fields", "history"), "versions", SchemaVersion, limit=limit)

    def models(self, name: str, target: str, **options: str | None) -> dict[str, str]:
        """Generated SQL, LookML, dbt models or JSON Schema, by file name."""
        return self._api.call("GET", path("streams", name, "models"), _Files, None, target=target, **options).files

    def retract(
        self,
        name: str,
        *,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        sender: str | None = None,
        where: str | None = None,
        through_id: int | None = None,
        reason: str | UnsetType = UNSET,
        confirm: bool = False,
    ) -> Retracted:
        """A preview of the events that meet every condition. With `confirm`, they move to the quarantine."""
        chosen = {"since": since, "until": until, "sender": sender, "where": where, "through_id": through_id}
        request = {**chosen, "reason": reason, "confirm": confirm}
        return decode(b"".join(self._api.stream(path("streams", name, "retract"), request)), Retracted)

    def verify(self, name: str) -> Verification:
        """Reconcile the offsets of the stream's Kafka topic with what is stored."""
        return decode(b"".join(self._api.stream(path("streams", name, "verify"), {})), Verification)

    def history(self, name: str, *, limit: int = 100) -> Sequence[Version]:
        """The versions that `AT (VERSION => n)` can name, newest first."""
        return self._api.items(path("streams", name, "history"), "versions", Version, limit=limit)
