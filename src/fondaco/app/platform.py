"""Builds every service once and wires the hooks between them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from functools import partial

from fondaco.access.grants import Grants
from fondaco.access.lifecycle import Lifecycle
from fondaco.access.ownership import Ownership, owners_served
from fondaco.access.review import Review
from fondaco.advisor.service import Advisor
from fondaco.api.services import Services
from fondaco.app.backends import checked, open_database, open_storage
from fondaco.app.background import jobs_of
from fondaco.app.directory import DataDirectory
from fondaco.app.erasure import wire_erasure
from fondaco.app.joining import open_peers
from fondaco.app.kafka.supervisor import KafkaProcess
from fondaco.app.operator import renew_token_file
from fondaco.backups.models import Installation
from fondaco.backups.service import Backups
from fondaco.core.clock import Clock
from fondaco.core.errors import StorageFailed, Unavailable
from fondaco.core.jobs import Job, Jobs
from fondaco.core.metrics import WORKERS
from fondaco.core.notifications.service import Notifications
from fondaco.core.settings import Settings
from fondaco.core.store import Store
from fondaco.core.workers import Workers
from fondaco.engine.pool import WorkerPool
from fondaco.governed.browsing import Browsing
from fondaco.governed.definitions import Definitions
from fondaco.governed.descriptions import Descriptions
from fondaco.governed.door import Door
from fondaco.governed.masking import Masking
from fondaco.governed.opening import Stores
from fondaco.governed.outlines import Outlines
from fondaco.governed.readers import Readers
from fondaco.governed.watching import Watching
from fondaco.identity.accounts import Accounts
from fondaco.identity.audit import Audit
from fondaco.identity.groups import Groups
from fondaco.identity.sessions import Sessions
from fondaco.identity.sso.service import SingleSignOn
from fondaco.identity.tenants import Tenants
from fondaco.identity.tokens import Tokens
from fondaco.lineage.openlineage.service import OpenLineage
from fondaco.lineage.service import Lineage
from fondaco.manifest.declarable import Declarable
from fondaco.manifest.service import Manifests
from fondaco.market.assets.charting import Charting
from fondaco.market.service import Market
from fondaco.nodes.service import Nodes
from fondaco.privacy.exposure import Exposure
from fondaco.privacy.findings import Findings
from fondaco.privacy.inventory import Inventory
from fondaco.privacy.rulebook import Rulebook
from fondaco.privacy.scans import Scans
from fondaco.sharing.service import Sharing
from fondaco.sources.folders.service import Folders
from fondaco.sources.hooks.service import Hooks
from fondaco.sources.kafka.clusters import Clusters
from fondaco.sources.kafka.progress import Progress
from fondaco.sources.loader import Loader
from fondaco.spark.clusters import SparkClusters
from fondaco.sql.derived import Derived
from fondaco.sql.granting import Granting
from fondaco.sql.queries import Queries
from fondaco.sql.retraction import Retraction
from fondaco.sql.saved import SavedQueries
from fondaco.sql.scripts import Scripts
from fondaco.sql.tables import Tables
from fondaco.sql.upkeep import TableUpkeep
from fondaco.sql.warehouses import Warehouses
from fondaco.sql.writes.clustering import is_masked
from fondaco.sql.writes.writing import Machinery
from fondaco.streams import validation
from fondaco.streams.contents import Reader
from fondaco.streams.flusher import Flusher
from fondaco.streams.inbox import Inbox
from fondaco.streams.ingest import Ingest
from fondaco.streams.quarantine import Quarantine
from fondaco.streams.service import Streams
from fondaco.tables.delta import Delta
from fondaco.tables.row_files import RowFiles
from fondaco.tables.upkeep import Upkeep
from fondaco.tasks.service import Tasks
from fondaco.transformer.background import Background
from fondaco.transformer.filler import Filler
from fondaco.transformer.registry import Registry
from fondaco.transformer.service import Transformer
from fondaco.transformer.views import Views
from fondaco.usage.log import UsageLog
from fondaco.usage.service import Usage

_FINAL_FLUSH_SECONDS = 5


class Platform:
    def __init__(self, settings: Settings, clock: Clock | None = None) -> None:
        self.settings = settings
        self.clock = clock = clock or Clock()
        self.directory = directory = DataDirectory(settings.data)
        directory.claim()
        # First, or a mistyped bucket would be recorded as the installation's.
        storage = checked(open_storage(settings))
        self.store = store = Store(open_database(settings, "control"), clock)
        vault = directory.vault(settings.secret_key)
        peers, locks = open_peers(settings, store, directory, vault)
        self.peers = peers
        self.inbox_database = open_database(settings, "inbox")
        self.delta = delta = Delta(storage, clock)
        self.inbox = inbox = Inbox(self.inbox_database, storage, clock, settings)
        self.flusher = flusher = Flusher(inbox, delta, settings.streams, peers)
        self.reader = reader = Reader(inbox, delta, flusher)
        self.upkeep = Upkeep(store, delta, settings.tables, inbox.is_busy, peers)
        self.pool = WorkerPool(directory.path / "scratch", settings.sql.worker_idle_seconds)
        self.epochs = None
        if not storage.is_local:
            from fondaco.app.bucket import wire_bucket

            self.epochs = wire_bucket(storage, store, self.pool)
        self.jobs = Jobs(peers)
        self.kafka = KafkaProcess(store, inbox, settings)
        self.flush_job = Job("flush", min(settings.streams.flush_seconds / 2, 1), flusher.run, on_every_node=True)

        sso = SingleSignOn(store)
        tokens = Tokens(store, settings.identity, sso.authenticate)
        warehouses = Warehouses(store, settings.sql)
        streams = Streams(store, inbox, delta, flusher, reader, settings.tables)
        quarantine = Quarantine(store, inbox, storage, flusher, settings.streams)
        transformer = self._transformer()
        grants = Grants(store)
        door = Door(store, stores := Stores(storage, reader, transformer, files := RowFiles(delta), clock))
        self.scans = scans = Scans(store, stores, settings.privacy)
        door.before_exposure = scans.try_scan
        store.after_change.append(Exposure(store, scans).after_change)
        queries = Queries(door, tokens, warehouses, self.pool, clock, settings.sql, peers)
        self.usage_log = UsageLog(delta, settings.usage, self.upkeep.note_write)
        descriptions = Descriptions(store, transformer)
        self.usage = usage = Usage(store, self.usage_log, self.pool, tokens, inbox, descriptions, warehouses, settings)
        self.recorder, self.records = usage.recorder, (records := usage.records)
        queries.tracer.after_query.append(usage.recorder.note)
        flusher.after_append.append(usage.ingests.note_append)
        door.system_tables |= usage.system_tables
        ingest = Ingest(store, tokens, inbox, settings.streams, self.flush_job.wake.set)
        definitions = Definitions(store, streams, transformer)
        clusters = Clusters(store, vault)
        granting = Granting(store, grants, transformer, queries)
        spark_clusters = SparkClusters(store, vault, files)
        machinery = Machinery(store, files, queries, grants, granting, settings, locks, spark_clusters)
        scripts = Scripts(machinery)
        lineage = Lineage(machinery, records, transformer)
        market = Market(settings, vault, inbox, stores, door, machinery, scripts, usage, lineage)
        declarable = Declarable(
            market=market,
            sharing=Sharing(machinery, stores, tokens, usage, vault),
            tenants=Tenants(store, tokens),
            accounts=Accounts(store, tokens, settings.identity, owners_served),
            groups=Groups(store),
            sso=sso,
            notifications=Notifications(store, settings),
            grants=grants,
            granting=granting,
            tasks=Tasks(store, scripts, inbox, settings, peers),
            definitions=definitions,
            transformer=transformer,
            warehouses=warehouses,
            clusters=clusters,
            spark_clusters=spark_clusters,
            folders=Folders(store, vault, inbox, flusher, directory.path, settings),
            hooks=Hooks(store, vault, ingest),
        )
        declarable.tasks.after_attempt.append(usage.activity.note_task_attempt)
        self.sharing = declarable.sharing
        self.table_upkeep = TableUpkeep(machinery, delta, peers)
        machinery.after_commit.append(self.table_upkeep.note_write)
        self.upkeep.after_tending.append(self.table_upkeep.note_sweep)
        readers, masking = Readers(store, transformer), Masking(store, transformer)
        self.services = Services(
            **vars(declarable),
            tokens=tokens,
            sessions=Sessions(store, tokens, settings.identity),
            audit=Audit(store),
            backups=self._backups(),
            nodes=Nodes(peers, store, inbox, queries.active, settings),
            ownership=Ownership(store),
            review=Review(store),
            readers=readers,
            descriptions=descriptions,
            outlines=Outlines(store, transformer),
            watching=Watching(store, inbox, reader, storage),
            usage=usage,
            lineage=lineage,
            erasures=wire_erasure(self, machinery, scripts, transformer, lineage, scans, market.discovery.index, vault),
            openlineage=OpenLineage(machinery, records, vault, descriptions),
            advisor=Advisor(
                machinery,
                records,
                scripts,
                declarable.tasks,
                warehouses,
                definitions,
                self.filler,
                directory.path / "scratch",
            ),
            lifecycle=Lifecycle(store),
            streams=streams,
            loader=Loader(store, streams, inbox, flusher, directory.path / "uploads", settings),
            ingest=ingest,
            topics=Progress(store, vault, inbox, reader, storage),
            manifests=Manifests(store, vault, declarable, settings),
            quarantine=quarantine,
            retraction=Retraction(store, queries, quarantine),
            queries=queries,
            scripts=scripts,
            saved_queries=SavedQueries(store),
            browsing=Browsing(store, transformer, door.system_tables),
            charting=Charting(store, queries, market.products),
            masking=masking,
            findings=Findings(store, scans, masking, transformer),
            inventory=Inventory(store, readers),
            rulebook=Rulebook(store),
            derived=Derived(store),
            tables=Tables(machinery, scripts, directory.path, settings),
        )
        flusher.after_flush.append(self.upkeep.note_write)
        self.upkeep.keepers.append(self.services.streams)
        WORKERS.set_function(lambda: self.pool.worker_count)
        self.services.tenants.bootstrap()
        self.renew_token_file()

    def _backups(self) -> Backups:
        given_key, databases = self.settings.secret_key, {"inbox": self.inbox_database, "control": self.store.database}
        key = self.directory.secret_key(given_key) or ""
        return Backups(
            self.store, Installation(databases, self.delta.storage.uncached, key, not given_key), self.settings
        )

    def _transformer(self) -> Transformer:
        store, inbox, delta, settings = self.store, self.inbox, self.delta, self.settings.typing
        self._shredders = Workers(settings.workers)
        registry = Registry(store, settings.max_columns)
        self.filler = Filler(registry, delta, self._shredders, settings.max_columns)
        self.filler.is_masked = partial(is_masked, store)
        self.typing = Background(store, inbox, delta, registry, self.filler, self.peers)
        self.typing_job = Job(
            "typing", min(self.settings.streams.flush_seconds, 1), self.typing.run, on_every_node=True
        )
        if settings.background:
            self.flusher.after_flush.append(lambda _dataset: self.typing_job.wake.set())
        self.upkeep.after_tending.append(self.typing.tend if settings.background else self.typing.tidy)
        views = Views(registry, self.filler, delta, self.flusher)
        return Transformer(store, inbox, self.reader, registry, self.filler, views)

    @asynccontextmanager
    async def running(self, _app: object = None) -> AsyncIterator[None]:
        await self.pool.start()
        await asyncio.to_thread(self.peers.join)
        for each in (self.services.granting, self.table_upkeep):
            each.loop = asyncio.get_running_loop()
        for job in jobs_of(self, asyncio.get_running_loop()):
            self.jobs.start(job)
        idling = asyncio.create_task(self._stop_idle_workers())
        try:
            async with self.services.tasks.running(self.jobs):
                yield
        finally:
            idling.cancel()
            await asyncio.to_thread(self.recorder.catch_up)
            await self.pool.close()
            await asyncio.to_thread(self.close)

    def close(self) -> None:
        self.services.ingest.close()
        self.jobs.stop()
        self.kafka.stop()
        self.services.folders.close()
        for workers in (self._shredders, self.scans.workers, validation.APART):
            workers.stop_if_idle(0)
        with suppress(StorageFailed, Unavailable):
            if not self.peers.others:
                self.flusher.drain(_FINAL_FLUSH_SECONDS)
            self.recorder.run()
        self.peers.leave()
        self.delta.storage.close()
        self.inbox_database.close()
        self.store.database.close()
        self.directory.release()

    async def _stop_idle_workers(self) -> None:
        # Not a job: each node has its own workers, whoever holds the leases.
        while True:
            await asyncio.sleep(5)
            for workers in (self._shredders, self.scans.workers, validation.APART):
                await asyncio.to_thread(workers.stop_if_idle)

    def renew_token_file(self) -> None:
        lifetime = timedelta(days=self.settings.identity.token_days)
        renew_token_file(self.directory.token, self.services.tenants, self.services.tokens, self.clock, lifetime)
