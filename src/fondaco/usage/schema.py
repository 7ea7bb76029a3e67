from sqlalchemy import JSON, BigInteger, Column, Date, ForeignKey, String, Table

from fondaco.core.database import Moment
from fondaco.core.schema import control

# Each table's latest measuring.
sizes = Table(
    "table_sizes",
    control,
    Column("table_id", ForeignKey("tables.id", ondelete="CASCADE"), primary_key=True),
    Column("stored_bytes", BigInteger, nullable=False),
    Column("files", BigInteger, nullable=False),
    Column("measured_at", Moment, nullable=False),
    Column("due_at", Moment, nullable=False, index=True),
)

# What a stream's owners were last told, so that they are told once.
alerts = Table(
    "stream_alerts",
    control,
    Column("table_id", ForeignKey("tables.id", ondelete="CASCADE"), primary_key=True),
    Column("kind", String, primary_key=True),
    Column("told_at", Moment, nullable=False),
    # The last version of its schema that was looked at.
    Column("version", BigInteger),
)

rates = Table(
    "rates",
    control,
    Column("since", Date, primary_key=True),
    Column("prices", JSON, nullable=False),
)

budgets = Table(
    "budgets",
    control,
    Column("owner_id", ForeignKey("principals.id"), primary_key=True),
    Column("name", String, primary_key=True),
    Column("terms", JSON, nullable=False),
    # The first day of the period that was last looked at, and the highest percentage of it that was told.
    Column("since", Date, nullable=False),
    Column("told_percent", BigInteger, nullable=False),
)
