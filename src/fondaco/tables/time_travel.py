"""Finds the version of a dataset that shows an earlier state."""

from datetime import datetime, timedelta

from fondaco.tables.delta import Delta, Snapshot
from fondaco.tables.models import HistoryUnavailable

_REMOVE_ROWS = frozenset({"expire", "remove"})


def at_version(delta: Delta, latest: Snapshot, version: int, history: timedelta) -> Snapshot:
    cutoff = delta.clock.now() - history
    for entry in latest.history() if 0 <= version <= latest.version else ():
        if entry.version == version:
            return _whole(delta, latest, version)
        if entry.at < cutoff:
            break
    raise HistoryUnavailable(f"Version {version} does not exist or is no longer kept. See the table's history.")


def before_next_removal(delta: Delta, latest: Snapshot, moment: datetime, history: timedelta) -> Snapshot | None:
    """The last version that still has every row which the table had at `moment`; None if the latest has.

    The version of that very moment will not do, since it lacks what was then still in the inbox.
    """
    if moment < delta.clock.now() - history:
        raise HistoryUnavailable(f"This table keeps {history / timedelta(days=1):g} days of history.")
    version = None
    for entry in latest.history():
        if entry.at <= moment:
            break
        if entry.operation in _REMOVE_ROWS:
            version = entry.version - 1
    return None if version is None else _whole(delta, latest, version)


def _whole(delta: Delta, latest: Snapshot, version: int) -> Snapshot:
    snapshot = delta.snapshot_at(latest.dataset, version)
    if delta.storage.lost([f"{latest.dataset}/{file.name}" for file in set(snapshot.files) - set(latest.files)]):
        raise HistoryUnavailable("That state's files were deleted while the table kept a shorter history.")
    return snapshot
