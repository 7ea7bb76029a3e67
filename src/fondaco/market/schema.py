from sqlalchemy import JSON, BigInteger, Column, Float, ForeignKey, Index, Integer, String, Table

from fondaco.core.database import Moment
from fondaco.core.schema import control

products = Table(
    "products",
    control,
    Column("id", String, primary_key=True),
    Column("tenant_id", ForeignKey("tenants.id"), nullable=False),
    # `tenant.name`
    Column("name", String, nullable=False, unique=True),
    Column("owner_id", ForeignKey("principals.id"), nullable=False, index=True),
    Column("state", String, nullable=False),
    Column("visibility", String, nullable=False),
    # The fields of a `Listing`.
    Column("listing", JSON, nullable=False),
    Column("major", Integer, nullable=False),
    Column("minor", Integer, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("updated_at", Moment, nullable=False),
    # What follows is worked out by the platform, and kept here for listings and search.
    Column("grade", String, nullable=False, default="internal"),
    Column("breaches", Integer, nullable=False, default=0),
    Column("rating", Float),
    Column("ratings", Integer, nullable=False, default=0),
    Column("uses", BigInteger, nullable=False, default=0),
)

product_versions = Table(
    "product_versions",
    control,
    Column("product_id", ForeignKey("products.id", ondelete="CASCADE"), primary_key=True),
    Column("major", Integer, primary_key=True),
    Column("minor", Integer, primary_key=True),
    Column("at", Moment, nullable=False),
    Column("author", String, nullable=False),
    Column("changes", JSON, nullable=False),
    Column("listing", JSON, nullable=False),
    # The live version of each.
    Column("assets", JSON, nullable=False),
)

assets = Table(
    "assets",
    control,
    Column("product_id", ForeignKey("products.id", ondelete="CASCADE"), primary_key=True),
    Column("name", String, primary_key=True),
    Column("kind", String, nullable=False),
    # Of a dataset or a stream.
    Column("table_name", String, index=True),
    Column("live_version", Integer, nullable=False),
    Column("latest_version", Integer, nullable=False),
)

asset_versions = Table(
    "asset_versions",
    control,
    Column("product_id", ForeignKey("products.id", ondelete="CASCADE"), primary_key=True),
    Column("name", String, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("spec", JSON, nullable=False),
    Column("at", Moment, nullable=False),
    Column("author", String, nullable=False),
    # When it last went live; None if it never has, or was rolled back.
    Column("promoted_at", Moment),
)

agreements = Table(
    "agreements",
    control,
    Column("id", String, primary_key=True),
    Column("product_id", ForeignKey("products.id"), nullable=False, index=True),
    Column("consumer_id", ForeignKey("principals.id"), nullable=False, index=True),
    Column("state", String, nullable=False),
    # The fields of `Terms`, which never change.
    Column("terms", JSON, nullable=False),
    Column("proposed_by", String, nullable=False),
    Column("proposed_at", Moment, nullable=False),
    Column("decided_by", String),
    Column("reason", String),
    Column("started_at", Moment),
    # When a request or an offer lapses, and then when the agreement ends or ended.
    Column("ends_at", Moment, nullable=False),
    Index(None, "state", "ends_at"),
)
