"""The platform's own Delta tables. Ids say whose a row is; names are as they were at the time."""

from typing import Any, Literal

import pyarrow as pa

from fondaco.core.store import Actor
from fondaco.identity.models import Caller
from fondaco.tables.definition import Ancestor
from fondaco.tables.files import SYSTEM_FIELDS

Name = Literal[
    "queries",
    "table_uses",
    "joins",
    "ingests",
    "task_runs",
    "sessions",
    "refusals",
    "storage",
    "meters",
    "agreement_uses",
]
# A field that is left out is NULL.
Record = dict[str, Any]
_TEXT, _COUNT, _REAL, _FLAG, _MOMENT = pa.string(), pa.int64(), pa.float64(), pa.bool_(), pa.timestamp("us", "UTC")
QUANTITIES = ("cpu_micros", "bytes_read", "bytes_sent", "bytes_ingested", "byte_hours")
MAX_TEXT = 10_000


def _texts(*names: str) -> dict[str, pa.DataType]:
    return dict.fromkeys(names, _TEXT)


def _schema(**fields: pa.DataType) -> pa.Schema:
    who = _texts("tenant_id", "tenant", "principal_id", "principal")
    return pa.schema([("started_at", _MOMENT), *who.items(), *fields.items()])


_STATEMENT = _texts("query_id", "client")
_WORK = {"outcome": _TEXT, "seconds": _REAL, "cpu_seconds": _REAL, "bytes_read": _COUNT, "bytes_sent": _COUNT}
_TABLE = _texts("table_id", "owner_id", "table_name")
_USE = {**_STATEMENT, **_TABLE, "suffix": _TEXT, "is_indirect": _FLAG}

SCHEMAS: dict[Name, pa.Schema] = {
    "queries": _schema(
        **_STATEMENT,
        **_WORK,
        **_texts("session_id", "task", "warehouse", "command", "text", "parameters", "redacted_text", "plan"),
        search_path=pa.list_(_TEXT),
        time_zone=_TEXT,
        queued_seconds=_REAL,
        row_count=_COUNT,
    ),
    "table_uses": _schema(
        **_USE,
        **_WORK,
        **_texts("access", "task", "warehouse", "view_owner_id", "view_name"),
        columns=pa.list_(_TEXT),
        # As JSON, since lists of lists are several times slower to scan.
        paths=_TEXT,
        filters=pa.list_(pa.struct(_texts("column_name", "kind"))),
        is_exact=_FLAG,
        is_repeat=_FLAG,
        # A statement's first reading of a table sums up all of them, so that no question need scan `query_id`.
        all_paths=_TEXT,
        # The owner's id and the name of each table, with commas between.
        all_joined=_TEXT,
    ),
    "joins": _schema(**_USE, **_texts("column_name", "other_owner_id", "other_table", "other_suffix", "other_column")),
    "ingests": _schema(**_TABLE, **_texts("source", "outcome"), ended_at=_MOMENT, events=_COUNT, bytes=_COUNT),
    "task_runs": _schema(
        **_texts("task", "session_id", "warehouse", "outcome"), run=_COUNT, seconds=_REAL, row_count=_COUNT
    ),
    "sessions": _schema(**_texts("session_id", "event", "client", "address"), seconds=_REAL),
    "refusals": _schema(**_TABLE, **_texts("request", "code", "client", "address"), times=_COUNT),
    "storage": _schema(**_TABLE, stored_bytes=_COUNT, files=_COUNT, is_dropped=_FLAG),
    "agreement_uses": _schema(**_texts("agreement_id", "what"), bytes_sent=_COUNT),
    "meters": _schema(**_texts("warehouse", "table_name"), **dict.fromkeys(QUANTITIES, _COUNT)),
}


def key_of(name: Name) -> str:
    return f"system/{name}"


def stored_schema(name: Name) -> pa.Schema:
    return pa.schema([*SYSTEM_FIELDS, *SCHEMAS[name]])


def who(actor: Actor) -> Record:
    tenant = actor.name.partition("/")[0]
    return {"tenant_id": actor.tenant_id, "tenant": tenant, "principal_id": actor.id, "principal": actor.name}


def charged(caller: Caller) -> Record:
    """A read-only tenant's work goes on its owner's bill, where its name stands for a warehouse."""
    return who(caller.sponsor) | {"warehouse": caller.tenant} if caller.sponsor else who(caller)


def about(table: Ancestor) -> Record:
    return {"table_id": table.id, "owner_id": table.owner_id, "table_name": table.name}


def storable(text: str, limit: int = 200) -> str:
    return text[:limit].encode(errors="replace").decode()
