"""Loads a file into a stream, whole or not at all."""

from pathlib import Path

from fondaco.core.settings import Settings
from fondaco.core.store import Store
from fondaco.streams.flusher import Flusher
from fondaco.streams.inbox import Inbox
from fondaco.streams.service import Streams


class Loader:
    def __init__(
        self, store: Store, streams: Streams, inbox: Inbox, flusher: Flusher, spool: Path, settings: Settings
    ) -> None:
        self._store = store
