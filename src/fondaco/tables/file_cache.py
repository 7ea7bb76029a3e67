"""Whole copies of a bucket's files on this node's disk. Its processes share them, so the folder is the only state."""

import hashlib
import os
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from fondaco.core.metrics import CACHE_BYTES, CACHE_HITS, CACHE_MISSES
from fondaco.core.models import new_id

# No file counts for less, which bounds their number.
_LEAST_BYTES = 64 * 1024
# So that what has expired or been dropped leaves every node.
_UNUSED_SECONDS = 86_400
_DRAFT_SECONDS = 3600
# Each process sweeps when it has added one step, and leaves room for several.
_STEP, _SWEPT = 0.05, 0.8


class FileCache:
    def __init__(self, folder: Path, limit_bytes: int) -> None:
        self.folder = folder
        self.limit_bytes = limit_bytes
        # The limit, or less where the disk is short.
        self.room_bytes = limit_bytes
        self._files = folder / "files"
        self._unswept_bytes = float("inf")
        self._sweeping = threading.Lock()

    def find(self, location: str) -> str | None:
        """It may be evicted at any moment, but stays whole for whoever has opened or linked it."""
        path = self._path(location)
        try:
            os.utime(path)
        except FileNotFoundError:
            CACHE_MISSES.inc()
            return None
        CACHE_HITS.inc()
        return path

    def holds(self, location: str) -> str | None:
        """Like `find`, but this is no use of it."""
        return path if Path(path := self._path(location)).exists() else None

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """Make its file before asking the bucket: then what was under way while the cache was emptied is not kept."""
        self._make_folder()
        path = self._files / f".{new_id()}"
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def keep(self, draft: Path, location: str) -> None:
        with suppress(FileNotFoundError):
            if (size := draft.stat().st_size) > self.room_bytes * (1 - _SWEPT):
                return
            os.utime(draft)
            draft.replace(self._path(location))
            self._unswept_bytes += max(size, _LEAST_BYTES)
            if self._unswept_bytes >= self.room_bytes * _STEP:
                self.sweep()

    def can_hold(self, files: int, size: int) -> bool:
        return size <= self.room_bytes * (1 - _SWEPT) and files * size <= self.room_bytes * _SWEPT

    def rename(self, location: str, new_location: str) -> None:
        with suppress(FileNotFoundError):
            Path(self._path(location)).replace(self._path(new_location))

    def drop(self, location: str) -> None:
        Path(self._path(location)).unlink(missing_ok=True)

    def sweep(self) -> None:
        """Evict the least recently used."""
        with self._sweeping, suppress(FileNotFoundError):
            self._unswept_bytes, now, found = 0, time.time(), []
            for entry in os.scandir(self._files):
                with suppress(FileNotFoundError):
                    about, is_draft = entry.stat(), entry.name.startswith(".")
                    if now - about.st_mtime > (_DRAFT_SECONDS if is_draft else _UNUSED_SECONDS):
                        Path(entry).unlink()
                    elif not is_draft:
                        found.append((about.st_mtime_ns, max(about.st_size, _LEAST_BYTES), entry.path))
            total = sum(size for _, size, _ in found)
            self.room_bytes = min(self.limit_bytes, (total + shutil.disk_usage(self._files).free) // 2)
            for _, size, path in sorted(found):
                if total <= self.room_bytes * _SWEPT:
                    break
                Path(path).unlink(missing_ok=True)
                total -= size
            CACHE_BYTES.set(total)

    def enter(self, epoch: int) -> None:
        """Empty it, unless it was filled in this epoch. Copies are not synced, so none outlasts a boot either."""
        marker, wanted = self.folder / "epoch", f"{epoch} {psutil.boot_time():.0f}"
        self._make_folder()
        if marker.exists() and marker.read_text() == wanted:
            return
        self._files.rename(self.folder / f"old-{new_id()}")
        for old in self.folder.glob("old-*"):
            shutil.rmtree(old)
        marker.write_text(wanted)
        CACHE_BYTES.set(0)

    def _make_folder(self) -> None:
        if not self._files.exists():
            for folder in (self.folder, self._files):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def _path(self, location: str) -> str:
        return f"{self._files}/{hashlib.sha256(location.encode()).hexdigest()[:40]}"
