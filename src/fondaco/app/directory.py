"""The data directory: its lock, its databases, and the files through which local tools find the server."""

import fcntl
import os
import secrets
from pathlib import Path

from pydantic import SecretStr

from fondaco.core.errors import FondacoError
from fondaco.core.models import new_id
from fondaco.core.vault import Vault


class CannotStart(FondacoError):
    code = "cannot_start"


class DataDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.token = self.path / "token"
        self.key_file = self.path / "secret-key"
        # It is there once the installation has gone on in PostgreSQL and S3.
        self.moved = self.path / "moved"
        self._lock: int | None = None

    def claim(self) -> None:
        """Make it if need be, and keep other servers out. The kernel lets go when the process ends."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The folder itself may be someone's own and open to others; what is inside it is not.
            for folder in ("databases", "tables"):
                (self.path / folder).mkdir(mode=0o700, exist_ok=True)
            self._lock = os.open(self.path / "lock", os.O_CREAT | os.O_RDWR, 0o600)
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            self.release()
            reason = "another Fondaco server is using it" if isinstance(error, BlockingIOError) else error.strerror
            raise CannotStart(f"Cannot use {self.path}: {reason}.") from None

    def release(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def database_file(self, name: str) -> Path:
        return self.path / "databases" / f"{name}.db"

    def node_id(self) -> str:
        """It outlasts the process, so a restart takes its own leases back at once."""
        return self._kept("node-id", new_id())

    def vault(self, given_key: SecretStr | None) -> Vault:
        return Vault(given_key.get_secret_value() if given_key else self._kept("secret-key", secrets.token_hex(32)))

    def secret_key(self, given_key: SecretStr | None) -> str | None:
        """The one in use. Unlike `vault`, it makes none."""
        if given_key:
            return given_key.get_secret_value()
        return self.key_file.read_text().strip() if self.key_file.exists() else None

    def _kept(self, name: str, first: str) -> str:
        path = self.path / name
        if not path.exists():
            write_private(path, first)
        return path.read_text().strip()


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step with one that only its owner can read."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with open(draft, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
