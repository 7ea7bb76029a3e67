"""Holders for the text in the platform's databases: messages that are cleared, and definitions that are reported."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
from sqlalchemy import Column, ColumnElement, Select, delete, select, update

from fondaco.core.database import Database
from fondaco.privacy.erasure import documents
from fondaco.privacy.erasure.judging import scrubbed
from fondaco.privacy.erasure.models import Gap
from fondaco.privacy.erasure.work import Work
from fondaco.sources.folders.records import Records
from fondaco.streams.inbox import Inbox
from fondaco.streams.submissions import Submission

ERASED = "The text was erased, since it named a person."
_DEFINES = "It names one of the people. Only you can change it."


@dataclass(frozen=True)
class Texts:
    """Columns of one table, in the rows that `within` chooses."""

    name: str
    database: Database
    columns: Sequence[Column[Any]]
    within: Callable[[Work], ColumnElement[bool]]
    # What goes: the mention; the whole text, where that may quote the person's other values too; or the row.
    takes: Literal["mention", "text", "row"] = "mention"

    def clear(self, work: Work) -> None:
        table = self.columns[0].table
        key = list(table.primary_key)
        with self.database.read() as db:
            found = db.execute(select(*dict.fromkeys([*key, *self.columns])).where(self.within(work)))
            changes = [(row, new) for row in found.mappings() if (new := self._cleared(work, row))]
        for row, new in changes:
            this = [each == row[each] for each in key]
            with self.database.write() as db:
                db.execute(
                    delete(table).where(*this) if self.takes == "row" else update(table).where(*this).values(new)
                )

    def left(self, work: Work) -> Iterable[Gap]:
        return ()

    def _cleared(self, work: Work, row: Any) -> dict[str, Any]:
        cells = {each.name: row[each] for each in self.columns}
        if self.takes != "text":
            return {name: new for name, old in cells.items() if (new := scrubbed(work.terms, old)) != old}
        return {name: new for name, old in cells.items() if (new := _replaced(work, old)) != old}


@dataclass(frozen=True)
class Definitions:
    """`found` selects a name, and then the texts that define it."""

    kind: str
    database: Database
    found: Callable[[Work], Select[Any]]
    reason: str = _DEFINES
    name: str = ""

    def clear(self, work: Work) -> None:
        pass

    def left(self, work: Work) -> Iterator[Gap]:
        with self.database.read() as db:
            for row in db.execute(self.found(work)):
                name, texts = row[0], list(row)[1:]
                if any(_names_someone(work, leaf.text) for leaf in documents.leaves(texts, ())):
                    yield Gap(place=f"{self.kind} {scrubbed(work.terms, name)}", reason=self.reason)


class FolderReports:
    name = "folder reports"

    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox

    def clear(self, work: Work) -> None:
        for each in (each for each in work.targets if each.table.kind == "stream"):
            records = Records(self._inbox.bookmarks, each.table.id)
            edit = records.edit()
            for address in [at for at, record in records.scan() if _replaced(work, record.detail) != record.detail]:
                if record := edit.get(address):
                    edit.changed[address] = msgspec.structs.replace(record, detail=ERASED)
            if edit.changed:
                self._inbox.store(Submission([], moves=edit.moves()))

    def left(self, work: Work) -> Iterator[Gap]:
        for each in (each for each in work.targets if each.table.kind == "stream"):
            if any(work.terms.are_in(address) for address, _ in Records(self._inbox.bookmarks, each.table.id).scan()):
                reason = "A file is named after one of the people. The name is kept, or it would be loaded again."
                yield Gap(place=f"the files that {each.name} follows", reason=reason)


def _replaced(work: Work, value: Any) -> Any:
    holding = {leaf.trail: ERASED for leaf in documents.leaves(value, ()) if work.terms.may_be_in(leaf.text)}
    return documents.edited(value, (), holding)


def _names_someone(work: Work, text: str) -> bool:
    """A short value counts where its field is named too."""
    lower = text.lower()
    has_field = any(all(word in lower for word in field) for field in work.terms.short_fields)
    return work.terms.may_be_in(text) if has_field else work.terms.are_in(text)
