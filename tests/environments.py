"""Python environments for clients whose dependencies should not mix with the server's."""

import fcntl
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

_FOLDER = Path(__file__).parents[1] / "build" / "environments"


@cache
def programs_of(name, *requirements):
    """The `bin` folder of an environment that is made once and kept."""
    folder, uv = _FOLDER / name, [sys.executable, "-m", "uv", "--quiet"]
    _FOLDER.mkdir(parents=True, exist_ok=True)
    with (_FOLDER / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for command in (
            ["venv", "--allow-existing", "--python", sys.executable, folder],
            ["pip", "install", "--compile-bytecode", "--python", folder, *requirements],
        ):
            done = subprocess.run([*uv, *command], capture_output=True, text=True)
            if done.returncode:
                missing(name, done.stderr)
    return folder / "bin"


@cache
def spacy_model():
    """The folder that holds the package `en_core_web_sm`, which conda-forge has and PyPI has not."""
    folder = from_conda_forge("spacy-model", "--no-deps", "spacy-model-en_core_web_sm=3.8")
    return next(folder.glob("**/en_core_web_sm-*.dist-info")).parent


@cache
def from_conda_forge(name, *requirements):
    """The folder of an environment that is made once and kept."""
    folder = _FOLDER / name
    _FOLDER.mkdir(parents=True, exist_ok=True)
    with (_FOLDER / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not any(folder.glob(f"conda-meta/{name}-*.json")):
            if not shutil.which("micromamba"):
                missing(name, "micromamba is not installed")
            source = ["--override-channels", "--channel", "conda-forge", *requirements]
            done = subprocess.run(
                ["micromamba", "create", "-qy", "-p", folder, *source], capture_output=True, text=True
            )
            if done.returncode:
                missing(name, done.stderr)
    return folder


def missing(name, reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"no {name}: {reason}")
