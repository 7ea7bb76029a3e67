"""The file that keeps this user's logins, one for each server URL."""

import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from fondaco.client.errors import Misconfigured
from fondaco.client.local import state_folder
from fondaco.client.records import Record

_FORMAT = 1
_one_thread = threading.Lock()


class SignOn(Record, frozen=True):
    """An issuer, and how to ask it for a token."""

    name: str
    url: str
    client_id: str
    audience: str
    scopes: list[str]


class Login(Record, frozen=True):
    """Only single sign-on has more than a token. Times are seconds since 1970."""

    token: str
    issuer: SignOn | None = None
    token_endpoint: str = ""
    refresh_token: str | None = None
    renew_at: float | None = None
    expires_at: float | None = None

    def __repr__(self) -> str:
        # Reprs end up in logs.
        return f"Login(issuer={self.issuer!r})"


class Logins(msgspec.Struct):
    format: int = _FORMAT
    # The server that is meant when none is named.
    current: str | None = None
    servers: dict[str, Login] = {}


def read() -> Logins:
    file = _file()
    # Unlike Path.exists, this is false in a home that may not be entered, as is common in containers.
    if not os.path.exists(file):  # noqa: PTH110
        return Logins()
    try:
        logins = msgspec.json.decode(file.read_bytes(), type=Logins)
    except (OSError, msgspec.DecodeError) as error:
        raise Misconfigured(f"Cannot read {file} ({error}). Delete it, and log in again.") from None
    if logins.format != _FORMAT:
        raise Misconfigured(f"A newer Fondaco wrote {file}. Upgrade, or delete it and log in again.")
    return logins


@contextmanager
def editing() -> Iterator[Logins]:
    """One thread of one process at a time: an issuer that sees a refresh token twice may end the login."""
    file = _file()
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _one_thread, file.with_suffix(".lock").open("ab") as lock:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX)
        logins = read()
        yield logins
        if logins != read():
            _replace(file, msgspec.json.encode(logins))


def _replace(file: Path, content: bytes) -> None:
    # Readers take no lock, so they must find a whole file. A temporary one has mode 0600 from the start.
    with tempfile.NamedTemporaryFile(dir=file.parent, prefix=".logins", delete=False) as draft:
        draft.write(content)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(file)


def _file() -> Path:
    return state_folder() / "logins.json"
