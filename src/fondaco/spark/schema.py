from sqlalchemy import JSON, Column, String, Table

from fondaco.core.schema import control

clusters = Table(
    "spark_clusters",
    control,
    Column("name", String, primary_key=True),
    Column("settings", JSON, nullable=False),
    Column("tenant_ids", JSON, nullable=False),
    Column("sealed_token", String),
)
