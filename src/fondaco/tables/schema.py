from sqlalchemy import Column, Float, ForeignKey, Index, String, Table, text

from fondaco.core.database import Moment
from fondaco.core.schema import control

_LIVE = text("dropped_at IS NULL")

tables = Table(
    "tables",
    control,
    Column("id", String, primary_key=True),
    Column("tenant_id", ForeignKey("tenants.id"), nullable=False),
    Column("name", String, nullable=False, index=True),
    Column("kind", String, nullable=False),
    Column("owner_id", ForeignKey("principals.id"), nullable=False, index=True),
    Column("description", String, nullable=False),
    Column("retention_days", Float),
    Column("history_days", Float, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("dropped_at", Moment),
    Index("uq_tables_live_name", "name", unique=True, sqlite_where=_LIVE, postgresql_where=_LIVE),
)
