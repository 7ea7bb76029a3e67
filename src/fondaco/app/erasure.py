"""Tells erasure of every place that holds copies of values."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlalchemy import ColumnElement, func, select

from fondaco.access.schema import grants
from fondaco.access.schema import scans as scanned
from fondaco.advisor.schema import advice
from fondaco.backups import upgrades
from fondaco.core.database import Database
from fondaco.core.notifications.schema import channels, deliveries, notifications
from fondaco.core.schema import audit
from fondaco.core.vault import Vault
from fondaco.identity.schema import principals
from fondaco.lineage.schema import links
from fondaco.lineage.service import Lineage
from fondaco.market.contracts.erasure import ContractedKeys
from fondaco.market.discovery.erasure import IndexedKeys
from fondaco.market.discovery.index import Index
from fondaco.privacy.erasure.elsewhere import OtherNodes
from fondaco.privacy.erasure.export import Exporter
from fondaco.privacy.erasure.flight import Flight
from fondaco.privacy.erasure.models import Gap
from fondaco.privacy.erasure.planning import Planner
from fondaco.privacy.erasure.recorded import RecordedQueries
from fondaco.privacy.erasure.running import Parts
from fondaco.privacy.erasure.service import Erasures
from fondaco.privacy.erasure.stored import Stored
from fondaco.privacy.erasure.suppression import Suppressions
from fondaco.privacy.erasure.texts import Definitions, FolderReports, Texts
from fondaco.privacy.erasure.work import Holder, Work
from fondaco.privacy.scans import Scans
from fondaco.privacy.schema import findings, verdicts
from fondaco.sharing.schema import shares
from fondaco.sources.folders.schema import follows
from fondaco.sql.schema import saved_queries
from fondaco.sql.scripts import Scripts
from fondaco.sql.writes.writing import Machinery
from fondaco.streams.schema import receipts, streams
from fondaco.tables.schema import definitions, tables
from fondaco.tasks.schema import runs, tasks
from fondaco.transformer.schema import registries
from fondaco.transformer.service import Transformer

if TYPE_CHECKING:
    from fondaco.app.platform import Platform

_ID_CHARACTERS = 20


@dataclass(frozen=True)
class _Cache:
    """For a package below erasure, which clears all that it holds."""

    name: str
    discard: Callable[[Work], None]

    def clear(self, work: Work) -> None:
        self.discard(work)

    def left(self, work: Work) -> Iterable[Gap]:
        return ()


def wire_erasure(
    platform: "Platform",
    machinery: Machinery,
    scripts: Scripts,
    transformer: Transformer,
    lineage: Lineage,
    scans: Scans,
    index: Index,
    vault: Vault,
) -> Erasures:
    store, delta, records = platform.store, platform.delta, platform.records
    databases = (platform.inbox_database, store.database)
    suppressions = Suppressions(store, platform.inbox, vault)
    platform.inbox.screening.screen_for = suppressions.screen_for
    stored = Stored(machinery, delta, platform.flusher, platform.filler, records)
    others = OtherNodes(store, platform.peers, platform.recorder.run, [index.discard])
    platform.usage_log.has_missed_erasure = others.has_missed_one
    holders: list[Holder] = [
        others,
        RecordedQueries(delta, records),
        FolderReports(platform.inbox),
        *_texts(*databases),
    ]
    holders.append(_Cache("shared copies", lambda work: platform.sharing.copies.erase(work.table_ids)))
    holders.append(_Cache("the copy made before an upgrade", lambda _work: upgrades.discard_copy(delta.storage)))
    planner = Planner(store, suppressions.key, scans.personal_paths)
    flight = Flight(
        delta.storage, machinery.files, platform.directory.path / "scratch", platform.pool.sessions, platform.peers
    )
    parts = Parts(store, vault, planner, suppressions, stored, flight, records, databases, holders)
    parts.holders.extend(_definitions(store.database))
    parts.holders.append(ContractedKeys(store, transformer.registry, platform.filler))
    parts.holders.append(IndexedKeys(index))
    if epochs := platform.epochs:
        stored.begin_epoch = epochs.begin
        # Also when no table had the people: a node may still keep a file that has been deleted.
        parts.holders.append(_Cache("the nodes' file caches", lambda _work: epochs.begin()))
    return Erasures(parts, Exporter(stored, machinery.queries))


def _texts(inbox: Database, control: Database) -> list[Holder]:
    def on_streams(work: Work) -> ColumnElement[bool]:
        return func.substr(receipts.c.key, 1, _ID_CHARACTERS).in_(work.table_ids)

    def in_tenants(column: ColumnElement[str], work: Work) -> ColumnElement[bool]:
        tenants = select(principals.c.tenant_id).where(principals.c.id.in_(work.owner_ids))
        return column.in_(select(principals.c.id).where(principals.c.tenant_id.in_(tenants)))

    def delivered(work: Work) -> ColumnElement[bool]:
        return deliveries.c.channel_id.in_(select(channels.c.id).where(in_tenants(channels.c.recipient_id, work)))

    def linked(work: Work) -> ColumnElement[bool]:
        return links.c.source_scope.in_(work.owner_ids) | links.c.target_scope.in_(work.owner_ids)

    def saved(work: Work) -> ColumnElement[bool]:
        return in_tenants(saved_queries.c.author_id, work)

    said, advised = (notifications.c.subject, notifications.c.text, notifications.c.details), advice.c
    return [
        Texts("idempotency keys", inbox, [receipts.c.key], on_streams, "row"),
        Texts("ingest receipts", inbox, [receipts.c.receipt], on_streams),
        Texts(
            "task runs", control, [runs.c.error, runs.c.warnings], lambda w: runs.c.owner_id.in_(w.owner_ids), "text"
        ),
        Texts("task problems", control, [tasks.c.problem], lambda w: tasks.c.owner_id.in_(w.owner_ids), "text"),
        Texts("folder problems", control, [follows.c.problem], lambda w: follows.c.table_id.in_(w.table_ids), "text"),
        Texts("notifications", control, said, lambda w: in_tenants(notifications.c.recipient_id, w)),
        Texts("names of saved queries", control, [saved_queries.c.name], saved, "row"),
        Texts("saved queries", control, [saved_queries.c.sql, saved_queries.c.chart], saved),
        Texts("deliveries", control, [deliveries.c.message], delivered),
        Texts(
            "advice",
            control,
            [advised.summary, advised.change, advised.evidence],
            lambda w: advised.owner_id.in_(w.owner_ids),
            "row",
        ),
        Texts("lineage", control, [links.c.flows], linked),
        Texts("findings", control, [findings.c.path], lambda w: findings.c.table_id.in_(w.table_ids), "row"),
        Texts("scans", control, [scanned.c.extent], lambda w: scanned.c.table_id.in_(w.table_ids), "row"),
        Texts("reviews", control, [verdicts.c.path], lambda w: verdicts.c.owner_id.in_(w.owner_ids), "row"),
    ]


def _definitions(control: Database) -> list[Holder]:
    def own(column: ColumnElement[str], work: Work) -> ColumnElement[bool]:
        return column.in_(work.caller.acts_as)

    bodies = select(tables.c.name, tables.c.description, definitions.c.body).join(definitions)
    options = select(tables.c.name, tables.c.description, streams.c.json_schema, registries.c.options)
    options = options.join(streams).outerjoin(registries)
    return [
        Definitions("the definition of", control, lambda w: bodies.where(own(tables.c.owner_id, w))),
        Definitions("the settings of", control, lambda w: options.where(own(tables.c.owner_id, w))),
        Definitions("task", control, lambda w: select(tasks.c.name, tasks.c.sql).where(own(tasks.c.owner_id, w))),
        Definitions(
            "your saved query",
            control,
            lambda w: select(saved_queries.c.name, saved_queries.c.sql).filter_by(author_id=w.caller.id),
            "It names one of the people. Erasure takes out a long identifier, but a short one is left to you.",
        ),
        Definitions(
            "a row filter on",
            control,
            lambda w: select(grants.c.table_name, grants.c.terms).where(own(grants.c.owner_id, w)),
        ),
        Definitions("share", control, lambda w: select(shares.c.name, shares.c.terms).where(own(shares.c.owner_id, w))),
        Definitions(
            "the audit log of",
            control,
            lambda w: select(audit.c.subject, audit.c.details).where(own(audit.c.owner_id, w)),
            "It quotes a definition that named one of the people, and is never changed.",
        ),
    ]
