"""Scans tables for personal data: when they change, when they are due, and before another tenant reads them."""

import hashlib
import threading
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, Row, String, bindparam, cast, delete, func, insert, select, tuple_, update

from fondaco import __version__
from fondaco.access.scanned import Scanned, decoded, scanned_of
from fondaco.access.schema import scans
from fondaco.core.jobs import report_failure
from fondaco.core.pace import PACE
from fondaco.core.scope import Scope
from fondaco.core.settings import PrivacySettings
from fondaco.core.store import Store
from fondaco.core.workers import Workers
from fondaco.governed.opening import Stores
from fondaco.lineage.links import in_batches
from fondaco.privacy import ledger, sampling, subjects
from fondaco.privacy.schema import rule_files
from fondaco.privacy.subjects import Subject
from fondaco.tables import catalog
from fondaco.tables.models import Table
from fondaco.tables.paths import Keys
from fondaco.tables.schema import heads, tables, versions
from fondaco.transformer.schema import registries

_LOCKS, _MAX_ANCESTORS, _BATCH = 64, 50, 500
_SHORTEST_PAUSE = timedelta(minutes=1)
_SHAPE = func.coalesce(heads.c.definition_id, cast(registries.c.version, String))
_HAS_MOVED = (scans.c.shape != _SHAPE) | (scans.c.table_name != tables.c.name) | (scans.c.owner_id != tables.c.owner_id)
# Of each table that can hold a value.
_STATES = (
    select(tables.c.id, _SHAPE.label("shape"), func.coalesce(_HAS_MOVED, True).label("has_moved"), scans.c.rules)
    .select_from(tables.outerjoin(heads).outerjoin(registries).outerjoin(scans))
    .where(tables.c.kind != "view", _SHAPE.is_not(None))
)


class Scans:
    def __init__(self, store: Store, stores: Stores, settings: PrivacySettings) -> None:
        self.workers = Workers(2)
        self._store = store
        self._stores = stores
        self._settings = settings
        # They only spare this node from doing the same work twice.
        self._locks = [threading.Lock() for _ in range(_LOCKS)]
        self._failed: dict[str, datetime] = {}

    def run(self, stopping: threading.Event) -> None:
        now = self._store.clock.now()
        is_due = scans.c.due_at.is_(None) | _HAS_MOVED | (scans.c.due_at <= now)
        with self._store.read() as db:
            due = db.scalars(_STATES.where(catalog.LIVE, is_due).order_by(tables.c.created_at)).all()
        self._failed = {key: at for key, at in self._failed.items() if now - at < 10 * _SHORTEST_PAUSE}
        batches = in_batches((each for each in due if each not in self._failed), _BATCH)
        changed = [each for batch in PACE.through(batches, stopping) for each in self._put_off_unchanged(batch)]
        for table_id in PACE.through(changed, stopping):
            with self._store.read() as db:
                found = [each for each in catalog.where(db, tables.c.id == table_id) if not each.is_temporary]
            for table in found:
                self.try_scan(table, is_routine=True)

    def try_scan(self, table: Table, *, is_routine: bool = False) -> None:
        """If it fails, what is unscanned stays masked for other tenants."""
        try:
            self.scan(table, is_routine=is_routine)
        except Exception:
            self._failed[table.id] = self._store.clock.now()
            report_failure("scans", table=table.id)

    def scan(self, table: Table, *, is_routine: bool = False, anew: bool = False) -> None:
        """Unless it is `anew`, only if something has changed. A view is as safe as its tables."""
        for source in self._ancestors(table):
            self._scan(source, is_routine=False, anew=False)
        if table.kind != "view":
            self._scan(table, is_routine=is_routine, anew=anew)

    def personal_paths(self, table: Table) -> dict[Keys, str]:
        """With their kinds, as of now."""
        self.scan(table, is_routine=True)
        with self._store.read() as db:
            entries = ledger.entries_of(db, table)
        return {keys: entry["kind"] for keys, entry in entries.items() if entry["state"] != "rejected"}

    def _ancestors(self, table: Table) -> Sequence[Table]:
        """They come first, so that a finding is reviewed once, at its source."""
        with self._store.read() as db:
            columns = ledger.definition_of(db, table).columns
            places = {(each.table.name, each.table.owner_id) for column in columns for each in column.origins}
            is_source = tuple_(tables.c.name, tables.c.owner_id).in_(places) & (tables.c.id != table.id)
            wanted = (tables.c.name.in_({name for name, _ in places}), is_source, catalog.LIVE)
            found = catalog.where(db, *wanted, order_by="created_at", limit=_MAX_ANCESTORS) if places else ()
            unchanged = self._unchanged(db, [each.id for each in found]) if found else {}
        return [each for each in found if each.id not in unchanged]

    def _unchanged(self, db: Connection, ids: Sequence[str]) -> dict[str, datetime]:
        """When each was created, of the SQL tables whose present version was sampled under the present rules."""
        columns = (tables.c.id, tables.c.tenant_id, tables.c.created_at, heads.c.version, scans.c.rules, scans.c.extent)
        rows = db.execute(_STATES.with_only_columns(*columns).where(tables.c.id.in_(ids), ~_HAS_MOVED)).all()
        rules = {each: self._digest(self._rule_texts(db, each)) for each in {row.tenant_id for row in rows}}
        return {
            row.id: row.created_at
            for row in rows
            if row.rules == rules[row.tenant_id] and decoded(row.extent).sampled_mark == row.version
        }

    def _put_off_unchanged(self, ids: Sequence[str]) -> list[str]:
        """In one commit, with no look at their files. Returns the others."""
        with self._store.snapshot() as db:
            unchanged = self._unchanged(db, ids)
        if times := [{"id": key, "due_at": self._next_time(created_at)} for key, created_at in unchanged.items()]:
            with self._store.transaction() as tx:
                tx.db.execute(update(scans).where(scans.c.table_id == bindparam("id")), times)
        return [each for each in ids if each not in unchanged]

    def _scan(self, table: Table, *, is_routine: bool, anew: bool) -> None:
        with self._locks[hash(table.id) % _LOCKS]:
            if table.kind == "stream":
                # Its newest events may bring fields.
                self._stores.transformer.model(table, Scope())
            with self._store.snapshot() as db:
                if (state := db.execute(_STATES.where(tables.c.id == table.id)).first()) is None:
                    return
                before, texts = scanned_of(db, table), self._rule_texts(db, table.tenant_id)
            rules, subject = self._digest(texts), self._subject(table)
            if anew or state.has_moved or state.rules != rules or self._has_news(table, before, subject, is_routine):
                call = (table.name.rpartition(".")[2], subject.sources, texts, self._settings.model)
                (outcome,) = self.workers.map(sampling.examine, [call])
                self._save(table, state, rules, subject, outcome)
            elif is_routine:
                self._change(table, due_at=self._next_time(table.created_at))
            elif table.kind != "stream" and before.mark != subject.mark:
                self._change(table, extent=msgspec.json.encode(replace(before, mark=subject.mark)))

    def _subject(self, table: Table) -> Subject:
        if table.kind == "stream":
            return subjects.of_stream(self._stores, table)
        return subjects.of_table(self._store, self._stores, table)

    def _has_news(self, table: Table, before: Scanned, subject: Subject, is_routine: bool) -> bool:
        """More rows of the same kind can wait for the routine."""
        withheld = before.withheld(subject.fields, subject.mark)
        if is_routine and before.sampled_mark != subject.mark:
            return True
        if table.kind == "stream":
            return before.is_behind_stream(withheld, subject.rows, self._store.clock.now())
        later = (versions.c.table_id == table.id) & (versions.c.version > before.sampled_mark)
        # Either is harmless alone, but together they replace rows.
        plain = select(func.count()).where(later, versions.c.operation.in_(["insert", "delete"]))
        with self._store.read() as db:
            alike = max(db.scalars(plain.group_by(versions.c.operation)), default=0)
        return bool(withheld) or before.is_thin(subject.rows) or alike != subject.mark - before.sampled_mark

    def _save(
        self, table: Table, state: Row[*tuple[Any, ...]], rules: str, subject: Subject, outcome: sampling.Outcome
    ) -> None:
        """One commit, so that no reader finds a field scanned and its finding unguarded."""
        judged = subject.fields & outcome.judged
        with self._store.transaction() as tx:
            for present in catalog.where(tx.db, tables.c.id == table.id):
                ledger.enter(tx, present, [each for each in outcome.detections if each.path])
                extent = Scanned(subject.mark, subject.mark, subject.rows, tx.now, judged, subject.fields - judged)
                values = {
                    "table_name": present.name,
                    "owner_id": present.owner_id,
                    "shape": state.shape,
                    "rules": rules,
                }
                values |= {"extent": msgspec.json.encode(extent), "due_at": self._next_time(table.created_at)}
                tx.db.execute(delete(scans).filter_by(table_id=table.id))
                tx.db.execute(insert(scans).values(table_id=table.id, **values))

    def _change(self, table: Table, **values: Any) -> None:
        with self._store.transaction() as tx:
            tx.db.execute(update(scans).filter_by(table_id=table.id).values(values))

    def _next_time(self, created_at: datetime) -> datetime:
        """A young table changes most, and so is looked at more often."""
        now = self._store.clock.now()
        return now + min(max(now - created_at, _SHORTEST_PAUSE), timedelta(hours=self._settings.scan_hours))

    def _digest(self, texts: list[str]) -> str:
        return hashlib.sha256(repr((__version__, self._settings.model, texts)).encode()).hexdigest()[:20]

    def _rule_texts(self, db: Connection, tenant_id: str) -> list[str]:
        return list(db.scalars(select(rule_files.c.text).filter_by(tenant_id=tenant_id).order_by("name")))
