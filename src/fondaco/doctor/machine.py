"""The data directory, its disk, and the clock."""

import os
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from sqlalchemy import func, select

from fondaco.app.directory import DataDirectory
from fondaco.core.clock import Clock
from fondaco.core.database import Database
from fondaco.core.schema import audit
from fondaco.core.settings import MB, Settings
from fondaco.doctor.findings import Problem, warning

_FULL_BYTES, _LOW_BYTES = 100 * MB, 2048 * MB
_SKEW_SECONDS = 2
_PRIVATE = ("token", "secret-key", "databases", "tables")


def disk_problems(settings: Settings) -> Iterator[Problem]:
    directory = DataDirectory(settings.data).path
    folder = next(each for each in (directory, *directory.parents) if each.exists())
    if (free := shutil.disk_usage(folder).free) < _LOW_BYTES:
        text, advice = f"The disk of {folder} has {free // MB:,} MB left.", "Free some, or ingest will be refused."
        yield Problem(text, advice, "error" if free < _FULL_BYTES else "warning")
    for path in (directory / name for name in _PRIVATE):
        if path.exists() and path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
            yield warning(f"{path} is open to other users.", f"Run: chmod go= {path}")
    if not os.access(folder, os.W_OK):
        yield Problem(f"{folder} cannot be written to.", "Run this as the server's user, or give that user the folder.")
    elif not settings.storage_url and not _has_hard_links(folder):
        yield Problem(f"The disk of {folder} has no hard links, which Delta commits by.", "Use a local file system.")


def clock_problems(control: Database) -> Iterator[Problem]:
    with control.read() as db:
        last_change = db.scalar(select(audit.c.at).order_by(audit.c.position.desc()).limit(1))
        before = time.time()
        theirs = before if control.is_local else db.execute(select(func.clock_timestamp())).scalar_one().timestamp()
    advice = "Set the clocks by NTP: tokens, retention and vacuum go by them."
    if (skew := max(before - theirs, theirs - time.time())) > _SKEW_SECONDS:
        yield warning(f"This machine's clock and the database's are {skew:,.0f} seconds apart.", advice)
    if last_change and last_change > Clock().now() + timedelta(minutes=1):
        yield warning(f"The last change is dated {last_change:%Y-%m-%d %H:%M} UTC, which is yet to come.", advice)


def _has_hard_links(folder: Path) -> bool:
    with tempfile.TemporaryDirectory(prefix=".doctor-", dir=folder) as trial:
        (first := Path(trial, "first")).touch()
        try:
            Path(trial, "second").hardlink_to(first)
        except OSError:
            return False
        return True
