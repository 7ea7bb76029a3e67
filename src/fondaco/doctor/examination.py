"""Runs the checks, each only if what it stands on is sound."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import partial

from fondaco.app.backends import connect, open_storage, require_finished, require_not_moved
from fondaco.app.directory import DataDirectory
from fondaco.backups.models import DATABASES
from fondaco.core.database import Database
from fondaco.core.migrations import format_of, latest_format
from fondaco.core.settings import Settings
from fondaco.core.vault import Vault
from fondaco.doctor import databases, machine, others
from fondaco.doctor import settings as of_settings
from fondaco.doctor.findings import Finding, Problem, checked
from fondaco.doctor.stored import Inspection

_AGAIN = "Mend that, and run this again."


def examine(settings: Settings, deep: bool = False) -> list[Finding]:
    found = checked("settings", "All are known and agree.", partial(of_settings.problems, settings, os.environ), _AGAIN)
    found += checked("disk", "It has room, and is private.", partial(machine.disk_problems, settings), _AGAIN)
    if_well = "It answers, and honours conditional writes." if settings.storage_url else "The folder is there."
    found += (storage := checked("storage", if_well, partial(_storage_problems, settings), _AGAIN))
    with ExitStack() as held:
        opened: dict[str, Database] = {}

        def database_problems() -> Iterator[Problem]:
            require_not_moved(settings)
            for name in reversed(DATABASES):
                if not (settings.database_url or (path := DataDirectory(settings.data).database_file(name)).exists()):
                    yield Problem(f"There is no {path}.", "Give the server's --data, or restore a backup.")
                    continue
                database = held.enter_context(closing(connect(settings, name)))
                yield from databases.problems(database, name)
                require_finished(database)
                with database.read() as db:
                    if format_of(db, name) == latest_format(name):
                        opened[name] = database

        advice = "Check the settings and the service; if it is damaged, restore a backup."
        found += (
            sound := checked("databases", "Both are sound, and in this version's format.", database_problems, advice)
        )
        if len(opened) == len(DATABASES) and _passed(sound):
            found += _of_contents(settings, opened, deep, _passed(storage))
    return found


def _of_contents(settings: Settings, opened: dict[str, Database], deep: bool, has_storage: bool) -> list[Finding]:
    control, key = opened["control"], DataDirectory(settings.data).secret_key(settings.secret_key)
    checks: list[tuple[str, str, Callable[[], Iterable[Problem]]]] = [
        ("clock", "It agrees with the database.", partial(machine.clock_problems, control)),
        (
            "secret key",
            "It opens the stored secrets.",
            partial(databases.key_problems, control, key, settings.storage_url),
        ),
    ]
    if has_storage:
        if_well = f"Every log opens, every file {'reads' if deep else 'is there'}, and the inbox continues each stream."
        checks.append(("tables", if_well, Inspection(opened, open_storage(settings).uncached, deep).problems))
    if key:
        checks.append(
            ("kafka", "Every registered cluster answers.", partial(others.kafka_problems, control, Vault(key)))
        )
    if key and has_storage and settings.storage_url:
        find = partial(others.spark_problems, control, Vault(key), open_storage(settings).uncached)
        checks.append(("spark", "Every registered cluster answers, and writes to the bucket.", find))
    if settings.database_url:
        checks.append(("nodes", "They have every role, and one version.", partial(others.node_problems, control)))
    if settings.backups.destination:
        checks.append(("backups", "The newest is up to date.", partial(others.backup_problems, control, settings)))
    return [finding for check, if_well, find in checks for finding in checked(check, if_well, find, _AGAIN)]


def _storage_problems(settings: Settings) -> Iterator[Problem]:
    if settings.storage_url:
        open_storage(settings).check()
    elif not (folder := DataDirectory(settings.data).path / "tables").is_dir():
        yield Problem(
            f"There is no {folder}.", "Give the server's --data and FONDACO_STORAGE_URL, or restore a backup."
        )


def _passed(findings: list[Finding]) -> bool:
    return all(each.level != "error" for each in findings)
