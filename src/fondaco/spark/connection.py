"""One statement's session on a cluster, over Spark Connect's gRPC. Every call blocks."""

import os
import re
import time
import uuid
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

# Or gRPC would stop and restart its threads around every new worker process.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")

import grpc
import pyarrow as pa
import structlog

from fondaco.core.errors import FondacoError
from fondaco.engine.errors import InvalidSql, QueryTimeout
from fondaco.spark.models import Endpoint, SparkUnavailable
from fondaco.spark.plans import Plan, messages
from fondaco.tables.storage import Storage

log = structlog.get_logger()
_CHANNEL = [("grpc.max_receive_message_length", 128 << 20), ("grpc.enable_http_proxy", 0)]
_BRIEF_SECONDS = 20
# What the guard, the masks and the files rest on, whatever the cluster's own defaults are.
_SETTINGS = {
    "runSQLOnFiles": "false",
    "variable.substitute": "false",
    "scripting.enabled": "false",
    "parser.escapedStringLiterals": "false",
    "parser.quotedRegexColumnNames": "false",
    "caseSensitive": "false",
    "ansi.enabled": "true",
    "timestampType": "TIMESTAMP_LTZ",
    "files.ignoreMissingFiles": "false",
    "files.ignoreCorruptFiles": "false",
    # Such a filter is a copy of the user's expression, which could land beneath a row filter.
    "optimizer.runtime.bloomFilter.enabled": "false",
    "parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "parquet.writeLegacyFormat": "false",
    "parquet.datetimeRebaseModeInRead": "CORRECTED",
    "parquet.datetimeRebaseModeInWrite": "CORRECTED",
}
# What follows the state is the plan, or a piece of the SQL.
_ERROR = re.compile(r"\[([A-Z0-9_.]+)\] (.*?)\s*SQLSTATE: (\w\w)", re.DOTALL)
_STATES_OF_THE_QUERY = ("0A", "21", "22", "2B", "42", "54", "P0")


class Connection:
    def __init__(self, endpoint: Endpoint, time_zone: str, timeout_seconds: float) -> None:
        # How long the cluster has worked, and the size of the files that it says it has read.
        self.seconds, self.bytes_read = 0.0, 0
        # What no error may show, and whether errors could quote values that the reader may not see.
        self.secrets: set[str] = set()
        self.is_discreet = False
        self.endpoint, self._timeout_seconds = endpoint, timeout_seconds
        self._settings: dict[str, str] | None = _SETTINGS | {"session.timeZone": time_zone}
        self._session = {"session_id": str(uuid.uuid4()), "user_context": {"user_id": "fondaco"}}
        self._metadata = [("authorization", f"Bearer {endpoint.token}")] if endpoint.token else []
        self._working_since: float | None = None
        settings = endpoint.settings
        if settings.is_encrypted:
            trust = grpc.ssl_channel_credentials(settings.ca_certificate and settings.ca_certificate.encode())
            self._channel = grpc.secure_channel(f"dns:///{settings.address}", trust, _CHANNEL)
        else:
            self._channel = grpc.insecure_channel(f"dns:///{settings.address}", _CHANNEL)
        self._service = messages.SparkConnectServiceStub(self._channel)

    def fields_of(self, plan: Plan) -> list[Any]:
        with self._working():
            answer = self._call("AnalyzePlan", self._timeout_seconds, schema={"plan": {"root": plan}})
        return list(answer.schema.schema.struct.fields)

    def batches_of(self, plan: Plan, fields: list[Any]) -> Generator[pa.RecordBatch, None, None]:
        """The result's fields are put into `fields`."""
        with self._working():
            for answer in self._execute(root=plan):
                fields += answer.schema.struct.fields
                if answer.HasField("arrow_batch"):
                    yield from pa.ipc.open_stream(answer.arrow_batch.data)

    def write(self, plan: Plan, storage: Storage, folder: str) -> None:
        """Executors write its rows there, as Parquet."""
        path = self.endpoint.path_of(storage.location(folder))
        operation = {"input": plan, "source": "parquet", "path": path, "mode": "SAVE_MODE_ERROR_IF_EXISTS"}
        with self._working():
            list(self._execute(command={"write_operation": operation}))
        # Even no rows make a file.
        if not storage.list(folder):
            raise SparkUnavailable("Spark wrote to another bucket than this server's. Tell the operator.")

    def close(self) -> None:
        """From any thread. It stops what is running."""
        self._stop_the_clock()
        if self._settings is None:
            with suppress(grpc.RpcError):
                self._call("ReleaseSession", 5)
        self._channel.close()

    def _execute(self, **plan: object) -> Iterator[Any]:
        for answer in self._call("ExecutePlan", self._timeout_seconds, plan=plan):
            scans = (each.execution_metrics for each in answer.metrics.metrics if "filesSize" in each.execution_metrics)
            self.bytes_read += sum(each["filesSize"].value for each in scans)
            yield answer

    def _call(self, method: str, seconds: float, **fields: object) -> Any:
        request = getattr(messages, f"{method}Request")(**self._session, **fields, client_type="fondaco")
        return getattr(self._service, method)(request, timeout=seconds, metadata=self._metadata)

    @contextmanager
    def _working(self) -> Iterator[None]:
        try:
            if settings := self._settings:
                pairs = [{"key": f"spark.sql.{key}", "value": value} for key, value in settings.items()]
                self._call("Config", _BRIEF_SECONDS, operation={"set": {"pairs": pairs}})
                self._settings = None
            self._working_since = time.perf_counter()
            yield
        except grpc.RpcError as error:
            raise self._for_user(error.code(), error.details() or "") from None
        finally:
            self._stop_the_clock()

    def _stop_the_clock(self) -> None:
        since, self._working_since = self._working_since, None
        self.seconds += 0 if since is None else time.perf_counter() - since

    def _for_user(self, status: Any, details: str) -> FondacoError:
        name, found = self.endpoint.name, _ERROR.search(details)
        if status == grpc.StatusCode.DEADLINE_EXCEEDED and self._settings is None:
            return QueryTimeout(f"The query was stopped at its time limit of {self._timeout_seconds:g} seconds.")
        if status == grpc.StatusCode.UNAUTHENTICATED:
            return SparkUnavailable(f"The Spark cluster {name!r} refuses this server's token. Tell the operator.")
        if status != grpc.StatusCode.INTERNAL:
            return SparkUnavailable(f"The Spark cluster {name!r} cannot be reached ({status.name}). Try again later.")
        if not found or found[3] not in _STATES_OF_THE_QUERY or f"{self.endpoint.settings.scheme}://" in found[2]:
            # The rest may hold values and paths, so it stays in the cluster's own log.
            kind = found[1] if found else "an error without a name"
            log.warning("spark failed", cluster=name, error=kind, session=self._session["session_id"])
            return SparkUnavailable(f"The Spark cluster {name!r} failed with {kind}. Its log has the details.")
        if self.is_discreet and found[3] != "42":
            return InvalidSql(f"Spark: [{found[1]}] The details are withheld, since they could show hidden values.")
        message = found[2]
        for secret in self.secrets:
            message = message.replace(secret, "***")
        return InvalidSql(f"Spark: [{found[1]}] {message[:1000]}")
