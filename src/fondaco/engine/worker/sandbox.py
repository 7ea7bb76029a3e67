"""The operating system's limits on a worker, which hold whatever DuckDB does."""

import contextlib
import ctypes
import os
import resource
import select
import signal
import struct
import sys
import threading
from pathlib import Path

from fondaco.engine.models import Limits

_NICENESS = 5

# From linux/landlock.h and linux/prctl.h. The system calls have these numbers on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_GET_VERSION = _RULE_PATH_BENEATH = 1
_WRITE_FILE, _LINK_ACROSS_FOLDERS, _TRUNCATE = 1 << 1, 1 << 13, 1 << 14
_BIND_AND_CONNECT_TCP = 0b11
_VERSION_WITH_TRUNCATE, _VERSION_WITH_TCP = 3, 4
_SET_NO_NEW_PRIVILEGES = 38


def spill_folder(folder: Path) -> Path:
    return folder / "spill"


def enter(folder: Path) -> None:
    """Give way to the server, and give up what no query needs. Call it before any thread starts."""
    os.nice(_NICENESS)
    # A service manager signals every process at once, but the server wants to drain first.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # A core file would be a copy of row values.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    spill_folder(folder).mkdir()
    sys.dont_write_bytecode = True  # It could create the files, but not fill them.
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")
        _forbid_writing_and_connecting(except_in=spill_folder(folder))


def exit_with_server(control_fd: int) -> None:
    """Exit when the server's end of the socket closes, even in the middle of a query."""

    def watch() -> None:
        poller = select.poll()
        poller.register(control_fd, select.POLLHUP)
        poller.poll()
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


def limit_memory(limits: Limits) -> None:
    """Cap what DuckDB allocates outside its own accounting, such as the result of one `repeat()`."""
    # The margin is for Python, the libraries, thread stacks and fragmentation.
    ceiling_bytes = (limits.memory_mb * 3 // 2 + 512 + 32 * limits.threads) << 20
    # Unlike RLIMIT_AS, this does not count memory-mapped Arrow files. It fails only where a lower
    # limit is already in force or the system has none.
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (ceiling_bytes, ceiling_bytes))


def _forbid_writing_and_connecting(except_in: Path) -> None:
    """DuckDB may overwrite any file that it may read. Landlock stops that, where the kernel has it."""
    libc = ctypes.CDLL(None, use_errno=True)

    def call(number: int, *arguments: int | bytes | None) -> int:
        words = [ctypes.c_long(each) if isinstance(each, int) else each for each in (number, *arguments)]
        result: int = libc.syscall(*words)
        if result < 0:
            raise OSError(ctypes.get_errno(), "Landlock refused a call")
        return result

    try:
        version = call(_CREATE_RULESET, None, 0, _GET_VERSION)
    except OSError:
        return
    if version < _VERSION_WITH_TRUNCATE:
        return
    file_rights = _WRITE_FILE | _TRUNCATE | _LINK_ACROSS_FOLDERS
    handled = struct.pack("=QQ", file_rights, _BIND_AND_CONNECT_TCP if version >= _VERSION_WITH_TCP else 0)
    ruleset = call(_CREATE_RULESET, handled, len(handled), 0)
    for path, rights in ((Path("/"), _LINK_ACROSS_FOLDERS), (except_in, file_rights)):
        descriptor = os.open(path, os.O_PATH)
        call(_ADD_RULE, ruleset, _RULE_PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
        os.close(descriptor)
    libc.prctl(_SET_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    call(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
