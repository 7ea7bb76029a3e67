"""Waits for the statements that began before an erasure: they hold its files open, and may yet write their rows."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from fondaco.privacy.erasure import rows
from fondaco.privacy.erasure.files import STARTED_NS
from fondaco.privacy.erasure.judging import Judge, Layout
from fondaco.privacy.erasure.work import Waiting, Work
from fondaco.tables import rewriting
from fondaco.tables.row_files import PENDING
from fondaco.tables.storage import Storage

_PATIENCE_SECONDS = 2


@dataclass
class Earlier:
    """What was under way at one moment."""

    folders: list[Path]
    # The files of open transactions, listed once those statements have ended.
    pending: set[str] | None = None


class Flight:
    def __init__(self, storage: Storage, scratch: Path) -> None:
        self._storage = storage
        self._scratch = scratch

    def now(self) -> Earlier:
        """The folders of this node's statements. Those of the workers themselves are kept between statements."""
        return Earlier([each for each in self._scratch.iterdir() if not each.name.startswith("worker-")])

    def wait(self, work: Work, earlier: Earlier) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while obstacle := self._obstacle(work, earlier):
            if time.monotonic() > deadline:
                raise Waiting(obstacle)
            work.check()
            time.sleep(0.05)

    def _obstacle(self, work: Work, earlier: Earlier) -> str | None:
        if any(each.exists() for each in earlier.folders):
            return "queries that began before it"
        files = self._storage.list(PENDING)
        if earlier.pending is None:
            earlier.pending = {file.base_name for file in files}
        for file in (each for each in files if each.base_name in earlier.pending):
            key = f"{PENDING}/{file.base_name}"
            if file.mtime_ns < STARTED_NS:
                # Its transaction ended with the last process.
                self._storage.delete(key)
            elif work.progress.spellings and key not in work.clean and self._holds(work, key):
                return "an open transaction"
        return None

    def _holds(self, work: Work, key: str) -> bool:
        # Which table it is for is not known yet, so each column is taken to be any of the identifiers' fields.
        paths = ((), *work.terms.short_fields)
        with suppress(FileNotFoundError, pa.ArrowInvalid):
            for group in rewriting.row_groups(self._storage, key):
                judge = Judge(work.terms, Layout(dict.fromkeys(group.column_names, paths)))
                if rows.verdicts(judge, group):
                    return True
            work.clean.add(key)
        return False
