"""Listens, serves until a signal comes, and shuts down in order."""

import gc
import ipaddress
import socket
import ssl
from collections.abc import Callable

import structlog
import uvicorn

from fondaco import __version__
from fondaco.api.application import create_api
from fondaco.app.directory import CannotStart
from fondaco.app.platform import Platform
from fondaco.core.clock import Clock
from fondaco.core.logs import configure_logs
from fondaco.core.settings import Settings

log = structlog.get_logger()
Ready = Callable[[str], None]


class Server(uvicorn.Server):
    def __init__(self, settings: Settings, on_ready: Ready, clock: Clock | None = None) -> None:
        """`on_ready` gets the URL once requests are served. It runs on the event loop, so it must not block."""
        self._listener = _listen(settings)
        try:
            self.platform = Platform(settings, clock)
        except BaseException:
            self._listener.close()
            raise
        self.url = _url(settings, self._listener)
        self._on_ready = on_ready
        super().__init__(
            uvicorn.Config(
                create_api(self.platform.services, settings, self.platform.running),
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

    def serve_until_stopped(self) -> None:
        self.run([self._listener])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            log.info("ready", url=self.url, data=str(self.platform.directory.path), version=__version__)
            self._on_ready(self.url)

    def handle_exit(self, sig: int, frame: object) -> None:
        # Uvicorn would raise the signal again afterwards; an orderly stop should exit with 0.
        self.force_exit = self.should_exit
        self.should_exit = True


def serve(settings: Settings, on_ready: Ready) -> None:
    """Run as the process's main job."""
    configure_logs(settings.log_level)
    server = Server(settings, on_ready)
    # What start-up made lives for good; without it, each collection walks far less.
    gc.freeze()
    gc.set_threshold(20_000)
    server.serve_until_stopped()
    log.info("stopped")


def _listen(settings: Settings) -> socket.socket:
    try:
        if settings.tls_cert:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.tls_cert, settings.tls_key)
        elif settings.tls_key:
            raise CannotStart("A TLS key needs its certificate: give --tls-cert too.")
    except OSError as error:
        raise CannotStart(f"Cannot load the TLS certificate and key: {error}.") from None
    try:
        family, _, _, _, address = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)[0]
        if not (ipaddress.ip_address(address[0]).is_loopback or settings.tls_cert or settings.allow_plaintext):
            raise CannotStart(
                f"On {settings.host}, tokens would cross the network in the clear. Give --tls-cert and "
                "--tls-key, or --allow-plaintext if a proxy in front does the TLS."
            )
        return socket.create_server(address[:2], family=family, backlog=2048)
    except OSError as error:
        raise CannotStart(f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}.") from None


def _url(settings: Settings, listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    host = "localhost" if ipaddress.ip_address(address).is_unspecified else settings.host
    return f"{'https' if settings.tls_cert else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"
