"""Spark Connect's messages, and the few kinds of plan that are made of them."""

import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any

# A `Relation` message.
Plan = Any


def _import_messages() -> Any:
    """Without running the packages around them, which insist on pandas."""
    around = [name for name in ("pyspark", "pyspark.sql", "pyspark.sql.connect") if name not in sys.modules]
    try:
        for name in around:
            spec = find_spec(name)
            assert spec is not None
            sys.modules[name] = module_from_spec(spec)
        return import_module("pyspark.sql.connect.proto")
    finally:
        for name in around:
            sys.modules.pop(name, None)


messages = _import_messages()


def query(sql: str, tables: Mapping[str, Plan] | None = None) -> Plan:
    """The names of `tables` exist for this SQL alone, so a query cannot name what lies beneath them."""
    root = messages.Relation(sql={"query": sql})
    named = [messages.Relation(subquery_alias={"input": plan, "alias": name}) for name, plan in (tables or {}).items()]
    return messages.Relation(with_relations={"root": root, "references": named}) if named else root


def parquet(paths: Sequence[str], schema: str) -> Plan:
    """A column that a file lacks is NULL."""
    return messages.Relation(read={"data_source": {"format": "parquet", "schema": schema, "paths": paths}})


def numbered(plan: Plan, width: int) -> Plan:
    """With its columns named c0, c1 and so on."""
    return messages.Relation(to_df={"input": plan, "column_names": [f"c{at}" for at in range(width)]})


def limited(plan: Plan, rows: int | None) -> Plan:
    return plan if rows is None or rows >= 2**31 else messages.Relation(limit={"input": plan, "limit": rows})
