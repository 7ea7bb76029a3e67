"""Reads its settings from the first line of standard input, and runs until that is closed."""

import gc
import os
import sys
import threading
from contextlib import suppress

import structlog

from fondaco.app.backends import connect, open_storage
from fondaco.app.directory import DataDirectory
from fondaco.core.clock import Clock
from fondaco.core.database import DatabaseUnavailable
from fondaco.core.imports import keep_pandas_out
from fondaco.core.logs import configure_logs
from fondaco.core.peers.together import follow_database
from fondaco.core.settings import Settings
from fondaco.core.store import Store
from fondaco.privacy.erasure.suppression import Suppressions
from fondaco.sources.kafka.intake import Intake
from fondaco.sources.kafka.ledger import Ledger
from fondaco.streams.inbox import Inbox

log = structlog.get_logger()
_RETRY_SECONDS = 1


def report(kind: str, *numbers: int) -> None:
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), f"{kind} {' '.join(map(str, numbers))}\n".encode())


def main() -> None:
    settings = Settings.model_validate_json(sys.stdin.readline())
    keep_pandas_out()
    configure_logs(settings.log_level)
    sys.excepthook = lambda *failure: log.error("the Kafka reader failed", exc_info=failure)
    directory, clock = DataDirectory(settings.data), Clock()
    # Not migrated: beside a later version, this process must still start again.
    store = Store(connect(settings, "control"), clock)
    if settings.database_url:
        follow_database(clock, store.database)
    inbox = Inbox(connect(settings, "inbox"), open_storage(settings), clock, settings)
    inbox.screening.screen_for = Suppressions(store, inbox, directory.vault(settings.secret_key)).screen_for
    ledger = Ledger(store, inbox, settings.streams, lambda stored: report("stored", *stored))
    stopping = threading.Event()

    def stop_with_the_server() -> None:
        # Unbuffered: at exit, Python aborts if a thread is within a buffered read.
        os.read(sys.stdin.fileno(), 1)
        stopping.set()

    threading.Thread(target=stop_with_the_server, daemon=True).start()
    # A batch is a great many objects without cycles, which the collector would walk again and again.
    gc.freeze()
    gc.set_threshold(4 * settings.kafka.batch_records)
    intake = Intake(store, directory.vault(settings.secret_key), ledger, settings)
    while not stopping.is_set():
        try:
            intake.run(stopping, lambda lag: report("lag", lag))
        except DatabaseUnavailable:
            stopping.wait(_RETRY_SECONDS)


if __name__ == "__main__":
    main()
