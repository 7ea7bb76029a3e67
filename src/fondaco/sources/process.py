"""The server's side of the process that reads one file."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time

from fondaco.core.errors import FondacoError, StorageFailed
from fondaco.sources.errors import AmbiguousFile, FileTimeout, FileTooLarge, UnreadableFile, out_of_memory
from fondaco.sources.models import Contents
from fondaco.sources.spool import Failure, Job, Outcome, Spool

_ERRORS = {kind.code: kind for kind in (AmbiguousFile, UnreadableFile, FileTooLarge, StorageFailed)}
_POLL_SECONDS = 0.02


class Abandoned(Exception):
    """Nobody waits for this load any more."""


def read_apart(spool: Spool, job: Job, abandoned: threading.Event) -> Contents:
    """Blocks until the spool holds the file's rows. The process has ended by then, whatever happens."""
    spool.job.write_text(job.model_dump_json())
    deadline = time.monotonic() + job.files.timeout_seconds
    with _start(spool, job) as process:
        try:
            while process.poll() is None:
                if abandoned.is_set():
                    raise Abandoned
                if time.monotonic() > deadline:
                    raise FileTimeout(f"Reading the file took more than {job.files.timeout_seconds:g} seconds.")
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
        finally:
            process.kill()
    # Native code aborts when it is refused memory, and the kernel kills when it runs out.
    if -process.returncode in (signal.SIGABRT, signal.SIGKILL):
        raise out_of_memory(job.files.reader_memory_mb)
    if process.returncode:
        raise RuntimeError(f"The process that reads files ended with {process.returncode}.")
    result = Outcome.model_validate_json(spool.outcome.read_bytes()).result
    if isinstance(result, Failure):
        raise (RuntimeError if result.code == FondacoError.code else _ERRORS[result.code])(result.detail)
    return result


def _start(spool: Spool, job: Job) -> subprocess.Popen[bytes]:
    # Built from nothing, so that no setting or credential of the server reaches the process.
    environment = {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "PYTHONHOME") if name in os.environ} | {
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        "PYTHONUTF8": "1",
        # By default these reserve memory by the gigabyte or for each core, which the limit counts.
        "ARROW_DEFAULT_MEMORY_POOL": "system",
        "MALLOC_ARENA_MAX": "2",
        "OMP_NUM_THREADS": "1",
    }
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "fondaco.sources.worker", spool.folder, str(job.files.reader_memory_mb)],
        env=environment,
        stdin=subprocess.PIPE,
        # A library's last words may quote the file.
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    )
