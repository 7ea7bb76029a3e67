"""Runs the server in this process, and tells local clients where it is for as long as it listens."""

import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any

import structlog
from pydantic import ValidationError
from pydantic_settings import SettingsError

from fondaco.app import server
from fondaco.cli.exits import ExitCode, Failure
from fondaco.client.local import Announcement
from fondaco.core.errors import FondacoError
from fondaco.core.imports import keep_pandas_out
from fondaco.core.settings import Settings

log = structlog.get_logger()


def settings_with(**options: Any) -> Settings:
    """Options that were given override the environment."""
    given = {name: value for name, value in options.items() if value is not None}
    try:
        return Settings(**given)
    except ValidationError as error:
        first = error.errors()[0]
        place = "__".join(map(str, first["loc"]))
        name = f"--{place.replace('_', '-')}" if place in given else f"FONDACO_{place.upper()}"
        raise Failure(f"{name}: {'No such setting' if first['type'] == 'extra_forbidden' else first['msg']}.") from None
    except SettingsError as error:
        raise Failure(f"A FONDACO_* setting cannot be read: {error}.") from None


def host(settings: Settings, on_ready: Callable[[server.Addresses, Path], None]) -> None:
    """`on_ready` also gets the data directory. It must not block."""
    keep_pandas_out()
    data = settings.data.expanduser().resolve()
    announcement = Announcement(data)
    started = False

    def announce(addresses: server.Addresses) -> None:
        nonlocal started
        announcement.publish(addresses.url)
        try:
            announcement.list_for_user()
        except OSError as error:
            log.warning("local clients need FONDACO_DATA to find this server", reason=str(error))
        # The port is free from the start of a shutdown, long before the process ends.
        for stop in (signal.SIGINT, signal.SIGTERM):
            _precede_handler(stop, announcement.withdraw)
        started = True
        on_ready(addresses, data)

    try:
        server.serve(settings, announce)
    except Exception as error:
        if started or isinstance(error, FondacoError):
            raise
        reason = str(error).partition("\n")[0]
        raise Failure(f"Cannot start on {data}: {reason}", ExitCode.FAILED) from None
    finally:
        announcement.withdraw()


def _precede_handler(number: signal.Signals, action: Callable[[], None]) -> None:
    handler = signal.getsignal(number)
    assert callable(handler)

    def both(*arguments: Any) -> None:
        action()
        handler(*arguments)

    signal.signal(number, both)
