"""The records of one statement."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

import msgspec

from fondaco.engine.errors import InvalidSql, QueryOutOfMemory, QueryTimeout, SqlNotAllowed
from fondaco.sql.statements.lexer import tokenize
from fondaco.sql.traces import Trace
from fondaco.usage.attribution import Examine, Use, uses_in
from fondaco.usage.datasets import MAX_TEXT, Name, Record, about, charged, storable, who
from fondaco.usage.literals import redacted

# After any other failure, a word that looks like a name may have been meant as a value.
_UNDERSTOOD = ("ok", QueryTimeout.code, QueryOutOfMemory.code)
_REFUSED = (InvalidSql.code, SqlNotAllowed.code)


def records_of(trace: Trace, examine: Examine) -> Iterator[tuple[Name, Record]]:
    origin = who(trace.caller) | {"started_at": trace.at, "warehouse": storable(trace.warehouse)}
    common = origin | {
        "query_id": trace.id,
        "client": storable(trace.channel.client),
        "task": trace.channel.task,
        "outcome": trace.outcome,
        "seconds": trace.seconds,
        "cpu_seconds": trace.cost.cpu_seconds,
        "bytes_read": trace.cost.bytes_read,
        "bytes_sent": trace.bytes_sent,
    }
    read = trace.read if trace.read and trace.read.tables and _reads_rows(trace, trace.read.sql) else None
    examined = examine(read) if read else None
    text = trace.text if trace.text_without_values is None else trace.text_without_values
    statement = {
        "session_id": trace.channel.session_id,
        "search_path": [storable(each) for each in trace.search_path],
        "time_zone": read.time_zone if read else None,
        "command": trace.command,
        "text": storable(trace.text, MAX_TEXT),
        "parameters": _parameters_of(trace),
        "redacted_text": storable(redacted(text, MAX_TEXT), MAX_TEXT) if trace.outcome in _UNDERSTOOD else None,
        "plan": examined.plan[:MAX_TEXT] if examined and examined.plan else None,
        "queued_seconds": trace.queued_seconds,
        "row_count": trace.rows,
    }
    yield "queries", common | statement
    for table in trace.written:
        writing = {"access": "write", "suffix": "", "is_indirect": False, "is_repeat": False}
        yield "table_uses", common | about(table) | writing
    by_table: dict[str, list[Use]] = {}
    for use in uses_in(read, lambda query: examined if query is read else examine(query)) if read else ():
        if use.seen.table:
            by_table.setdefault(use.seen.table.id, []).append(use)
    for uses in by_table.values():
        yield from _readings(common, uses)
    if trace.outcome == "ok" or trace.bytes_sent:
        for agreement_id in sorted(
            {use.seen.agreement for uses in by_table.values() for use in uses if use.seen.agreement}
        ):
            yield (
                "agreement_uses",
                origin | {"agreement_id": agreement_id, "what": "query", "bytes_sent": trace.bytes_sent},
            )
    named = [*trace.written, *(each.table for each in (read.tables if read else ()) if each.table)]
    yield from (
        ("meters", origin | charged(trace.caller) | share)
        for share in _shares(trace, sorted({table.name for table in named}) or [None])
    )


def _reads_rows(trace: Trace, sql: str) -> bool:
    first, *rest = (token.text for token in islice(tokenize(sql), 3))
    only_looks = first in ("describe", "desc", "show") or (first == "explain" and "analyze" not in rest)
    was_refused = trace.outcome in _REFUSED and not trace.bytes_sent
    return not (trace.command == "CREATE VIEW" or only_looks or was_refused)


def _readings(common: Record, uses: list[Use]) -> Iterator[tuple[Name, Record]]:
    """Of one table."""
    paths = [use.paths for use in uses]
    others = {other.table for use in uses for _, other, _ in use.joins}
    summary = {
        "all_paths": msgspec.json.encode(sorted(set(chain(*paths)))).decode(),
        "all_joined": ",".join(sorted(f"{each.owner_id} {each.name}" for each in others if each)),
    }
    for at, use in enumerate(uses):
        assert use.seen.table
        view = use.view.table if use.view else None
        place = common | about(use.seen.table) | {"suffix": use.seen.suffix or "", "is_indirect": use.view is not None}
        reading = {
            "access": "read",
            "view_owner_id": view and view.owner_id,
            "view_name": view and view.name,
            "columns": sorted({column for column, _ in use.reads}),
            "paths": msgspec.json.encode(paths[at]).decode(),
            "filters": sorted(use.filters),
            "is_exact": use.is_exact,
            "is_repeat": at > 0,
        }
        yield "table_uses", place | reading | ({} if at else summary)
        yield from (("joins", place | join) for join in _joins(use))


def _joins(use: Use) -> Iterator[Record]:
    names = ("column_name", "other_owner_id", "other_table", "other_suffix", "other_column")
    found = {
        (column, other.table.owner_id, other.table.name, other.suffix or "", other_column)
        for column, other, other_column in use.joins
        if other.table
    }
    return (dict(zip(names, each, strict=True)) for each in sorted(found))


def _shares(trace: Trace, names: Sequence[str | None]) -> Iterator[Record]:
    """Its work in even parts, one for each table that it names, which add up to the whole."""
    cost = trace.cost
    whole = {"cpu_micros": round(cost.cpu_seconds * 1e6), "bytes_read": cost.bytes_read, "bytes_sent": trace.bytes_sent}
    for at, name in enumerate(names):
        yield {"table_name": name} | {key: (amount + at) // len(names) for key, amount in whole.items()}


def _parameters_of(trace: Trace) -> str | None:
    try:
        encoded = msgspec.json.encode(trace.parameters, enc_hook=str)
    except (UnicodeEncodeError, RecursionError):
        return None
    return encoded.decode() if trace.parameters and len(encoded) <= MAX_TEXT else None
