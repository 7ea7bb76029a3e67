"""Waits for the statements that began before an erasure: they hold its files open, and may yet write their rows."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from fondaco.core.peers.alone import Peers
from fondaco.privacy.erasure import rows
from fondaco.privacy.erasure.elsewhere import ask_all
from fondaco.privacy.erasure.judging import Judge, Layout
from fondaco.privacy.erasure.work import Waiting, Work
from fondaco.tables import rewriting
from fondaco.tables.row_files import PENDING, RowFiles
from fondaco.tables.storage import Storage

_PATIENCE_SECONDS = 2


@dataclass
class Earlier:
    """What was under way at one moment."""

    # Each is a node's id, and the name of a statement's folder there.
    statements: set[tuple[str, str]]
    # The files of open transactions, listed once those statements have ended.
    pending: set[str] | None = None


class Flight:
    def __init__(self, storage: Storage, files: RowFiles, scratch: Path, sessions: set[str], peers: Peers) -> None:
        self._sessions = sessions
        self._files = files
        self._storage = storage.uncached
        self._scratch = scratch
        self._peers = peers
        peers.on("statements", lambda _: self._statements_here())
        peers.on("pending files", lambda _: [*files.held])

    def now(self) -> Earlier:
        found = {"": self._statements_here(), **ask_all(self._peers, "statements")}
        return Earlier({(node_id, name) for node_id, names in found.items() for name in names})

    def wait(self, work: Work, earlier: Earlier) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while obstacle := self._obstacle(work, earlier):
            if time.monotonic() > deadline:
                raise Waiting(obstacle)
            work.check()
            time.sleep(0.05)

    def _statements_here(self) -> list[str]:
        """The folders of the workers themselves are kept between statements."""
        return [
            *self._sessions,
            *(each.name for each in self._scratch.glob("*") if not each.name.startswith("worker-")),
        ]

    def _obstacle(self, work: Work, earlier: Earlier) -> str | None:
        if earlier.statements and earlier.statements & self.now().statements:
            return "queries that began before it"
        names = {file.base_name for file in self._storage.list(PENDING)}
        earlier.pending = names if earlier.pending is None else earlier.pending & names
        # Asked after the listing, so a file that no node holds has lost its transaction.
        held = self._files.held.union(*ask_all(self._peers, "pending files").values()) if earlier.pending else ()
        for name in earlier.pending:
            key = f"{PENDING}/{name}"
            if name not in held:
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
