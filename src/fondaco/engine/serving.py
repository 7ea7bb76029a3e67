"""Serves a worker, which has no network, byte ranges of the remote files that its present query was given."""

import socket
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Protocol

from msgspec.structs import replace

from fondaco.engine.models import FILE_SIZE, RANGE, Part, Relation

_READERS = ThreadPoolExecutor(64, "serve")


class Loan(Protocol):
    def is_remote(self, location: str) -> bool: ...

    def admit(self, location: str) -> str:
        """What the worker knows it by: `SERVED`, its number, `#`, and the path of a copy if there is one."""

    def read(self, number: int, start: int, length: int) -> tuple[int, bytes]:
        """With the size of the file."""


def admitted(relation: Relation, loan: Loan, *, needs_rows: bool = True) -> Relation:
    def lent(part: Part) -> Part:
        files = (each for each in part.files if needs_rows or not loan.is_remote(each))
        return replace(part, files=tuple(loan.admit(each) if loan.is_remote(each) else each for each in files))

    def inner(other: Relation) -> Relation:
        return admitted(other, loan, needs_rows=needs_rows)

    view = relation.view
    return replace(
        relation,
        parts=tuple(map(lent, relation.parts)),
        others={name: inner(other) for name, other in relation.others.items()},
        view=view and replace(view, relations=list(map(inner, view.relations))),
    )


class RangeServer:
    """Each request brings a socket for its answer, so that they need not take turns."""

    def __init__(self, requests: socket.socket) -> None:
        # Why a read for the present loan failed. The worker only learns that it did.
        self.failures: list[Exception] = []
        self._requests = requests
        self._loan: Loan | None = None
        self._listener: threading.Thread | None = None

    def lend(self, loan: Loan | None) -> None:
        self._loan, self.failures = loan, []
        if loan and not self._listener:
            self._listener = threading.Thread(target=self._listen, name="ranges", daemon=True)
            self._listener.start()

    def close(self) -> None:
        """Once the worker has ended."""
        if self._listener:
            self._listener.join()
        self._requests.close()

    def _listen(self) -> None:
        with suppress(OSError):
            while descriptors := (asked := socket.recv_fds(self._requests, RANGE.size, 1))[1]:
                answer = socket.socket(fileno=descriptors[0])
                if loan := self._loan:
                    _READERS.submit(_answer, loan, asked[0], answer, self.failures.append)
                else:
                    answer.close()
            self._requests.shutdown(socket.SHUT_RDWR)


def _answer(loan: Loan, request: bytes, answer: socket.socket, report: Callable[[Exception], None]) -> None:
    with answer:
        try:
            size, data = loan.read(*RANGE.unpack(request))
        except Exception as error:
            report(error)
            return
        with suppress(OSError):
            answer.sendall(FILE_SIZE.pack(size))
            answer.sendall(data)
