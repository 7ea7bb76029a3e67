"""Puts the parts together."""

import asyncio

from fondaco.core.jobs import Job
from fondaco.core.settings import Settings
from fondaco.core.store import Store
from fondaco.engine.pool import WorkerPool
from fondaco.governed.descriptions import Descriptions
from fondaco.identity.tokens import Tokens
from fondaco.sql.warehouses import Warehouses
from fondaco.streams.inbox import Inbox
from fondaco.usage.activity import Activity
from fondaco.usage.alerts import Alerts
from fondaco.usage.billing.budgets import Budgets
from fondaco.usage.billing.charges import Chargeback
from fondaco.usage.billing.forecast import Forecasts
from fondaco.usage.billing.rates import RateLists
from fondaco.usage.examiner import Examiner
from fondaco.usage.ingests import Ingests
from fondaco.usage.log import UsageLog
from fondaco.usage.questions import Questions
from fondaco.usage.recorder import Recorder
from fondaco.usage.records import Records
from fondaco.usage.sizes import Sizes
from fondaco.usage.visibility import Visibility


class Usage:
    def __init__(
        self,
        store: Store,
        log: UsageLog,
        pool: WorkerPool,
        tokens: Tokens,
        inbox: Inbox,
        descriptions: Descriptions,
        warehouses: Warehouses,
        settings: Settings,
    ) -> None:
        self._settings = settings.usage
        self._examiner = Examiner(pool)
        self.recorder = recorder = Recorder(log, self._examiner)
        self.records = records = Records(log, recorder, pool, settings.sql)
        self.system_tables = Visibility(store, log, recorder).system_tables()
        self.activity = Activity(store, tokens, recorder)
        self.ingests = Ingests(store, log.storage, recorder)
        self.sizes = Sizes(store, log.storage, recorder, settings.usage)
        self.questions = Questions(store, records, descriptions)
        self.alerts = Alerts(store, inbox, records)
        self.rates = RateLists(store)
        self.chargeback = Chargeback(records, self.rates, store.clock)
        self.forecasts = Forecasts(records, self.rates, self.chargeback, store.clock, settings.usage)
        self.budgets = Budgets(store, records, self.chargeback, warehouses)

    def jobs(self, loop: asyncio.AbstractEventLoop) -> list[Job]:
        """`loop` is the one that the workers belong to."""
        self._examiner.loop = self.records.loop = loop
        watchers = {"sizes": self.sizes.run, "alerts": self.alerts.run, "budgets": self.budgets.run}
        return [
            Job(
                "usage", self._settings.flush_seconds, self.recorder.run, wake=self.recorder.is_due, on_every_node=True
            ),
            *(Job(name, self._settings.watch_seconds, run, waits_first=True) for name, run in watchers.items()),
        ]
