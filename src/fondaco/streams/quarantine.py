"""Takes events out of the quarantine: into the stream after a fix, or away for good."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from fondaco.access import rights
from fondaco.core.settings import StreamSettings
from fondaco.core.store import Store
from fondaco.identity.models import Caller
from fondaco.streams.datasets import QUARANTINE, quarantine_of, raw_of
from fondaco.streams.flusher import Flusher
from fondaco.streams.inbox import Append, Inbox, Removal, Submission
from fondaco.streams.models import Discarded, Replayed, ReplayRequest, Selection, StillRefused
from fondaco.streams.parsing import Parser
from fondaco.streams.service import schema_text
from fondaco.streams.validation import validator_for
from fondaco.tables import catalog
from fondaco.tables.files import ID, read_files
from fondaco.tables.models import Table
from fondaco.tables.storage import Storage

_LISTED_PROBLEMS = 10


class Quarantine:
    def __init__(
        self, store: Store, inbox: Inbox, storage: Storage, flusher: Flusher, settings: StreamSettings
    ) -> None:
        self._store = store
        self._inbox = inbox
        self._storage = storage
        self._flusher = flusher
        self._parser = Parser(settings)

    def replay(self, caller: Caller, name: str, request: ReplayRequest) -> Replayed:
        """Check events again under the present rules. One that passes moves in a single commit, so once."""
        table = rights.lookup(self._store, caller, name, "own")
        with self._store.read() as db:
            validator = validator_for(schema_text(db, table))
        if request.fixes and request.ids is None and request.code is None:
            request = request.model_copy(update={"ids": list(request.fixes)})
        fixes = {at: text.strip().encode(errors="surrogatepass") for at, text in request.fixes.items()}
        removals = self._inbox.lane(quarantine_of(table.id)).removals
        replayed, remaining = 0, 0
        problems: list[StillRefused] = []
        for rows in self._selected(table, request):
            texts = pc.coalesce(rows["payload_bytes"], rows["payload"].cast(pa.binary())).to_pylist()
            passed, events = [], []
            for index, (at, text) in enumerate(zip(rows[ID].to_pylist(), texts, strict=True)):
                event = fixes.get(at, text)
                if fault := self._parser.fault_in(event) or (validator and validator.fault_in(event)):
                    remaining += 1
                    if len(problems) < _LISTED_PROBLEMS:
                        problems.append(StillRefused(id=at, code=fault[0], reason=fault[1]))
                else:
                    passed.append(index)
                    events.append(event)
            if passed:
                self._move(table, rows.take(passed), events, removals)
                removals += 1
                replayed += len(passed)
        self._finish(caller, table, "quarantine.replayed", replayed)
        return Replayed(replayed=replayed, remaining=remaining, problems=problems)

    def discard(self, caller: Caller, name: str, selection: Selection) -> Discarded:
        table = rights.lookup(self._store, caller, name, "own")
        dataset = quarantine_of(table.id)
        removals = self._inbox.lane(dataset).removals
        ids = pa.chunked_array(
            [chunk for rows in self._selected(table, selection) for chunk in rows[ID].chunks], pa.int64()
        )
        if len(ids):
            self._inbox.store(Submission([], Removal(dataset, ids, removals)))
        self._finish(caller, table, "quarantine.discarded", len(ids))
        return Discarded(discarded=len(ids))

    def _selected(self, table: Table, selection: Selection) -> Iterator[pa.Table]:
        snapshot = self._flusher.flush(quarantine_of(table.id))
        wanted = pc.scalar(True)
        if selection.ids is not None:
            wanted &= pc.field(ID).isin(
                pa.array([at for at in selection.ids if 0 < at <= snapshot.watermark], pa.int64())
            )
        if selection.code is not None:
            wanted &= pc.field("code") == selection.code
        for rows in read_files(self._storage, snapshot.dataset, snapshot.files, QUARANTINE):
            yield rows.filter(wanted)

    def _move(self, table: Table, rows: pa.Table, events: list[bytes], removals: int) -> None:
        moved = pa.table(
            {"payload": pa.array(events, pa.string()), "_sender": rows["_sender"], "_source": rows["_source"]}
        )
        removal = Removal(quarantine_of(table.id), rows[ID], removals)
        self._inbox.store(Submission([Append(raw_of(table.id), moved, moved.nbytes)], removal))
        self._flusher.flush(raw_of(table.id))

    def _finish(self, caller: Caller, table: Table, action: str, events: int) -> None:
        if events:
            with self._store.transaction() as tx:
                catalog.record(tx, caller, action, table, events=events)
            self._flusher.flush(quarantine_of(table.id))
