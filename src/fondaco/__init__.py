"""Fondaco: send events, query them at once."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fondaco.client import Client, login, logout

__all__ = ["Client", "login", "logout"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # The command line and every query worker import this package, and should not pay for the SDK.
    if name not in __all__:
        raise AttributeError(f"module 'fondaco' has no attribute {name!r}")
    from fondaco import client

    return getattr(client, name)
