from sqlalchemy import BigInteger, Boolean, Column, Date, ForeignKey, Index, Integer, String, Table

from fondaco.core.database import Moment
from fondaco.core.schema import control

# What other tools have reported: an edge has a row for each day on which it was seen.
# A kind is `job`, `dataset` or `dataset_column` for what is outside, named `namespace/name` (and `.field`), and
# `table` or `column` for ours, under their full names.
reported_edges = Table(
    "reported_edges",
    control,
    Column("reporter_id", ForeignKey("principals.id"), primary_key=True),
    Column("source_kind", String, primary_key=True),
    Column("source", String, primary_key=True),
    Column("target_kind", String, primary_key=True),
    Column("target", String, primary_key=True),
    Column("day", Date, primary_key=True),
    Column("tenant_id", ForeignKey("tenants.id"), nullable=False),
    # Of our table, at the time; None for what is outside.
    Column("source_owner_id", String),
    Column("target_owner_id", String),
    Column("first_at", Moment, nullable=False),
    Column("last_at", Moment, nullable=False),
    Index(None, "source"),
    Index(None, "target"),
    Index(None, "tenant_id"),
    Index(None, "day"),
)

# Further names by which a tenant's tools know this platform.
aliases = Table(
    "openlineage_aliases",
    control,
    Column("tenant_id", ForeignKey("tenants.id"), primary_key=True),
    Column("namespace", String, primary_key=True),
)

endpoints = Table(
    "openlineage_endpoints",
    control,
    # New with each change, so that a delivery in progress cannot overwrite it.
    Column("id", String, primary_key=True),
    Column("owner_id", ForeignKey("principals.id"), nullable=False),
    Column("name", String, nullable=False),
    Column("origin", String, nullable=False),
    Column("sealed_url", String, nullable=False),
    Column("sealed_api_key", String),
    Column("namespace", String),
    Column("static", Boolean, nullable=False),
    Column("cursor", String, nullable=False),
    Column("described_at", Moment, nullable=False),
    Column("sent", BigInteger, nullable=False, default=0),
    Column("rejected", BigInteger, nullable=False, default=0),
    Column("failures", Integer, nullable=False, default=0),
    Column("error", String),
    Column("next_try_at", Moment, nullable=False),
    Column("told_at", Moment),
    Index(None, "owner_id", "name", unique=True),
)
