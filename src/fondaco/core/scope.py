"""What long work that runs in a thread needs from the request that started it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from fondaco.core.errors import Unavailable


def _no_scratch() -> Path:
    raise Unavailable("The table changed while it was being read. Try again.")


@dataclass(frozen=True)
class Scope:
    # Gives a folder that lasts as long as the request, made only when it is first asked for.
    scratch: Callable[[], Path] = _no_scratch
    ended: threading.Event = field(default_factory=threading.Event)

    def check(self) -> None:
        """A thread cannot be cancelled, so long work asks between its steps."""
        if self.ended.is_set():
            raise Unavailable("The request has ended.")
