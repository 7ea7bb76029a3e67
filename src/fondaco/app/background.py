"""Every background job of a node."""

import asyncio
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

from fondaco.core.jobs import Job

if TYPE_CHECKING:
    from fondaco.app.platform import Platform

_HOUSEKEEPING_SECONDS = 600


def jobs_of(platform: "Platform", loop: asyncio.AbstractEventLoop) -> Iterator[Job]:
    settings, services = platform.settings, platform.services

    def keep_house(_stopping: threading.Event) -> None:
        platform.inbox.expire_receipts()
        platform.usage_log.expire()
        services.backups.expire_upgrade_copy()

    yield platform.flush_job
    yield Job("upkeep", settings.tables.upkeep_seconds, platform.upkeep.run, on_every_node=True)
    yield Job("table upkeep", settings.tables.upkeep_seconds, platform.table_upkeep.run, on_every_node=True)
    if settings.typing.background and platform.peers.has("background"):
        yield platform.typing_job
    yield Job("notify", min(settings.notifications.retry_seconds, 1), services.notifications.run)
    yield Job("kafka", 0.5, platform.kafka.tend, on_every_node=True)
    yield Job("folders", settings.folders.poll_seconds, services.folders.run)
    yield Job("watches", settings.manifests.watch_seconds, services.manifests.run_watches)
    yield from services.usage.jobs(loop)
    yield from services.market.jobs()
    yield from services.sharing.jobs()
    yield from services.backups.jobs
    yield from platform.epochs.jobs() if platform.epochs else ()
    yield Job("lineage", settings.usage.flush_seconds, services.lineage.run)
    yield Job("openlineage", settings.usage.flush_seconds, services.openlineage.run)
    yield Job("advisor", settings.advisor.round_seconds, services.advisor.run)
    yield Job("accepted advice", 60, services.advisor.follow_rebuilds)
    yield Job("scans", settings.privacy.poll_seconds, platform.scans.run, waits_first=True)
    yield services.erasures.job
    yield Job("housekeeping", _HOUSEKEEPING_SECONDS, keep_house)
    yield Job(
        "token file", _HOUSEKEEPING_SECONDS, lambda _: platform.renew_token_file(), on_every_node=True, waits_first=True
    )
