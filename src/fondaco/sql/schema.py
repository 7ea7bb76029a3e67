from sqlalchemy import JSON, Column, Float, ForeignKey, Integer, String, Table

from fondaco.core.database import Moment
from fondaco.core.schema import control

warehouses = Table(
    "warehouses",
    control,
    Column("tenant_id", ForeignKey("tenants.id"), primary_key=True),
    Column("name", String, primary_key=True),
    Column("memory_mb", Integer, nullable=False),
    Column("threads", Integer, nullable=False),
    Column("timeout_seconds", Float, nullable=False),
    Column("concurrency", Integer, nullable=False),
    Column("queue_length", Integer, nullable=False),
    Column("queue_seconds", Float, nullable=False),
    # Named, not referred to: when the cluster goes, the warehouse must fail rather than change engine.
    Column("spark_cluster", String, nullable=False),
)

saved_queries = Table(
    "saved_queries",
    control,
    Column("author_id", ForeignKey("principals.id"), primary_key=True),
    Column("name", String, primary_key=True),
    Column("sql", String, nullable=False),
    Column("chart", JSON),
    Column("saved_at", Moment, nullable=False),
)
