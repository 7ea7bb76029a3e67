"""Accepts connections, keeps them within their limits, and ends them at shutdown."""

import asyncio
import secrets
import socket
import ssl
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import structlog

from fondaco.core.errors import FondacoError
from fondaco.core.metrics import POSTGRES_CONNECTIONS
from fondaco.core.peers.alone import Peers
from fondaco.pgwire import messages, startup
from fondaco.pgwire.backend import Backend
from fondaco.pgwire.channel import Channel
from fondaco.pgwire.connection import SHUTTING_DOWN, Connection
from fondaco.pgwire.errors import Refusal, refusal_for

log = structlog.get_logger()
_KEY = struct.Struct("!II")
_MAX_STARTING = 256
# Anyone can send a cancel request, and passing one on takes a thread and the database.
_RELAYED_AT_ONCE, _RELAY_SECONDS = 2, 2


class Listener:
    def __init__(self, listening: socket.socket, tls: ssl.SSLContext | None, backend: Backend, peers: Peers) -> None:
        self._socket, self._tls, self._backend = listening, tls, backend
        self._peers = peers
        self._relays = ThreadPoolExecutor(_RELAYED_AT_ONCE, "cancel")
        self._settings = backend.settings.postgres
        self._tasks: set[asyncio.Task[None]] = set()
        # Those that have not signed in, oldest first.
        self._starting: dict[asyncio.Task[None], None] = {}
        # By the key that cancels their statements.
        self._connections: dict[bytes, Connection] = {}
        self._accepting: asyncio.Task[None] | None = None
        self._stopping: asyncio.Task[None] | None = None
        if tls:
            tls.set_alpn_protocols([startup.ALPN])
        POSTGRES_CONNECTIONS.set_function(lambda: len(self._connections))

    def start(self) -> None:
        self._socket.setblocking(False)
        loop = asyncio.get_running_loop()
        self._peers.on(
            "cancel statement", lambda key: bool(loop.call_soon_threadsafe(self._cancel, bytes.fromhex(key)))
        )
        self._accepting = asyncio.create_task(self._accept())

    def begin_stop(self, *, after_transactions: bool = False) -> asyncio.Task[None]:
        self._stopping = self._stopping or asyncio.create_task(self._stop(after_transactions))
        return self._stopping

    async def stopped(self) -> None:
        await self.begin_stop()

    async def _stop(self, after_transactions: bool) -> None:
        """Running statements get some time, and so may open transactions. What is left is rolled back."""
        if self._accepting:
            self._accepting.cancel()
            await asyncio.wait([self._accepting])
        self._socket.close()
        for task in self._starting:
            task.cancel()
        for connection in self._connections.values():
            connection.end_when_idle(after_transactions)
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=self._backend.settings.shutdown_seconds)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _accept(self) -> None:
        while True:
            try:
                client, _ = await asyncio.get_running_loop().sock_accept(self._socket)
            except OSError as error:
                log.warning("a Postgres connection could not be accepted", reason=str(error))
                await asyncio.sleep(0.1)
                continue
            if len(self._starting) >= _MAX_STARTING:
                # Silent sockets must not keep out a client that signs in at once.
                oldest = next(iter(self._starting))
                del self._starting[oldest]
                oldest.cancel()
            task = asyncio.create_task(self._serve(client))
            self._tasks.add(task)
            self._starting[task] = None
            task.add_done_callback(self._forget)

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        self._starting.pop(task, None)
        if not task.cancelled() and task.exception():
            log.error("a Postgres connection failed", exc_info=task.exception())

    async def _serve(self, client: socket.socket) -> None:
        task, loop = asyncio.current_task(), asyncio.get_running_loop()
        assert task
        channel = Channel(self._settings.stalled_seconds, task.cancel)
        deadline = loop.call_later(self._settings.startup_seconds, task.cancel)
        try:
            with client, suppress(OSError):
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                client.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
                tls = self._tls if await startup.wants_tls(client, has_tls=self._tls is not None) else None
                await loop.connect_accepted_socket(lambda: channel, socket.socket(fileno=client.detach()), ssl=tls)
                try:
                    await self._converse(channel, task, deadline)
                finally:
                    channel.close()
        finally:
            deadline.cancel()

    async def _converse(self, channel: Channel, task: asyncio.Task[None], deadline: asyncio.TimerHandle) -> None:
        try:
            packet = (await channel.receive(startup.MAX_STARTUP_BYTES, has_kind=False)).body
            if packet.startswith(startup.CANCEL_REQUEST):
                await self._cancel_anywhere(packet.removeprefix(startup.CANCEL_REQUEST))
                return
            options = startup.options_in(packet, channel)
            options.pop("user", None)
            caller = await startup.sign_in(channel, options.pop("database", None), self._backend)
            connection = Connection(channel, caller, self._backend)
            await connection.configure(options)
            self._require_room(connection)
            self._starting.pop(task, None)
            deadline.cancel()
            key = _KEY.pack(secrets.randbits(31), secrets.randbits(32))
            self._connections[key] = connection
            try:
                channel.send(messages.AUTHENTICATED, messages.message(b"K", key))
                await connection.serve()
            finally:
                del self._connections[key]
        except (Refusal, FondacoError) as error:
            refusal = error if isinstance(error, Refusal) else refusal_for(error)
            channel.send(messages.error(Refusal(refusal.sqlstate, str(refusal), is_fatal=True)))
        except asyncio.CancelledError:
            channel.send(*[messages.error(SHUTTING_DOWN)] * bool(self._stopping))
            raise

    def _cancel(self, key: bytes) -> None:
        if running := self._connections.get(key):
            running.cancel()

    async def _cancel_anywhere(self, key: bytes) -> None:
        """The request has a connection of its own, which a load balancer may have given to any node."""
        if key in self._connections:
            self._cancel(key)
        elif self._peers.others and len(key) == _KEY.size:
            errand = ("cancel statement", key.hex(), _RELAY_SECONDS)
            await asyncio.get_running_loop().run_in_executor(self._relays, self._peers.ask, *errand)

    def _require_room(self, new: Connection) -> None:
        if len(self._connections) >= self._settings.max_connections:
            raise Refusal("53300", f"The server is at its limit of {self._settings.max_connections} connections.")
        if sum(each.tenant == new.tenant for each in self._connections.values()) >= self._settings.tenant_connections:
            raise Refusal("53300", f"Your tenant is at its limit of {self._settings.tenant_connections} connections.")
