"""Turns what the platform has put aside into usage records, off the request path."""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial

from fondaco.core.jobs import report_failure
from fondaco.core.metrics import USAGE_DROPPED
from fondaco.sql.traces import Trace
from fondaco.usage.attribution import Examine
from fondaco.usage.datasets import QUANTITIES, SCHEMAS, Name, Record
from fondaco.usage.examiner import Examiner
from fondaco.usage.log import UsageLog
from fondaco.usage.statements import records_of

Later = Callable[[], Iterable[tuple[Name, Record]]]
_MAX_WAITING, _EXAMINING_SECONDS = 100_000, 3
_DUE_BYTES = 16 << 20


class Recorder:
    def __init__(self, log: UsageLog, examiner: Examiner) -> None:
        # Set when the traces should not wait for the next round.
        self.is_due = threading.Event()
        self._log = log
        self._examiner = examiner
        self._waiting: deque[Trace | Later] = deque()
        self._waiting_bytes = 0
        self._lock = threading.Lock()

    def note(self, work: Trace | Later) -> None:
        """From any thread, at no cost: a function is called in the next round."""
        if len(self._waiting) >= _MAX_WAITING:
            USAGE_DROPPED.inc()
            return
        self._waiting.append(work)
        self._waiting_bytes += _weight(work) if isinstance(work, Trace) else 0
        if self._waiting_bytes > _DUE_BYTES or len(self._waiting) > _MAX_WAITING // 2:
            self.is_due.set()

    def catch_up(self) -> None:
        """When it returns, the log holds all that was noted on this node."""
        with self._lock:
            self._waiting_bytes = 0
            examine = partial(self._examiner.examine, deadline=time.monotonic() + _EXAMINING_SECONDS)
            records: dict[Name, list[Record]] = {name: [] for name in SCHEMAS}
            try:
                for _ in range(len(self._waiting)):
                    for name, record in _safely(self._waiting.popleft(), examine):
                        records[name].append(record)
            finally:
                records["meters"] = _summed(records["meters"])
                for name, found in records.items():
                    self._log.add(name, found)

    def run(self, _stopping: threading.Event | None = None) -> None:
        self.catch_up()
        self._log.flush()


def _weight(trace: Trace) -> int:
    values = trace.parameters.values() if isinstance(trace.parameters, dict) else trace.parameters or ()
    return len(trace.text) + sum(map(sys.getsizeof, values))


def _safely(work: Trace | Later, examine: Examine) -> list[tuple[Name, Record]]:
    """Whoever reads a usage table does this work for everyone, and must not fail for another's query."""
    try:
        return list(records_of(work, examine) if isinstance(work, Trace) else work())
    except Exception:
        report_failure("usage")
        return list(records_of(work, lambda _query: None)) if isinstance(work, Trace) else []


def _summed(meters: list[Record]) -> list[Record]:
    """One for each minute, payer, warehouse and table."""
    sums: dict[object, Record] = {}
    for each in meters:
        minute = each["started_at"].replace(second=0, microsecond=0)
        key = (minute, each["principal_id"], each.get("warehouse"), each["table_name"])
        if (found := sums.get(key)) is None:
            sums[key] = dict.fromkeys(QUANTITIES, 0) | each | {"started_at": minute}
            continue
        for name in QUANTITIES:
            found[name] += each.get(name, 0)
    return list(sums.values())
