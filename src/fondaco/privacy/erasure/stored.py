"""Searches and clears streams, and the tables that SQL writes."""

import asyncio
import secrets
from collections.abc import Callable, Iterator
from functools import partial

from fondaco.privacy.erasure import rows
from fondaco.privacy.erasure.files import Files
from fondaco.privacy.erasure.judging import Judge
from fondaco.privacy.erasure.scope import Target
from fondaco.privacy.erasure.suppression import layout_in
from fondaco.privacy.erasure.terms import Terms
from fondaco.privacy.erasure.work import Waiting, Work
from fondaco.sql.locks import LockTimeout
from fondaco.sql.transactions import SqlTransaction
from fondaco.sql.writes.writing import Machinery
from fondaco.streams.datasets import quarantine_of, raw_of
from fondaco.streams.flusher import Flusher
from fondaco.tables import heads
from fondaco.tables.delta import Delta
from fondaco.tables.heads import Head
from fondaco.tables.row_files import RowFile, dataset_of
from fondaco.transformer.filler import Filler
from fondaco.usage.records import Records

_LOCK_SECONDS = 2


class Stored:
    def __init__(self, machinery: Machinery, delta: Delta, flusher: Flusher, filler: Filler, records: Records) -> None:
        # A hook: has every node drop the copies that it keeps of a bucket's files.
        self.begin_epoch: Callable[[], None] = lambda: None
        self._machinery = machinery
        self._delta = delta
        self._flusher = flusher
        self._filler = filler
        self._wait_for = records.wait_for

    def datasets(self, work: Work, target: Target, terms: Terms) -> Iterator[tuple[Files, list[str]]]:
        """Each with the files of its latest version, which has all that was acknowledged."""
        table = target.table
        if table.kind == "stream":
            for dataset in (raw_of(table.id), quarantine_of(table.id)):
                find = partial(rows.verdicts, Judge(terms, layout_in(dataset, target.layout)))
                yield Files(self._delta, work, dataset, find), [f.name for f in self._flusher.flush(dataset).files]
        elif head := self._head(target):
            find = partial(rows.verdicts, Judge(terms, target.layout))
            latest = self._machinery.files.at(table.id, head.delta_version)
            yield Files(self._delta, work, dataset_of(table.id), find, target.required), [f.name for f in latest]

    def clear(self, work: Work, target: Target, terms: Terms) -> bool:
        """Whether it had any of the people."""
        has_changed = False
        for files, _ in self.datasets(work, target, terms):
            if target.table.kind == "stream":
                has_changed |= files.clear_events()
            else:
                has_changed |= self._clear_table(work, target, files)
        return has_changed

    def clear_cache(self, work: Work, target: Target) -> None:
        if raw_of(target.table.id) in work.progress.changed:
            self._filler.forget(target.table, work.terms.are_in)

    def end_round(self, work: Work) -> None:
        """Statements that start after this cannot read the people from any node's copy of a rewritten file."""
        if work.progress.changed:
            self.begin_epoch()

    def _clear_table(self, work: Work, target: Target, files: Files) -> bool:
        is_held = any(next(files.search_unused(name), None) for name in files.names())
        transaction = self._machinery.new_transaction()
        try:
            if not is_held and files.dataset not in work.progress.changed:
                head = self._head(target)
                latest = self._machinery.files.at(target.table.id, head.delta_version) if head else ()
                if not files.holding(each.name for each in latest):
                    return files.clear_unused(self._names_in_delta(target))
            self._wait_for(_locked(transaction, target.table.name))
            has_changed = self._replace_files(target, files)
            if has_rewritten := files.clear_unused(self._names_in_delta(target)):
                # Before the lock goes, or another node could restore a version with its files' old sizes.
                self.begin_epoch()
            return has_rewritten or has_changed
        finally:
            self._wait_for(_ended(transaction))
            if files.dataset in work.progress.changed:
                # The sizes of older versions' files have changed.
                self._machinery.files.forget_sizes()

    def _replace_files(self, target: Target, files: Files) -> bool:
        """As a new version, so that a transaction which has read the table cannot write the people back."""
        table, row_files = target.table, self._machinery.files
        if (head := self._head(target)) is None:
            return False
        present = row_files.at(table.id, head.delta_version)
        found = files.holding(each.name for each in present)
        kept = [each for each in present if each.name not in found]
        for name in found:
            # Its place in the order of files, and the tag of its sorting, stay.
            time, rest = name.split("-", 1)
            new_name = f"{time}-{secrets.token_hex(6)}{rest[12:]}"
            kept += [copy] if (copy := RowFile(new_name, *files.write_clean(name, new_name))).rows else []
        if (version := row_files.commit(table.id, kept, head.definition)) != head.delta_version:
            with self._machinery.store.transaction() as tx:
                heads.publish(tx, table.id, head, head.definition, version, "erase" if found else "")
        return bool(found)

    def _names_in_delta(self, target: Target) -> set[str]:
        version = self._delta.snapshot(dataset_of(target.table.id)).version
        return {each.name for each in self._machinery.files.at(target.table.id, version)}

    def _head(self, target: Target) -> Head | None:
        """None if it has been purged meanwhile."""
        with self._machinery.store.read() as db:
            return heads.heads_of(db, [target.table.id]).get(target.table.id)


async def _locked(transaction: SqlTransaction, name: str) -> None:
    try:
        await asyncio.wait_for(transaction.lock(name), _LOCK_SECONDS)
    except (TimeoutError, LockTimeout):
        raise Waiting("an open transaction") from None


async def _ended(transaction: SqlTransaction) -> None:
    """Locks belong to the loop."""
    transaction.end()
