from sqlalchemy import JSON, BigInteger, Boolean, Column, Float, ForeignKey, Index, String, Table

from fondaco.core.database import Moment
from fondaco.core.schema import control

# Advice is on a name, so that the owner's decision outlives a rebuild.
advice = Table(
    "advice",
    control,
    Column("id", String, primary_key=True),
    Column("tenant_id", ForeignKey("tenants.id"), nullable=False),
    # Advice on a warehouse has neither, and is for the tenant's administrators.
    Column("owner_id", ForeignKey("principals.id"), index=True),
    Column("table_id", String),
    Column("kind", String, nullable=False),
    Column("subject", String, nullable=False),
    Column("variant", String, nullable=False),
    Column("state", String, nullable=False, index=True),
    Column("summary", String, nullable=False),
    Column("change", JSON, nullable=False),
    Column("evidence", JSON, nullable=False),
    Column("saved_bytes", BigInteger, nullable=False),
    Column("saved_seconds", Float, nullable=False),
    Column("is_proven", Boolean, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("decided_at", Moment),
    Column("decided_by_id", ForeignKey("principals.id")),
    Column("applied_at", Moment),
    Index(None, "tenant_id", "subject"),
)

trials = Table(
    "advice_trials",
    control,
    Column("id", String, primary_key=True),
    Column("tenant_id", ForeignKey("tenants.id"), nullable=False, index=True),
    Column("at", Moment, nullable=False),
    Column("seconds", Float, nullable=False),
    # What was tried, and on how many queries, so that a fruitless trial is not repeated.
    Column("attempt", String, nullable=False),
    Column("queries", BigInteger, nullable=False),
    Column("is_fruitless", Boolean, nullable=False),
)

# The owners whose proven advice applies itself, and with whose rights.
automation = Table(
    "advice_automation",
    control,
    Column("owner_id", ForeignKey("principals.id"), primary_key=True),
    Column("enabled_by_id", ForeignKey("principals.id"), nullable=False),
)
