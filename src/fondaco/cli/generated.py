"""Prints generated files, or writes them into a folder."""

import sys
from pathlib import Path

from fondaco.cli.exits import ExitCode, Failure
from fondaco.cli.output import print_json
from fondaco.cli.text import visible


def emit(files: dict[str, str], output: Path | None, as_json: bool) -> None:
    """`files` has each text by its relative name. A file of that name in `output` is replaced."""
    if output is not None:
        _write(files, output)
        written = [str(output / name) for name in files]
        if as_json:
            print_json({"written": written})
        else:
            print("\n".join(visible(f"Wrote {path}") for path in written))
    elif as_json:
        print_json({"files": files})
    else:
        _print(files)


def _write(files: dict[str, str], output: Path) -> None:
    # The names may come from a server, and the folder may hold links. All are checked before any is written.
    folder = output.resolve()
    targets = {name: (folder / name).resolve() for name in files}
    for name, target in targets.items():
        if folder not in target.parents:
            raise Failure(f"{name!r} would lie outside {output}. Nothing was written.", ExitCode.FAILED)
    for name, target in targets.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(files[name].encode())


def _print(files: dict[str, str]) -> None:
    """A single file has no heading, so that it can be piped."""
    text = "\n".join(text if len(files) == 1 else f"==> {name} <==\n{text}" for name, text in files.items())
    sys.stdout.buffer.write((visible(text, keep_lines=True) if sys.stdout.isatty() else text).encode())
    sys.stdout.flush()
