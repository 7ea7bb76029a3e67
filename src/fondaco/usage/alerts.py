"""Tells a stream's owners when it behaves unlike its own past. Nobody sets a threshold."""

import threading
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Row, delete, func, insert, select

from fondaco.core.clock import from_micros, to_micros
from fondaco.core.notifications.posting import notify
from fondaco.core.store import Store
from fondaco.identity.principals import people_of
from fondaco.streams.datasets import RETRACTED, TOMBSTONE, raw_of
from fondaco.streams.inbox import Inbox
from fondaco.tables import catalog
from fondaco.tables.schema import tables
from fondaco.transformer.schema import schema_versions
from fondaco.usage.records import Records
from fondaco.usage.schema import alerts

_PAST, _DAY, _HOUR = timedelta(days=28), timedelta(days=1), timedelta(hours=1)
_SHORTEST_SILENCE = timedelta(minutes=15)
_LISTED_COLUMNS = 10
_RETYPED = "stream.column_retyped"

# A slot is ten minutes. Both slots and hours count back from now, so hour 0 is the last sixty minutes.
_HABITS = f"""
WITH slots AS (
    SELECT table_id, greatest($now - epoch_us(ended_at), 0) // 600000000 AS slot,
        coalesce(sum(events) FILTER (outcome = 'ok'), 0) AS taken,
        coalesce(sum(events) FILTER (outcome NOT IN ('ok', '{RETRACTED}', '{TOMBSTONE}')), 0) AS refused,
        min(started_at) FILTER (outcome = 'ok') AS first_at, max(ended_at) FILTER (outcome = 'ok') AS last_at
    FROM ingests WHERE started_at >= to_timestamp($since / 1e6) GROUP BY ALL
), rhythms AS (
    SELECT table_id, count(*) AS active_slots, max(last_at) AS last_at, max(pause, 2)[2] AS usual_pause
    FROM (
        SELECT *, epoch(first_at - lag(last_at) OVER (PARTITION BY table_id ORDER BY slot DESC)) AS pause
        FROM slots WHERE taken > 0
    ) GROUP BY table_id
), hours AS (
    SELECT table_id, slot // 6 AS hour, sum(taken)::BIGINT AS taken, sum(refused)::BIGINT AS refused
    FROM slots GROUP BY ALL
), volumes AS (
    SELECT table_id, max(hour) AS hours, count(*) FILTER (hour > 0 AND taken > 0) AS active_hours,
        max(taken) FILTER (hour = 0) AS taken, max(refused) FILTER (hour = 0) AS refused,
        (max(taken, 2) FILTER (hour > 0))[2] AS busiest,
        quantile_disc(taken, 0.05) FILTER (hour > 0 AND taken > 0) AS quiet,
        sum(refused) FILTER (hour BETWEEN 1 AND 168) / sum(taken + refused) FILTER (hour BETWEEN 1 AND 168) AS share
    FROM hours GROUP BY table_id
)
FROM volumes LEFT JOIN rhythms USING (table_id)"""


class Habits(NamedTuple):
    table_id: str
    hours: int
    active_hours: int
    # In the last hour.
    taken: int | None
    refused: int | None
    # Events an hour, before that. The very busiest is left out, since it may be a backfill.
    busiest: int | None
    quiet: int | None
    # Of the week before, the part that was quarantined.
    share: float | None
    active_slots: int | None
    last_at: datetime | None
    # In seconds, the second longest: one outage is no habit, but two weekends are.
    usual_pause: float | None


class Alert(NamedTuple):
    table_id: str
    kind: str
    # What follows the stream's name.
    text: str
    # It is not told again if it has been since then.
    began_at: datetime


class Alerts:
    def __init__(self, store: Store, inbox: Inbox, records: Records) -> None:
        self._store = store
        self._inbox = inbox
        self._records = records
        self._up_since = store.clock.now()

    def run(self, _stopping: threading.Event | None = None) -> None:
        now = self._store.clock.now()
        with self._store.read() as db:
            if not catalog.where(db, catalog.IS_STREAM, catalog.LIVE, order_by="id", limit=1):
                return
            told = {(row.table_id, row.kind): row.told_at for row in db.execute(select(alerts))}
        self._tell_of_new_types(now)
        found = self._records.wait_for(
            self._records.select(_HABITS, {"now": to_micros(now), "since": to_micros(now - _PAST)})
        )
        for habits in (Habits(**row) for row in found.to_pylist()):
            for alert in (*self._silence(habits, now), *self._volume(habits, now), *_quarantine(habits, now)):
                if (told_at := told.get(alert[:2])) is None or told_at < alert.began_at:
                    self._tell(alert.table_id, alert.kind, alert.text)

    def _silence(self, habits: Habits, now: datetime) -> Iterator[Alert]:
        if not habits.last_at or (habits.active_slots or 0) < 6:
            return
        patience = max(1.5 * timedelta(seconds=habits.usual_pause or 0), _SHORTEST_SILENCE)
        # Nobody could send while the server was down, and the newest events may await their flush.
        if now - habits.last_at > patience and now - self._up_since > _SHORTEST_SILENCE:
            last_at = max(habits.last_at, from_micros(self._inbox.lane(raw_of(habits.table_id)).last_micros))
            if now - last_at > patience:
                text = f"has taken no event since {last_at:%Y-%m-%d %H:%M} UTC, which is longer than it usually pauses."
                yield Alert(habits.table_id, "stream.silent", text, last_at)

    def _volume(self, habits: Habits, now: datetime) -> Iterator[Alert]:
        taken, busiest, quiet = habits.taken or 0, habits.busiest or 0, habits.quiet or 0
        if habits.hours < 24 or habits.active_hours < 6:
            return
        if taken > max(3 * busiest, busiest + 100):
            text = f"took {taken:,} events in the last hour. Its busy hours have {busiest:,}."
            yield Alert(habits.table_id, "stream.volume_jumped", text, now - _DAY)
        is_steady = habits.active_hours >= 0.95 * habits.hours and quiet >= 100
        if is_steady and 0 < taken < quiet / 5 and now - self._up_since > _HOUR:
            text = f"took only {taken:,} events in the last hour. Its quiet hours have {quiet:,}."
            yield Alert(habits.table_id, "stream.volume_dropped", text, now - _DAY)

    def _tell_of_new_types(self, now: datetime) -> None:
        versions = schema_versions.c
        seen = select(alerts.c.version).where(alerts.c.table_id == versions.table_id, alerts.c.kind == _RETYPED)
        # A first version only adds.
        new = select(schema_versions).where(
            versions.at > now - _PAST, versions.version > func.coalesce(seen.scalar_subquery(), 1)
        )
        by_table: dict[str, list[Row[*tuple[Any, ...]]]] = {}
        with self._store.read() as db:
            for row in db.execute(new.order_by(versions.version)):
                by_table.setdefault(row.table_id, []).append(row)
        for table_id, rows in by_table.items():
            changes = [each for row in rows for each in row.changes if each["change"] == "retyped"]
            listed = [f"{each['table']}.{each['column']} from {each['was']} to {each['type']}" for each in changes]
            more = f", and {len(listed) - _LISTED_COLUMNS} more" * (len(listed) > _LISTED_COLUMNS)
            text = f"has changed a column's type: {', '.join(listed[:_LISTED_COLUMNS])}{more}."
            self._tell(table_id, _RETYPED, text if changes else None, rows[-1].version)

    def _tell(self, table_id: str, kind: str, text: str | None, version: int | None = None) -> None:
        with self._store.transaction() as tx:
            for table in catalog.where(tx.db, tables.c.id == table_id):
                tx.db.execute(delete(alerts).filter_by(table_id=table_id, kind=kind))
                tx.db.execute(insert(alerts).values(table_id=table_id, kind=kind, told_at=tx.now, version=version))
                if text and not table.dropped_at:
                    notify(tx, people_of(tx.db, [table.owner_id]), kind, table.name, f"{table.name} {text}")


def _quarantine(habits: Habits, now: datetime) -> Iterator[Alert]:
    """Junk that has always come is told once; after that, only a rise of its share."""
    if not (refused := habits.refused):
        return
    share, usual = refused / (refused + (habits.taken or 0)), habits.share or 0
    if not usual or (refused >= 10 and share > min(3 * usual, usual + 0.25)):
        text = f"has quarantined {refused:,} of the last hour's events ({share:.1%}). See `fondaco quarantine list`."
        yield Alert(habits.table_id, "stream.quarantine_grew", text, now - _DAY)
