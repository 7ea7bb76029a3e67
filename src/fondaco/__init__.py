"""Fondaco: send events, query them at once."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fondaco.client import Client

__all__ = ["Client"]
__version__ = "0.1.0"


def __getattr__(name: str) -> "type[Client]":
    # The command line and every query worker import this package, and should not pay for the SDK.
    if name != "Client":
        raise AttributeError(f"module 'fondaco' has no attribute {name!r}")
    from fondaco.client import Client

    return Client
