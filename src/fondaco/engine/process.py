"""The server's handle on one worker process."""

import asyncio
import contextlib
import fcntl
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import AsyncIterator
from pathlib import Path

import msgspec
import psutil

from fondaco.engine.errors import WorkerFailed
from fondaco.engine.models import Cost
from fondaco.engine.protocol import Answer, Failed, Reply, Request
from fondaco.engine.serving import RangeServer

_PIPE_BYTES = 1 << 20
_decode_answer = msgspec.json.Decoder(Answer).decode


def _environment(folder: Path) -> dict[str, str]:
    """Built from nothing, so that no setting or credential of the server reaches a worker."""
    needed_to_start = ("LD_LIBRARY_PATH", "PYTHONHOME")
    return {name: os.environ[name] for name in needed_to_start if name in os.environ} | {
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        "PYTHONUTF8": "1",
        "HOME": str(folder),
        "TZ": "UTC",
        # By default these allocators reserve gigabytes of address space, which the rlimit counts.
        "ARROW_DEFAULT_MEMORY_POOL": "system",
        "MALLOC_ARENA_MAX": "2",
    }


class WorkerProcess:
    """Creating one and `reap` block, so they belong in a thread; the rest is for the event loop."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._answered_cost = Cost()
        # All that it had used at its last reply, its start included.
        self._lifetime_cost: Cost | None = None
        self._is_working = False
        # False from a request until its reply, and for good after a failure that may have done harm.
        self._settled = True
        self._closed = False
        self._waiter: asyncio.Future[None] | None = None
        folder.mkdir(mode=0o700)
        self._control, their_control = socket.socketpair()
        requests, their_requests = socket.socketpair()
        self.ranges = RangeServer(requests)
        self._results, their_results = os.pipe()
        try:
            descriptors = (their_control.fileno(), their_results, their_requests.fileno())
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "fondaco.engine.worker", folder, *map(str, descriptors)],
                env=_environment(folder),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=descriptors,
                # Out of the terminal's group, Ctrl-C reaches only the server, which drains first.
                process_group=0,
            )
        except OSError:
            self._control.close()
            requests.close()
            os.close(self._results)
            raise
        finally:
            their_control.close()
            their_requests.close()
            os.close(their_results)
        self._control.setblocking(False)
        os.set_blocking(self._results, False)
        if sys.platform == "linux":
            with contextlib.suppress(PermissionError):
                fcntl.fcntl(self._results, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    @property
    def reusable(self) -> bool:
        return self._settled and not self._closed and self._process.poll() is None

    @property
    def cost(self) -> Cost:
        """Of all its requests, one that is under way or was stopped included."""
        if self._is_working and self._lifetime_cost and not self._closed:
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(self._process.pid)
                seconds, before = sum(process.cpu_times()[:2]), self._lifetime_cost
                read = process.io_counters().read_chars if sys.platform == "linux" else 0
                return self._answered_cost + Cost(max(seconds, before.cpu_seconds), read) - before
        return self._answered_cost

    async def exchange(self, request: Request) -> AsyncIterator[bytes | Reply]:
        """Send a request; yield the bytes of its result as they come, and then the reply."""
        line = msgspec.json.encode(request) + b"\n"
        self._settled, self._is_working = False, True
        await self._send(line)
        received = bytearray()
        while True:
            replied = self._receive_into(received)
            if chunk := self._read_results():
                yield chunk
                # A fast worker can keep the pipe full, and others need the loop too.
                await asyncio.sleep(0)
            elif replied:
                break
            else:
                await self._until_ready()
        reply, cost, self._lifetime_cost = _decode_answer(received)
        self._answered_cost += cost
        self._is_working = False
        self._settled = not isinstance(reply, Failed) or reply.spares_worker
        yield reply

    def kill(self) -> None:
        """Stop the process now. An exchange in progress fails."""
        if self._closed:
            return
        self._answered_cost, self._closed = self.cost, True
        self._process.kill()
        self._wake()
        self._control.close()
        os.close(self._results)

    def reap(self) -> None:
        self._process.wait()
        self.ranges.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    async def _send(self, line: bytes) -> None:
        unsent = memoryview(line)
        while unsent:
            try:
                unsent = unsent[self._control.send(unsent) :]
            except BlockingIOError:
                await self._until_ready(to_send=True)
            except OSError:
                raise _stopped() from None

    def _receive_into(self, received: bytearray) -> bool:
        """Take what has arrived of the reply, and say whether it is whole."""
        if self._closed:
            raise _stopped()
        while not received.endswith(b"\n"):
            try:
                piece = self._control.recv(1 << 16)
            except BlockingIOError:
                return False
            except OSError:
                raise _stopped() from None
            if not piece:
                raise _stopped()
            received += piece
        return True

    def _read_results(self) -> bytes:
        try:
            return os.read(self._results, _PIPE_BYTES)
        except BlockingIOError:
            return b""

    async def _until_ready(self, *, to_send: bool = False) -> None:
        loop = asyncio.get_running_loop()
        self._waiter = waiter = loop.create_future()
        if to_send:
            loop.add_writer(self._control.fileno(), self._wake)
        else:
            loop.add_reader(self._control.fileno(), self._wake)
            loop.add_reader(self._results, self._wake)
        try:
            await waiter
        finally:
            self._wake()

    def _wake(self) -> None:
        # The descriptors leave the loop here, before `kill` frees their numbers for someone else.
        waiter, self._waiter = self._waiter, None
        if waiter is None:
            return
        loop = waiter.get_loop()
        loop.remove_writer(self._control.fileno())
        loop.remove_reader(self._control.fileno())
        loop.remove_reader(self._results)
        if not waiter.done():
            waiter.set_result(None)


def _stopped() -> WorkerFailed:
    return WorkerFailed("The process that ran the query stopped unexpectedly. Try the query again.")
