"""The writes in the usage log that an exporter may know of, in the order in which they were stored."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from fondaco.identity.models import Caller
from fondaco.tables.definition import Ancestor
from fondaco.usage.records import Records

Record = dict[str, Any]
# The others move no rows, and would tell a receiver that the table's job has lost its inputs.
_MOVING_ROWS = ("INSERT", "UPDATE", "DELETE", "MERGE", "CREATE TABLE")
_TABLE = "query_id, table_id, table_name, owner_id, suffix"
_WRITES = f"""SELECT _id, {_TABLE}, started_at, seconds, principal_id, tenant_id, task FROM table_uses
    WHERE _id > $after AND _id <= $last AND access = 'write' AND started_at >= $since::TIMESTAMPTZ AND outcome = 'ok'
    AND (list_contains($selves, principal_id) OR list_contains($owners, owner_id) OR tenant_id = $tenant)
    ORDER BY _id LIMIT $count"""
_OF_THOSE = """started_at >= $first::TIMESTAMPTZ AND started_at <= $last::TIMESTAMPTZ
    AND query_id IN (SELECT query_id FROM wanted)"""
_READS = f"SELECT DISTINCT {_TABLE} FROM table_uses WHERE access = 'read' AND NOT is_indirect AND {_OF_THOSE}"
_COMMANDS = f"SELECT query_id, command, row_count FROM queries WHERE {_OF_THOSE}"


@dataclass(frozen=True)
class Write:
    record: Record
    reads: list[tuple[Ancestor, str]]
    moves_rows: bool
    row_count: int | None

    @property
    def table(self) -> Ancestor:
        return _table(self.record)


async def writes_between(
    records: Records, caller: Caller, owner_ids: set[str], ids: tuple[int, int], since: datetime, count: int
) -> list[Write]:
    """Those of the caller, of an administrator's tenant, and to these owners' tables."""
    wanted = {"selves": sorted(caller.acts_as), "owners": sorted(owner_ids), "tenant": caller.tenant_id * caller.admin}
    bounds = {"after": ids[0], "last": ids[1], "since": since.isoformat(), "count": count}
    page = await records.select_after(ids[0], _WRITES, wanted | bounds)
    if not (writes := page.to_pylist()):
        return []
    times = [each["started_at"] for each in writes]
    span, those = {"first": min(times).isoformat(), "last": max(times).isoformat()}, page.select(["query_id"])
    commands = {each["query_id"]: each for each in (await records.select(_COMMANDS, span, wanted=those)).to_pylist()}
    reads = defaultdict(list)
    for each in (await records.select(_READS, span, wanted=those)).to_pylist():
        reads[each["query_id"]].append((_table(each), each["suffix"]))
    return [
        Write(each, reads[each["query_id"]], about.get("command") in _MOVING_ROWS, about.get("row_count"))
        for each in writes
        for about in [commands.get(each["query_id"], {})]
    ]


def _table(record: Record) -> Ancestor:
    return Ancestor(record["table_id"], record["table_name"], record["owner_id"])
