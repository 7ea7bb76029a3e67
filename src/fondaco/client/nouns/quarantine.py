from collections.abc import Mapping, Sequence
from datetime import datetime

import msgspec

from fondaco.client.connection import Noun, decode, path
from fondaco.client.encoding import encode_event
from fondaco.client.nouns.queries import Queries
from fondaco.client.records import Record


class QuarantinedEvent(Record, frozen=True):
    id: int
    ingested_at: datetime
    code: str
    reason: str
    payload: str | None


class StillRefused(Record, frozen=True):
    id: int
    code: str
    reason: str


class Replayed(Record, frozen=True):
    replayed: int
    remaining: int
    problems: list[StillRefused]


class Discarded(Record, frozen=True):
    discarded: int


class _Rows(Record, frozen=True):
    rows: list[tuple[int, datetime, str, str, str | None]]


class Quarantine(Noun):
    def list(
        self, stream: str, *, code: str | None = None, after: int = 0, limit: int = 100
    ) -> Sequence[QuarantinedEvent]:
        """Oldest first. To page on, pass the last event's id as `after`."""
        table = ".".join('"' + part.replace('"', '""') + '"' for part in f"{stream}__quarantine".split("."))
        sql = (
            f"SELECT _id, _ingested_at, code, reason, payload FROM {table} "
            "WHERE _id > $after AND code = coalesce($code, code) ORDER BY _id LIMIT $limit"
        )
        chunks = Queries(self._api).stream(sql, {"after": after, "code": code, "limit": limit}, format="json")
        return [QuarantinedEvent(*row) for row in decode(b"".join(chunks), _Rows).rows]

    def replay(
        self,
        stream: str,
        *,
        ids: Sequence[int] | None = None,
        code: str | None = None,
        fixes: Mapping[int, object] | None = None,
    ) -> Replayed:
        """Check events again, and move those that now pass into the stream.

        `fixes` maps an id to the corrected event or its JSON text. Given alone, only those are replayed.
        """
        texts = {at: fix if isinstance(fix, str) else encode_event(fix).decode() for at, fix in (fixes or {}).items()}
        if fixes is not None and ids is None and code is None:
            # The server would take an empty set of fixes for no selection at all.
            ids = [*fixes]
        body = {"ids": ids, "code": code, "fixes": texts or msgspec.UNSET}
        return self._api.call("POST", path("streams", stream, "quarantine", "replay"), Replayed, body)

    def discard(self, stream: str, *, ids: Sequence[int] | None = None, code: str | None = None) -> Discarded:
        """Delete events for good: all of them, unless narrowed."""
        body = {"ids": ids, "code": code}
        return self._api.call("POST", path("streams", stream, "quarantine", "discard"), Discarded, body)
