from sqlalchemy import BigInteger, Column, ForeignKey, Index, Integer, String, Table

from fondaco.core.database import Moment
from fondaco.core.schema import control
from fondaco.transformer.schema import registries

reviews = Table(
    "product_reviews",
    control,
    Column("product_id", ForeignKey("products.id", ondelete="CASCADE"), primary_key=True),
    Column("author_id", ForeignKey("principals.id"), primary_key=True),
    Column("stars", Integer, nullable=False),
    Column("text", String, nullable=False),
    Column("product_version", String, nullable=False),
    Column("at", Moment, nullable=False),
)

# The tenants that have lately used each product.
users = Table(
    "product_users",
    control,
    Column("product_id", ForeignKey("products.id", ondelete="CASCADE"), primary_key=True),
    Column("tenant_id", String, primary_key=True, index=True),
)

# The last count that changed a product's `uses`. Search catches up from this, since a count is nothing to audit.
counts = Table(
    "product_counts",
    control,
    Column("product_id", ForeignKey("products.id"), primary_key=True),
    Column("round", BigInteger, nullable=False, index=True),
)

# Each search asks whether any registry has changed, which must not read their large rows.
Index("ix_registries_versions", registries.c.table_id, registries.c.version)
