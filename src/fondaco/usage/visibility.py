"""The usage tables as one reader may see them: their own activity, and the use of their own data."""

from functools import partial

from msgspec.structs import replace

from fondaco.core.scope import Scope
from fondaco.core.store import Store
from fondaco.engine.models import Column, Relation
from fondaco.engine.quoting import identifier
from fondaco.governed.listings import SystemTable
from fondaco.governed.relations import columns_of, memory_relation
from fondaco.governed.workspace import Viewpoint
from fondaco.identity.models import Caller
from fondaco.usage.datasets import SCHEMAS, Name
from fondaco.usage.known import known_tables, knows, manages, oversees, selves
from fondaco.usage.log import UsageLog
from fondaco.usage.recorder import Recorder

_DESCRIPTIONS: dict[Name, str] = {
    "queries": "Your statements; for an administrator, the tenant's.",
    "table_uses": "The tables and columns that those used, and all use of your tables.",
    "joins": "The columns that those joined, and all joins of your tables.",
    "ingests": "The events that you sent, and all that your streams took.",
    "task_runs": "Each attempt of your tasks.",
    "sessions": "Your connections over the Postgres protocol.",
    "refusals": "Your requests that were refused, and all that were refused on your tables.",
    "storage": "What your tables have weighed.",
    "meters": "What you are charged for.",
    "agreement_uses": "Your queries and calls under agreements.",
}
_INTERNAL = ("tenant_id", "principal_id", "owner_id", "view_owner_id", "other_owner_id", "all_paths", "all_joined")


class Visibility:
    def __init__(self, store: Store, log: UsageLog, recorder: Recorder) -> None:
        self._store = store
        self._log = log
        self._recorder = recorder

    def system_tables(self) -> dict[str, SystemTable]:
        return {name: SystemTable(_DESCRIPTIONS[name], _shown(name), partial(self._open, name)) for name in SCHEMAS}

    def _open(self, name: Name, viewpoint: Viewpoint, scope: Scope) -> Relation:
        self._recorder.catch_up()
        caller = viewpoint.caller
        rows, cells = _rules(name, caller)
        values = [
            f"CASE WHEN {cells[each.name]} THEN {quoted} END AS {quoted}" if each.name in cells else quoted
            for each in _shown(name)
            for quoted in [identifier(each.name)]
        ]
        names_tables = "table_id" in SCHEMAS[name].names
        return replace(
            self._log.everything(name, scope),
            select=f"SELECT {', '.join(values)} FROM stored WHERE {rows}",
            others={"known": memory_relation(scope, known_tables(self._store, caller))} if names_tables else {},
            shown=_shown(name),
            secure=True,
        )


def _shown(name: Name) -> tuple[Column, ...]:
    return columns_of(field for field in SCHEMAS[name] if field.name not in _INTERNAL)


def _rules(name: Name, caller: Caller) -> tuple[str, dict[str, str]]:
    """The condition for a row, and those for the cells that not all of its readers see."""
    did, wrote = oversees(caller), f"principal_id IN ({selves(caller)})"
    # What a view is made of is not for its readers to know.
    named_it = f"({did} AND NOT is_indirect)"
    match name:
        case "queries":
            return did, {"text": wrote, "parameters": wrote}
        case "table_uses":
            cells = {"view_name": knows(caller, "view_owner_id", "view_name"), "task": did, "warehouse": did}
            return f"{named_it} OR {manages(caller)}", cells
        case "joins":
            # A grant may cover only some columns, and so only some of a stream's tables.
            in_full = f"{named_it} OR {knows(caller, 'other_owner_id', 'other_table', to_manage=True)}"
            by_name = f"{named_it} OR {knows(caller, 'other_owner_id', 'other_table')}"
            cells = {"other_table": by_name, "other_suffix": in_full, "other_column": in_full}
            return f"{named_it} OR {manages(caller)}", cells
        case "refusals":
            rows = f"{did} OR {manages(caller)}" + " OR principal_id IS NULL" * caller.operator
            # An id would tell the asker that the table exists.
            return rows, {"table_id": manages(caller), "address": f"{did} OR principal_id IS NULL"}
        case "ingests" | "storage":
            return f"{did} OR {manages(caller)}", {}
    return did, {}
