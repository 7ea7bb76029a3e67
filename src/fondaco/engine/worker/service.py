"""Answers the server's requests, one at a time."""

import os
import socket
from contextlib import ExitStack
from pathlib import Path

import duckdb
import msgspec

from fondaco.engine.models import Limits
from fondaco.engine.protocol import Analyze, Analyzed, Checked, CheckPredicate, Failed, Finished, Reply, Request, Run
from fondaco.engine.worker import failures, predicates, sandbox
from fondaco.engine.worker.analysis import Query, analyze
from fondaco.engine.worker.database import Connection, Database
from fondaco.engine.worker.output import Output
from fondaco.engine.worker.views import Views


class Service:
    def __init__(self, folder: Path, results_fd: int) -> None:
        self._folder = folder.resolve()
        self._database = Database(folder, results_fd)
        self._results = os.fdopen(results_fd, "wb")
        self._limits: Limits | None = None
        self._query: Query | None = None

    def serve(self, control: socket.socket) -> None:
        decoder = msgspec.json.Decoder(Request)
        for line in control.makefile("rb"):
            # The reply goes out first, so that tidying up is not part of the query's time.
            with ExitStack() as tidying:
                reply = self._answer(decoder.decode(line), tidying)
                self._results.flush()
                control.sendall(msgspec.json.encode(reply) + b"\n")

    def _answer(self, request: Request, tidying: ExitStack) -> Reply:
        if self._limits is None:
            assert not isinstance(request, Run)
            self._limits = request.limits
            self._database.lock(request.limits)
            sandbox.limit_memory(request.limits)
        query, self._query = self._query, None
        try:
            connection = tidying.enter_context(self._database.connection())
            if isinstance(request, Analyze):
                self._query = analyze(connection, request.sql, request.parameters)
                return Analyzed(self._query.uses)
            if isinstance(request, CheckPredicate):
                return Checked(predicates.check(connection, request.predicate, request.columns))
            assert query is not None, "`run` needs a successful `analyze` before it"
            self._run(connection, query, request)
            return Finished()
        except Exception as error:
            in_own_text = isinstance(request, Analyze)
            secrets = [each for relation in getattr(request, "relations", ()) for each in relation.secrets]
            failure = failures.for_user(error, self._limits, str(self._folder), secrets, in_own_text=in_own_text)
            return Failed(failure.code, str(failure))

    def _run(self, connection: Connection, query: Query, request: Run) -> None:
        views = Views(self._database, connection)
        for name, relation in zip(query.views, request.relations, strict=True):
            try:
                # A plan shows the insides of any other view.
                views.create(name, relation, secure=relation.secure or query.wants_plan)
            except duckdb.OutOfMemoryException:
                raise
            except duckdb.Error as error:
                raise failures.our_fault(error) from None
        Output(connection, self._results, self._database.results_path).write(query, request.relations, request.format)
