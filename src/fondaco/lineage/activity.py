"""Who read and wrote tables, from the records of their queries."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

import msgspec
import pyarrow as pa

from fondaco.engine.quoting import literal
from fondaco.identity.models import Caller
from fondaco.lineage.builds import Places
from fondaco.lineage.links import Node, Window
from fondaco.lineage.walk import Spot
from fondaco.tables.paths import Keys
from fondaco.usage.records import Records

Access = Literal["read", "write"]
_WANTED = pa.schema(
    {**dict.fromkeys(("id", "needle", "inside"), pa.string()), "tag": pa.int64(), "is_open": pa.bool_()}
)
_WHO = "principal_id, principal, client, task"
_USES = """
SELECT {groups}, min(started_at) AS first_at, max(started_at) AS last_at
FROM table_uses JOIN wanted ON table_id = id
WHERE started_at >= {since}::TIMESTAMPTZ AND started_at <= {until}::TIMESTAMPTZ AND {conditions}
GROUP BY {grouping} ORDER BY last_at DESC LIMIT {limit}"""


class Use(NamedTuple):
    """Either may be left out: the tag by a sum over tables, or the rest by a sum over readers."""

    tag: int | None
    principal_id: str | None
    principal: str | None
    client: str | None
    task: str | None
    first_at: datetime
    last_at: datetime

    @property
    def tenant(self) -> str:
        return (self.principal or "").partition("/")[0]

    @property
    def task_node(self) -> Node | None:
        return Node("task", f"{self.tenant}/{self.task}", self.principal_id or "") if self.task else None


class Wanted:
    """The tables, or parts of them, to ask about. Each is tagged with its place in `spots`."""

    def __init__(self, places: Places, spots: Mapping[Spot, bool]) -> None:
        """Where `spots` says False, only the asker's own activity counts."""
        self.spots = list(spots)
        self._rows = [
            (build.id, *needles, tag, is_open)
            for tag, (spot, is_open) in enumerate(spots.items())
            for build in places.of(spot.node)
            for needles in _needles(spot.keys)
        ]

    async def uses(
        self,
        records: Records,
        window: Window,
        asker: Caller | None,
        access: Access,
        limit: int,
        *,
        summed: bool = False,
    ) -> Sequence[Use]:
        """The latest first. `summed` gives a row for each spot and one for each reader, and none for their pairs."""
        if not self._rows:
            return []
        ids, needles, insides, tags, are_open = zip(*self._rows, strict=True)
        conditions = [f"access = '{access}'"]
        if access == "read" and any(needles):
            # The whole payload is the empty path, which sorts first.
            conditions.append("(contains(paths, needle) OR contains(paths, inside) OR starts_with(paths, '[[]'))")
        if asker and not all(are_open):
            own = f"principal_id IN ({', '.join(map(literal, sorted(asker.acts_as)))})"
            overseen = f"{own} OR tenant_id = {literal(asker.tenant_id)}" if asker.admin else own
            conditions.append(f"(is_open OR (({overseen}) AND NOT is_indirect))")
        sql = _USES.format(
            groups=f"tag, {_WHO}",
            grouping=f"GROUPING SETS ((tag), ({_WHO}))" if summed else "ALL",
            since=literal(window.since.isoformat()),
            until=literal(window.until.isoformat()),
            conditions=" AND ".join(conditions),
            limit=limit,
        )
        found = await records.select(sql, wanted=pa.table([ids, needles, insides, tags, are_open], schema=_WANTED))
        return [Use(*row) for row in zip(*(column.to_pylist() for column in found.columns), strict=True)]


def _needles(keys: Keys) -> list[tuple[str, str]]:
    """A use's paths are JSON text. Each pair finds there the keys or what holds them, and something inside them."""
    written = [msgspec.json.encode(keys[:length]).decode() for length in range(1, len(keys) + 1)]
    return [(each, f"{written[-1][:-1]},") for each in written] or [("", "")]
