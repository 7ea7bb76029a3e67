"""A worker's entry point: `python -m fondaco.engine.worker FOLDER CONTROL_FD RESULTS_FD RANGES_FD`."""

import gc
import socket
import sys
from pathlib import Path

from fondaco.core.imports import keep_pandas_out
from fondaco.engine.worker import sandbox
from fondaco.engine.worker.meter import Meter


def main() -> None:
    folder, (control_fd, results_fd, ranges_fd) = Path(sys.argv[1]), map(int, sys.argv[2:])
    meter = Meter()
    sandbox.enter(folder)
    sandbox.exit_with_server(control_fd)

    # DuckDB and pyarrow load these whenever they are installed, which costs 70 MB and most of a second.
    sys.modules.update(dict.fromkeys(("numpy", "polars")))  # type: ignore[arg-type]
    keep_pandas_out()
    # Parse trees are decoded recursively, and DuckDB lets them get a thousand expressions deep.
    sys.setrecursionlimit(10_000)

    # Parse trees are a great many containers without cycles, which the collector would walk again and again.
    gc.set_threshold(200_000)

    # Imported late: only the threads that start after it is entered are inside the sandbox.
    from fondaco.engine.worker.service import Service

    Service(folder, results_fd, ranges_fd).serve(socket.socket(fileno=control_fd), meter)


if __name__ == "__main__":
    main()
