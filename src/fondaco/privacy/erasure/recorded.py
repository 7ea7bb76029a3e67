"""The usage records: statements with their parameters and plans, and the JSON paths that they read."""

from collections.abc import Iterable
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from fondaco.privacy.erasure import rows
from fondaco.privacy.erasure.files import Files
from fondaco.privacy.erasure.judging import Verdict, scrubbed
from fondaco.privacy.erasure.models import Gap
from fondaco.privacy.erasure.work import Work
from fondaco.tables.delta import Delta
from fondaco.usage.datasets import MAX_TEXT, Name, key_of
from fondaco.usage.literals import redacted
from fondaco.usage.records import Records

_STATEMENT = ("text", "parameters", "redacted_text", "plan")
# Who did what stays as it is: an erasure must not be a way to cover tracks.
_OTHERS: dict[Name, tuple[str, ...]] = {
    "table_uses": ("columns", "paths", "filters", "all_paths"),
    "joins": ("column_name", "other_column"),
    "refusals": ("request",),
    "ingests": ("source",),
}
_ON_TABLES = "SELECT DISTINCT query_id FROM table_uses WHERE table_id IN (FROM touched)"


class RecordedQueries:
    name = "recorded queries"

    def __init__(self, delta: Delta, records: Records) -> None:
        self._delta = delta
        self._records = records

    def clear(self, work: Work) -> None:
        self._records.last_id("queries", flush=True)
        touched = pa.table({"id": pa.array(work.table_ids, pa.string())})
        query_ids = self._records.wait_for(self._records.select(_ON_TABLES, touched=touched))["query_id"]
        Files(self._delta, work, key_of("queries"), partial(_in_statements, work, query_ids)).clear_events()
        for name, columns in _OTHERS.items():
            Files(self._delta, work, key_of(name), partial(_in_columns, work, columns)).clear_events()

    def left(self, work: Work) -> Iterable[Gap]:
        return ()


def _in_statements(work: Work, query_ids: pa.ChunkedArray, records: pa.Table) -> dict[int, Verdict]:
    """A statement that names a person loses all of its values, since the others may be theirs too."""
    places, found = rows.candidates(work.terms.sieve, records.select(_STATEMENT)), {}
    some = records.take(places)
    on_tables = pc.is_in(some["query_id"], query_ids.combine_chunks()).to_pylist()
    for at, record, is_on_tables in zip(places.tolist(), some.to_pylist(), on_tables, strict=True):
        texts = [record[name] for name in _STATEMENT if record[name]]
        if is_on_tables or record["principal_id"] == work.caller.id:
            # A statement that has lost its values holds no short one, whatever its names and its plan look like.
            is_bare = not record["parameters"] and not record["plan"] and record["text"] == record["redacted_text"]
            holds = work.terms.are_in if is_bare else work.terms.may_be_in
        elif record["tenant_id"] == work.caller.tenant_id:
            holds = work.terms.are_in
        else:
            continue
        if any(holds(text) or scrubbed(work.terms, text) != text for text in texts):
            bare = scrubbed(work.terms, redacted(record["text"] or "", MAX_TEXT))
            cells = {"text": bare, "redacted_text": record["redacted_text"] and bare, "parameters": None, "plan": None}
            if any(record[name] != value for name, value in cells.items()):
                found[at] = Verdict((), False, cells)
    return found


def _in_columns(work: Work, columns: tuple[str, ...], records: pa.Table) -> dict[int, Verdict]:
    places, found, table_ids = (
        rows.candidates(work.terms.sieve, records.select(columns)),
        dict[int, Verdict](),
        work.table_ids,
    )
    for at, record in zip(places.tolist(), records.take(places).to_pylist(), strict=True):
        if record["tenant_id"] == work.caller.tenant_id or record["table_id"] in table_ids:
            cells = {name: new for name in columns if (new := scrubbed(work.terms, record[name])) != record[name]}
            found |= {at: Verdict((), False, cells)} if cells else {}
    return found
