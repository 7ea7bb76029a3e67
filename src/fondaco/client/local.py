"""How a server on this machine says where it listens, and how clients find it.

The server keeps its note locked. The kernel lets go when the process ends, however it ends, so a note
that is not locked names an address that anyone may have taken since.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import msgspec

from fondaco.client.errors import Misconfigured, Unreachable

DEFAULT_DATA = Path("fondaco-data")
_NOTE = "server.json"


class _Note(msgspec.Struct):
    url: str
    data: str
    format: int = 1


class Announcement:
    """Made by the server that holds the data directory."""

    def __init__(self, data: Path) -> None:
        self._data = data
        self._note: BinaryIO | None = None

    def publish(self, url: str) -> None:
        import fcntl

        # A new file, so that no client takes the last server's address for ours.
        draft = self._data / f".{_NOTE}"
        self._note = draft.open("wb", buffering=0)
        fcntl.flock(self._note, fcntl.LOCK_EX)
        self._note.write(msgspec.json.encode(_Note(url, str(self._data))))
        draft.replace(self._data / _NOTE)

    def list_for_user(self) -> None:
        """Lets this user's clients find the data directory from anywhere."""
        listing = self._listing()
        listing.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        listing.write_bytes((self._data / _NOTE).read_bytes())

    def withdraw(self) -> None:
        if self._note is not None:
            note, self._note = self._note, None
            note.close()
            for path in (self._data / _NOTE, self._listing()):
                with suppress(OSError):
                    path.unlink()

    def _listing(self) -> Path:
        return state_folder() / "servers" / f"{hashlib.sha256(bytes(self._data)).hexdigest()[:16]}.json"


def state_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")) / "fondaco"  # noqa: PTH111


def url_of(data: Path) -> str | None:
    """Where the server of this data directory listens now, if it runs."""
    with suppress(OSError, msgspec.DecodeError), (data / _NOTE).open("rb") as note:
        # Not at the top: Windows has no such module, and no local server either.
        import fcntl

        try:
            fcntl.flock(note, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return msgspec.json.decode(note.read(), type=_Note).url
    return None


def running() -> dict[Path, str]:
    """The data directories and URLs of this user's running servers."""
    folders = {DEFAULT_DATA.resolve()}
    for listing in (state_folder() / "servers").glob("*.json"):
        with suppress(OSError, msgspec.DecodeError):
            folders.add(Path(msgspec.json.decode(listing.read_bytes(), type=_Note).data))
    return {data: url for data in sorted(folders) if (url := url_of(data))}


def only_server() -> Path:
    """The data directory that is meant when none is named."""
    found = running()
    if DEFAULT_DATA.resolve() in found:
        return DEFAULT_DATA.resolve()
    if not found:
        raise Unreachable("No local server is running. Start one with `fondaco serve`, or set FONDACO_URL.")
    if len(found) > 1:
        raise Misconfigured(f"Several servers are running. Set FONDACO_DATA to one of: {', '.join(map(str, found))}.")
    return next(iter(found))
