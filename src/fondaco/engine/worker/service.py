"""Answers the server's requests, one at a time."""

import os
import shutil
import socket
from contextlib import ExitStack
from pathlib import Path

import duckdb
import msgspec

from fondaco.engine.errors import InvalidSql
from fondaco.engine.models import Limits, Relation
from fondaco.engine.protocol import (
    Analyze,
    Analyzed,
    Checked,
    CheckPredicate,
    Describe,
    Described,
    Examine,
    Examined,
    Failed,
    Finished,
    Reply,
    Request,
    Resolve,
    Resolved,
    Run,
    Write,
)
from fondaco.engine.worker import failures, predicates, sandbox, shapes
from fondaco.engine.worker.analysis import Query, analyze
from fondaco.engine.worker.database import Connection, Database
from fondaco.engine.worker.describing import describe
from fondaco.engine.worker.lineage.examining import examine
from fondaco.engine.worker.meter import Meter
from fondaco.engine.worker.output import Output
from fondaco.engine.worker.views import Views
from fondaco.engine.worker.writing import Writer


class Service:
    def __init__(self, folder: Path, results_fd: int, ranges_fd: int) -> None:
        self._folder = folder.resolve()
        self._database = Database(folder, results_fd, ranges_fd)
        self._results = os.fdopen(results_fd, "wb")
        self._limits: Limits | None = None
        self._query: Query | None = None
        self._time_zone = "UTC"
        self._asker: tuple[str, ...] = ()
        self._written = sandbox.spill_folder(self._folder) / "written"

    def serve(self, control: socket.socket, meter: Meter) -> None:
        decoder = msgspec.json.Decoder(Request)
        for line in control.makefile("rb"):
            # The reply goes out first, so that tidying up is not part of the query's time.
            with ExitStack() as tidying:
                before = meter.so_far()
                reply = self._answer(decoder.decode(line), tidying)
                self._results.flush()
                after = meter.so_far()
                control.sendall(msgspec.json.encode((reply, after - before, after)) + b"\n")

    def _answer(self, request: Request, tidying: ExitStack) -> Reply:
        if self._limits is None:
            assert not isinstance(request, Run | Resolve | Examine | Describe)
            self._limits = request.limits
            self._database.lock(request.limits)
            sandbox.limit_memory(request.limits)
        if isinstance(request, Analyze):
            self._query, self._time_zone, self._asker = None, request.time_zone, request.asker
        try:
            asker = () if isinstance(request, Analyze) else self._asker
            return self._reply(tidying.enter_context(self._database.connection(self._time_zone, asker)), request)
        except Exception as error:
            given = [
                *(getattr(request, "relations", None) or ()),
                *filter(None, [request.plan.old] if isinstance(request, Write) else ()),
            ]
            relations = [each for relation in given for each in relation.nested()]
            failure = failures.for_user(
                error,
                self._limits,
                str(self._folder),
                [secret for relation in relations for secret in relation.secrets],
                in_own_text=isinstance(request, Analyze),
                is_discreet=any(relation.is_discreet for relation in relations),
            )
            return Failed(failure.code, str(failure))

    def _reply(self, connection: Connection, request: Request) -> Reply:
        if isinstance(request, Analyze):
            self._query = analyze(connection, request.sql, request.parameters, request.targets)
            return Analyzed(self._query.uses, self._query.pivots_on_data)
        if isinstance(request, CheckPredicate):
            return Checked(predicates.check(connection, request.predicate, request.columns))
        if isinstance(request, Resolve):
            query = self._analysed() if request.sql is None else analyze(connection, request.sql, [])
            return Resolved(shapes.resolve(connection, query, request.tables))
        if isinstance(request, Examine):
            shapes.create_empty(connection, self._analysed(), request.tables)
            return Examined(examine(connection, self._analysed(), request.tables))
        views = self._views(connection, request.relations)
        if isinstance(request, Describe):
            return Described(describe(connection, self._analysed(), request.relations))
        if isinstance(request, Write):
            shutil.rmtree(self._written, ignore_errors=True)
            self._written.mkdir()
            writer = Writer(connection, views, self._written, request.plan)
            return writer.write(None if request.relations is None else self._analysed())
        output = Output(connection, self._results, self._database.results_path, self._time_zone)
        output.write(self._analysed(), request.relations, request.format, request.max_rows)
        return Finished(output.rows)

    def _analysed(self) -> Query:
        assert self._query is not None, "this needs a successful `analyze` before it"
        return self._query

    def _views(self, connection: Connection, relations: list[Relation] | None) -> Views:
        views = Views(self._database, connection)
        if relations is None:
            return views
        query = self._analysed()
        for name, relation in zip(query.views, relations, strict=True):
            try:
                # A plan shows the insides of any other view.
                views.create(name, relation, secure=relation.secure or query.wants_plan)
            except duckdb.OutOfMemoryException:
                raise
            except duckdb.Error as error:
                if any(part.format == "upload" for part in relation.parts):
                    raise InvalidSql("The uploaded data is not a readable Parquet file.") from None
                raise failures.our_fault(error) from None
        return views
