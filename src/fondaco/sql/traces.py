"""What one statement did and cost, gathered as it runs and handed to hooks when it ends."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from fondaco.core.clock import Clock
from fondaco.core.errors import FondacoError
from fondaco.core.models import new_id
from fondaco.core.store import Actor
from fondaco.engine.models import Column, Cost, Examination, Parameters
from fondaco.governed.derivation import Opened
from fondaco.identity.models import Caller
from fondaco.sql.models import QueryCancelled
from fondaco.tables.definition import Ancestor
from fondaco.tables.paths import Keys


class Channel(NamedTuple):
    """By what means a statement came."""

    # As the program names itself, such as psql.
    client: str = ""
    session_id: str | None = None
    task: str | None = None


class TaskAttempt(NamedTuple):
    owner: Actor
    task: str
    run: int
    session_id: str
    warehouse: str
    started_at: datetime
    seconds: float
    outcome: str
    row_count: int | None


class SeenTable(NamedTuple):
    """An opened table without its rows, which must not outlive the query."""

    table: Ancestor | None
    suffix: str | None
    columns: tuple[Column, ...]
    # Where a stream's events hold each column.
    keys: dict[str, Keys | None]
    view: "SeenQuery | None"
    # Of a view's columns, in its query's result.
    places: dict[str, int]
    agreement: str | None = None

    @classmethod
    def of(cls, opened: Opened) -> "SeenTable":
        of_stream = opened.columns if opened.suffix is not None else ()
        keys = {column.name: opened.origins(column.name)[0].keys for column in of_stream}
        body = opened.body
        view = SeenQuery(body.sql, None, (), [cls.of(each) for each in body.tables]) if body else None
        return cls(
            opened.table, opened.suffix, opened.columns, keys, view, body.places if body else {}, opened.agreement
        )


class SeenQuery(NamedTuple):
    """As a worker was given it, which for a write is not the statement's text."""

    sql: str
    parameters: Parameters | None
    targets: Sequence[int]
    tables: list[SeenTable]
    time_zone: str = "UTC"
    # No worker can examine such a query, so what is known of it comes along.
    is_on_spark: bool = False
    examined: Examination | None = None


@dataclass
class Trace:
    id: str
    caller: Caller
    channel: Channel
    warehouse: str
    text: str
    parameters: Parameters | None
    at: datetime
    search_path: Sequence[str] = ()
    command: str | None = None
    outcome: str = QueryCancelled.code
    seconds: float = 0
    queued_seconds: float = 0
    cost: Cost = field(default_factory=Cost)
    bytes_sent: int = 0
    rows: int | None = None
    read: SeenQuery | None = None
    # Set where its literals are written in another way than DuckDB's.
    text_without_values: str | None = None
    written: list[Ancestor] = field(default_factory=list)


class Tracer:
    def __init__(self, clock: Clock) -> None:
        # They run on the event loop, so they may do no more than put the trace aside.
        self.after_query: list[Callable[[Trace], None]] = []
        self._clock = clock

    @contextmanager
    def tracing(
        self, caller: Caller, channel: Channel, warehouse: str, text: str, parameters: Parameters | None
    ) -> Iterator[Trace]:
        trace = Trace(new_id(), caller, channel, warehouse.lower(), text, parameters, self._clock.now())
        started = time.perf_counter()
        try:
            yield trace
            trace.outcome = "ok"
        except Exception as error:
            trace.outcome = error.code if isinstance(error, FondacoError) else FondacoError.code
            raise
        finally:
            trace.seconds = time.perf_counter() - started
            for hook in self.after_query:
                hook(trace)
