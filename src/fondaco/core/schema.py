"""The control store's own tables. Other packages add theirs to `control`."""

from sqlalchemy import JSON, BigInteger, Column, Index, MetaData, String, Table

from fondaco.core.database import NAMING, Moment

control = MetaData(naming_convention=NAMING)

counters = Table(
    "counters",
    control,
    Column("name", String, primary_key=True),
    Column("value", BigInteger, nullable=False),
)

audit = Table(
    "audit",
    control,
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    Column("at", Moment, nullable=False),
    Column("tenant_id", String, nullable=False),
    Column("actor_id", String),
    Column("actor", String, nullable=False),
    Column("action", String, nullable=False),
    Column("subject", String, nullable=False),
    Column("owner_id", String),
    Column("details", JSON, nullable=False),
    Index(None, "tenant_id", "position"),
    Index(None, "actor_id", "position"),
    Index(None, "owner_id", "position"),
    Index(None, "subject", "position"),
)
