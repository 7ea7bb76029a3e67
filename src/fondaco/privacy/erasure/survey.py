"""Counts what an erasure would touch, and says what it cannot. Others' tables are named at most, never searched."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from fondaco.privacy.erasure.judging import Hit
from fondaco.privacy.erasure.models import Gap, Recipient, Report, Touched
from fondaco.privacy.erasure.scope import Target, overlaps
from fondaco.privacy.erasure.stored import Stored
from fondaco.privacy.erasure.work import Holder, Work
from fondaco.tables.paths import Keys
from fondaco.usage.records import Records

_BEYOND = {
    "backups": "Those made before the erasure still hold the people. Erase again after a restore.",
    "the database server and the disk": "A server's own log, snapshots and freed blocks are not Fondaco's to clear.",
    "Kafka topics, followed folders and senders": "They keep their copies. What they send again is suppressed.",
    "recipients": "Results that were read, and notifications that were sent, have left Fondaco.",
}
_NO_IDENTIFIER = "It holds values from a table with these people, but no clear identifier to find them by. Rebuild it."
_MIXED = "It mixes your rows with others, so only its owner can erase from it. They are told."
_READERS = """
    SELECT principal, table_name, max(started_at) AS last_read_at FROM table_uses
    WHERE access = 'read' AND outcome = 'ok' AND table_id IN (FROM touched) AND principal_id <> $caller
    GROUP BY ALL ORDER BY ALL LIMIT 10000
"""


class Survey:
    def __init__(self, work: Work, stored: Stored) -> None:
        self._work = work
        self._counts: dict[str, Counter[str]] = {}
        # By table id, where the people's identifiers stood.
        self._paths: dict[str, set[Keys]] = {}
        self._found: set[int] = set()
        for target in (each for each in work.targets if each.is_own):
            for files, latest in stored.datasets(work, target, work.terms):
                for name in {*latest, *files.names()}:
                    for _, found in files.search(name) if name in latest else files.search_unused(name):
                        for each in found.values():
                            kind = "older" if name not in latest else "rows" if each.is_theirs else "mentions"
                            self._note(target, kind, each.hits)

    def report(self, people: int, gaps: Iterable[Gap], holders: Sequence[Holder], records: Records) -> Report:
        left = [each for holder in holders for each in holder.left(self._work)]
        return Report(
            people=people,
            not_found=[each + 1 for each in range(people) if each not in self._found],
            tables=list(dict.fromkeys(self._touched())),
            also=[each.name for each in holders if each.name],
            not_traced=list(dict.fromkeys((*gaps, *self._untraced(), *left))),
            not_reached=[Gap(place=place, reason=reason) for place, reason in _BEYOND.items()],
            recipients=self._recipients(records),
        )

    def is_downstream(self, target: Target) -> bool:
        return any(root.id in self._counts for _, _, root in target.origins)

    def is_traced(self, target: Target) -> bool:
        return target.table.id in self._counts or any(
            column in target.columns.keys() - target.masked and origin.keys is not None and overlaps(origin.keys, path)
            for column, origin, root in target.origins
            for path in self._paths.get(root.id, ())
        )

    def _note(self, target: Target, kind: str, hits: Iterable[Hit]) -> None:
        self._counts.setdefault(target.table.id, Counter())[kind] += 1
        for term, column, leaf in hits:
            self._found.add(term.person)
            self._work.progress.found.add(term.identifier)
            keys = leaf.keys if target.layout.is_stream and column == "payload" else (column, *leaf.keys)
            self._paths.setdefault(target.table.id, set()).add(keys)
            self._work.progress.spellings.add((term.person, term.field, term.form == "exact", leaf.text))

    def _touched(self) -> Iterator[Touched]:
        for each in self._work.targets:
            counts = self._counts.get(each.table.id)
            if counts or (self.is_downstream(each) and self.is_traced(each) and (each.hashes or not each.is_own)):
                rows, mentions, older = (counts[key] if counts else None for key in ("rows", "mentions", "older"))
                yield Touched(
                    table=each.name,
                    action="blank" if each.layout.blanks else "remove",
                    rows=rows,
                    mentions=mentions,
                    older_rows=older,
                    dropped=each.is_own and bool(each.table.dropped_at),
                )

    def _untraced(self) -> Iterator[Gap]:
        for each in filter(self.is_downstream, self._work.targets):
            if each.is_mixed or not self.is_traced(each):
                yield Gap(place=each.name, reason=_MIXED if each.is_mixed else _NO_IDENTIFIER)

    def _recipients(self, records: Records) -> list[Recipient]:
        if not self._counts:
            return []
        touched = pa.table({"id": list(self._counts)})
        found = records.wait_for(records.select(_READERS, {"caller": self._work.caller.id}, touched=touched))
        return [Recipient(table=each.pop("table_name"), **each) for each in found.to_pylist()]
