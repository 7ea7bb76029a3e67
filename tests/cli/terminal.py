"""The command line in a process of its own."""

import os
import pty
import subprocess
import sys
from contextlib import suppress

FONDACO = [sys.executable, "-m", "fondaco"]


def piped(*arguments, stdin="", **variables):
    environment = {**os.environ, **variables}
    return subprocess.run(
        [*FONDACO, *arguments], input=stdin, env=environment, capture_output=True, text=True, timeout=120
    )


def on_terminal(*arguments, columns=80):
    """All that a command writes to a terminal."""
    screen, device = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": str(columns)}
    with subprocess.Popen([*FONDACO, *arguments], stdin=device, stdout=device, stderr=device, env=environment):
        os.close(device)
        shown = b""
        # Linux reports the end of a terminal as an error.
        with suppress(OSError):
            while chunk := os.read(screen, 1 << 16):
                shown += chunk
    os.close(screen)
    return shown.decode()
