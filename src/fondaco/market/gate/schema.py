from sqlalchemy import JSON, Boolean, Column, ForeignKey, LargeBinary, String, Table

from fondaco.core.database import Moment
from fondaco.core.schema import control

# What each reader of another tenant has read under a name.
shared_reads = Table(
    "shared_reads",
    control,
    Column("table_name", String, primary_key=True),
    Column("reader_id", ForeignKey("principals.id"), primary_key=True),
    # The groups that it was in by sign-on alone.
    Column("claimed", JSON, nullable=False),
    # The day on which each mark was last made.
    Column("marks", LargeBinary, nullable=False),
    Column("read_at", Moment, nullable=False, index=True),
)

# Each name that a view's query could mean.
view_inputs = Table(
    "view_inputs",
    control,
    Column("view_name", String, primary_key=True),
    Column("table_name", String, primary_key=True, index=True),
)

successions = Table(
    "successions",
    control,
    Column("table_name", String, primary_key=True),
    Column("owner_id", ForeignKey("principals.id"), primary_key=True),
    Column("tenant_id", ForeignKey("tenants.id"), nullable=False),
    Column("successor", String, nullable=False),
    Column("renamed", JSON, nullable=False),
    Column("announced_at", Moment, nullable=False),
    Column("sunset_at", Moment, nullable=False),
    Column("has_ended", Boolean, nullable=False),
)
