"""Listens, serves until a signal comes, and shuts down in order."""

import asyncio
import gc
import ipaddress
import socket
import ssl
import time
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from typing import NamedTuple

import structlog
import uvicorn
from starlette.types import ASGIApp

from fondaco import __version__
from fondaco.api.application import create_api
from fondaco.app.directory import CannotStart
from fondaco.app.platform import Platform
from fondaco.core.clock import Clock
from fondaco.core.errors import Unavailable
from fondaco.core.logs import configure_logs
from fondaco.core.settings import Settings
from fondaco.pgwire.backend import Backend
from fondaco.pgwire.listener import Listener

log = structlog.get_logger()
_DEFAULT_POSTGRES_PORT = 8432
_LOOK_SECONDS = 2


class Addresses(NamedTuple):
    url: str
    postgres_url: str
    sign_in_link: str


Ready = Callable[[Addresses], None]


class Server(uvicorn.Server):
    def __init__(self, settings: Settings, on_ready: Ready, clock: Clock | None = None) -> None:
        """`on_ready` is called once HTTP and Postgres are served. It must not block the event loop."""
        tls = tls_context(settings)
        with ExitStack() as on_failure:
            self._listener = on_failure.enter_context(_listen(settings, settings.port))
            postgres = on_failure.enter_context(_listen_for_postgres(settings))
            self.platform = Platform(settings, clock)
            on_failure.pop_all()
        self.url = _url("https" if tls else "http", settings, self._listener)
        self.postgres_url = _url("postgresql", settings, postgres)
        services, scratch = self.platform.services, self.platform.directory.path / "scratch"
        services.openlineage.namespaces.postgres_port = postgres.getsockname()[1]
        self._postgres = Listener(
            postgres,
            tls,
            Backend(services.tokens, services.scripts, services.warehouses, services.usage.activity, settings, scratch),
            self.platform.peers,
        )
        self._on_ready = on_ready
        self._is_signalled = False
        self._drained_at: float | None = None
        super().__init__(
            uvicorn.Config(
                create_api(self.platform.services, settings, self._running, self._portal),
                loop="uvloop",
                http="httptools",
                ws="none",
                lifespan="on",
                log_config=None,
                access_log=False,
                server_header=False,
                date_header=False,
                proxy_headers=False,
                timeout_keep_alive=75,
                timeout_graceful_shutdown=settings.shutdown_seconds,
                ssl_certfile=settings.tls_cert,
                ssl_keyfile=settings.tls_key,
            )
        )

    def _portal(self) -> ASGIApp:
        # Late, so that a server which only programs use starts sooner and stays smaller.
        from fondaco.portal.application import create_portal

        return create_portal(self.platform.services, self.platform.settings, self.postgres_url)

    def _sign_in_link(self) -> str:
        """For the operator."""
        services = self.platform.services
        operator = services.tokens.authenticate(self.platform.directory.token.read_text().strip())
        return services.sessions.new_link(operator, self.platform.settings.public_url or self.url).url

    def serve_until_stopped(self) -> None:
        self.run([self._listener])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            self._postgres.start()
            data = str(self.platform.directory.path)
            log.info("ready", url=self.url, postgres=self.postgres_url, data=data, version=__version__)
            self._on_ready(Addresses(self.url, self.postgres_url, self._sign_in_link()))

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.platform.peers.drain()
        self._postgres.begin_stop(after_transactions=self._drained_at is not None)
        self.platform.services.market.uses.following.arrivals.begin_stop()
        await super().shutdown(sockets)

    @asynccontextmanager
    async def _running(self, _app: object = None) -> AsyncIterator[None]:
        async with self.platform.running():
            try:
                yield
            finally:
                await self._postgres.stopped()

    def handle_exit(self, sig: int, frame: object) -> None:
        # Uvicorn would raise the signal again afterwards; an orderly stop should exit with 0.
        self.force_exit = self.should_exit
        self.should_exit |= self._is_signalled or not self.platform.settings.database_url
        self._is_signalled = True

    async def on_tick(self, counter: int) -> bool:
        if self._is_signalled and not self.should_exit:
            if self._drained_at is None and await self._has_company():
                self._drained_at = self._begin_draining()
            self.should_exit |= time.monotonic() >= (self._drained_at or 0)
        return await super().on_tick(counter)

    async def _has_company(self) -> bool:
        """Asked anew, since in a rolling upgrade its successor may have joined after the last heartbeat."""
        peers = self.platform.peers
        try:
            return len(await asyncio.wait_for(asyncio.to_thread(peers.everyone), _LOOK_SECONDS)) > 1
        except (TimeoutError, Unavailable):
            return bool(peers.others)

    def _begin_draining(self) -> float:
        """Everything is still served, while health checks and closed connections send clients to the other nodes."""
        seconds = self.platform.settings.node.drain_seconds
        log.info("draining", seconds=seconds)
        self.platform.peers.drain()
        for headers in (self.config.encoded_headers, self.server_state.default_headers):
            headers.append((b"connection", b"close"))
        return time.monotonic() + seconds


def serve(settings: Settings, on_ready: Ready) -> None:
    """Run as the process's main job."""
    configure_logs(settings.log_level)
    server = Server(settings, on_ready)
    # What start-up made lives for good; without it, each collection walks far less.
    gc.freeze()
    gc.set_threshold(20_000)
    server.serve_until_stopped()
    log.info("stopped")


def tls_context(settings: Settings) -> ssl.SSLContext | None:
    if not settings.tls_cert:
        if settings.tls_key:
            raise CannotStart("A TLS key needs its certificate: give --tls-cert too.")
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(settings.tls_cert, settings.tls_key)
    except OSError as error:
        raise CannotStart(f"Cannot load the TLS certificate and key: {error}.") from None
    return context


def _listen(settings: Settings, port: int) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(settings.host, port, type=socket.SOCK_STREAM)[0]
        if not (ipaddress.ip_address(address[0]).is_loopback or settings.tls_cert or settings.allow_plaintext):
            raise CannotStart(
                f"On {settings.host}, tokens would cross the network in the clear. Give --tls-cert and "
                "--tls-key, or --allow-plaintext if a proxy in front does the TLS."
            )
        return socket.create_server(address[:2], family=family, backlog=2048)
    except OSError as error:
        raise CannotStart(f"Cannot listen on {settings.host}:{port}: {error.strerror}.") from None


def _listen_for_postgres(settings: Settings) -> socket.socket:
    if settings.pg_port is not None:
        return _listen(settings, settings.pg_port)
    try:
        return _listen(settings, _DEFAULT_POSTGRES_PORT)
    except CannotStart:
        return _listen(settings, 0)


def _url(scheme: str, settings: Settings, listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    host = "localhost" if ipaddress.ip_address(address).is_unspecified else settings.host
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"
