"""Keeps the process running while a cluster is registered, and accounts for what it stores."""

import subprocess
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec

import structlog
from sqlalchemy import select

from fondaco.core import metrics
from fondaco.core.settings import MB, Settings
from fondaco.core.store import Store
from fondaco.sources.kafka.schema import clusters
from fondaco.streams.inbox import Inbox

log = structlog.get_logger()
_LEAVING_SECONDS = 5


class KafkaProcess:
    def __init__(self, store: Store, inbox: Inbox, settings: Settings) -> None:
        self.process: subprocess.Popen[str] | None = None
        self._store = store
        self._inbox = inbox
        self._settings = settings

    def tend(self, _stopping: threading.Event) -> None:
        if "ingest" not in self._settings.node.roles:
            return
        with self._store.read() as db:
            is_wanted = db.execute(select(clusters.c.name)).first() is not None and find_spec("confluent_kafka")
        if self.process and (code := self.process.poll()) is not None:
            log.error("the Kafka reader ended and is started again", exit_code=code)
            metrics.JOB_FAILURES.labels("kafka").inc()
            self.stop()
        elif is_wanted and not self.process:
            self._start()
        elif not is_wanted:
            self.stop()

    def stop(self) -> None:
        """It gets time to leave its groups, so that the other nodes take its partitions at once."""
        if process := self.process:
            self.process = None
            assert process.stdin is not None
            with suppress(BrokenPipeError, subprocess.TimeoutExpired):
                process.stdin.close()
                process.wait(_LEAVING_SECONDS)
            process.kill()
            process.wait()

    def _start(self) -> None:
        # In a group of its own, so that Ctrl-C reaches only the server, which then ends it in order.
        command = [sys.executable, "-P", "-m", __package__]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, process_group=0
        )
        print(self._settings.in_the_clear(), file=self.process.stdin, flush=True)
        threading.Thread(target=self._listen, args=(self.process,), name="kafka reports", daemon=True).start()

    def _listen(self, process: subprocess.Popen[str]) -> None:
        assert process.stdout is not None
        with process.stdout:
            for line in process.stdout:
                match line.split():
                    case ["stored", events, quarantined, size]:
                        metrics.ACCEPTED.inc(int(events))
                        metrics.QUARANTINED.inc(int(quarantined))
                        metrics.INGESTED_BYTES.inc(int(size))
                        # While it keeps up, putting off flushes and typing would only make queries wait for them.
                        if int(size) >= self._settings.kafka.batch_mb * MB / 2:
                            self._inbox.note_load(int(size))
                    case ["lag", offsets]:
                        metrics.KAFKA_LAG.set(int(offsets))
        metrics.KAFKA_LAG.set(0)
