"""Reconciles a topic's offsets with the rows that a stream holds."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from confluent_kafka import Consumer, KafkaError, TopicPartition
from numpy.typing import NDArray

from fondaco.sources.kafka import positions
from fondaco.sources.kafka.advancing import offset_of
from fondaco.sources.kafka.brokers import Brokers, BrokerUnavailable, Place
from fondaco.sources.kafka.fetching import READING
from fondaco.sources.kafka.models import PartitionCheck, Verification
from fondaco.sources.kafka.positions import Position
from fondaco.sources.kafka.subscriptions import Feed
from fondaco.streams.contents import Reader
from fondaco.streams.datasets import RAW, quarantine_of, raw_of
from fondaco.streams.inbox import Inbox
from fondaco.tables.files import read_files
from fondaco.tables.storage import Storage

Offsets = NDArray[np.int64]
_PLACES = pa.schema([RAW.field(name) for name in ("_source", "_partition", "_offset")])
_EXAMPLES = 10
_SILENT_SECONDS = 15


class Verifier:
    def __init__(self, brokers: Brokers, inbox: Inbox, reader: Reader, storage: Storage) -> None:
        self._brokers = brokers
        self._inbox = inbox
        self._reader = reader
        self._storage = storage

    def verify(self, feed: Feed) -> Verification:
        if isinstance(facts := self._brokers.topics([feed.topic])[feed.topic], str):
            raise BrokerUnavailable(f"The topic {feed.topic!r} cannot be read. {facts}")
        life, places = positions.life_of(feed, facts.id), [(feed.topic, at) for at in range(facts.partitions)]
        # The positions before the rows: whatever lies below them is stored by then.
        marks = positions.marks_of(self._inbox.bookmarks, feed).get(life, {})
        starts, ends = self._brokers.starts(places), self._brokers.ends(places)
        reached = {
            at: marks[at].position if at in marks else Position(*[starts[topic, at]] * 2) for topic, at in places
        }
        stored, has_deletions = self._stored(feed, life, reached)
        checks = [
            self._check(place, reached[place[1]], stored[place[1]], (starts[place], ends[place]), has_deletions)
            for place in places
        ]
        is_whole = not any(check.missing or check.doubled or check.expired for check in checks)
        return Verification(stream=feed.stream, topic=feed.topic, ok=is_whole, partitions=checks)

    def _stored(self, feed: Feed, life: str, reached: Mapping[int, Position]) -> tuple[dict[int, Offsets], bool]:
        """Each partition's stored offsets, and whether retention or an owner has ever removed rows."""
        sources = pa.array([positions.source_of(feed, life, position) for position in reached.values()])
        found: dict[int, list[Offsets]] = {at: [np.empty(0, np.int64)] for at in reached}
        both = [self._reader.latest(dataset) for dataset in (raw_of(feed.table_id), quarantine_of(feed.table_id))]
        for contents in both:
            tail = [] if contents.tail is None else [contents.tail]
            filed = read_files(self._storage, contents.snapshot.dataset, contents.files, _PLACES)
            for rows in (*tail, *filed):
                rows = rows.select(_PLACES.names).filter(pc.field("_partition") < len(reached))
                rows = rows.filter(pc.equal(rows["_source"], sources.take(rows["_partition"])))
                partitions, offsets = rows["_partition"].to_numpy(), rows["_offset"].to_numpy()
                for at in np.unique(partitions):
                    found[at].append(offsets[(partitions == at) & (offsets < reached[at].next_offset)])
        has_deletions = any(each.first_id > 1 or each.snapshot.removal for each in both)
        has_deletions |= bool(self._inbox.lane(raw_of(feed.table_id)).screen)
        return {at: np.concatenate(parts) for at, parts in found.items()}, has_deletions

    def _check(
        self, place: Place, position: Position, stored: Offsets, bounds: tuple[int, int], has_deletions: bool
    ) -> PartitionCheck:
        unique, counts = np.unique(stored, return_counts=True)
        first, end = max(position.first_offset, bounds[0]), min(position.next_offset, bounds[1])
        holes, span = holes_in(unique, first, end)
        # A hole is innocent only if the broker has no record there.
        absent = np.setdiff1d(np.fromiter(self._records(place, span), np.int64), unique)
        gone = max(position.records - position.records_before - len(unique), 0)
        deleted = gone if has_deletions else 0
        missing = max(len(absent), gone) - deleted
        doubled = unique[counts > 1]
        return PartitionCheck(
            partition=place[1],
            first_offset=position.first_offset,
            next_offset=position.next_offset,
            lag=max(bounds[1] - position.next_offset, 0),
            stored=len(unique),
            empty=holes - len(absent),
            deleted=deleted,
            expired=position.expired,
            missing=missing,
            doubled=len(doubled),
            examples=[*doubled[:_EXAMPLES].tolist(), *absent[: _EXAMPLES if missing else 0].tolist()][:_EXAMPLES],
        )

    def _records(self, place: Place, span: range) -> Iterator[int]:
        """The offsets at which the broker has records."""
        if not span:
            return
        with closing(Consumer({**self._brokers.settings, **READING, "group.id": "unused"})) as consumer:
            consumer.assign([TopicPartition(*place, span.start)])
            heard_at = time.monotonic()
            while time.monotonic() < heard_at + _SILENT_SECONDS:
                for record in consumer.consume(500, 0.05):
                    if (error := record.error()) and error.code() != KafkaError._PARTITION_EOF:
                        raise BrokerUnavailable(f"The topic {place[0]!r} cannot be read: {error.str()}")
                    if error or offset_of(record) >= span.stop:
                        return
                    heard_at = time.monotonic()
                    yield offset_of(record)
        raise BrokerUnavailable("The cluster stopped answering. Try again.")


def holes_in(stored: Offsets, first: int, end: int) -> tuple[int, range]:
    """How many offsets are not stored, and the span that they lie in. A compacted topic has too many to list."""
    edges = np.concatenate([[first - 1], stored[(stored >= first) & (stored < end)], [end]])
    if not len(gaps := np.flatnonzero(np.diff(edges) > 1)):
        return 0, range(0)
    return end - first - (len(edges) - 2), range(edges[gaps[0]] + 1, edges[gaps[-1] + 1])
