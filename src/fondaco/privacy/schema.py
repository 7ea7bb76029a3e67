from sqlalchemy import Column, Float, ForeignKey, String, Table

from fondaco.core.database import Moment
from fondaco.core.schema import control

# A path is its keys, as JSON.
findings = Table(
    "findings",
    control,
    Column("table_id", ForeignKey("tables.id", ondelete="CASCADE"), primary_key=True),
    Column("path", String, primary_key=True),
    Column("kind", String, nullable=False),
    Column("rule", String, nullable=False),
    Column("version", String, nullable=False),
    Column("confidence", Float, nullable=False),
    Column("state", String, nullable=False),
    Column("found_at", Moment, nullable=False),
    Column("decided_by", String),
    Column("decided_at", Moment),
)

# What owners have been told or have decided. Like a grant it is on the name, and so outlives a rebuild.
verdicts = Table(
    "finding_verdicts",
    control,
    Column("table_name", String, primary_key=True),
    Column("owner_id", ForeignKey("principals.id"), primary_key=True),
    Column("path", String, primary_key=True),
    Column("kind", String, primary_key=True),
    Column("rule", String, nullable=False),
    Column("version", String, nullable=False),
    Column("confidence", Float, nullable=False),
    Column("state", String, nullable=False),
    Column("found_at", Moment, nullable=False),
    Column("decided_by", String),
    Column("decided_at", Moment),
)

rule_files = Table(
    "rule_files",
    control,
    Column("tenant_id", ForeignKey("tenants.id"), primary_key=True),
    Column("name", String, primary_key=True),
    Column("version", String, nullable=False),
    Column("text", String, nullable=False),
)
