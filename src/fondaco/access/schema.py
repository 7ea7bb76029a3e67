from sqlalchemy import Column, ForeignKey, LargeBinary, String, Table

from fondaco.core.database import Moment
from fondaco.core.schema import control

# A grant is on a name, or on `tenant.schema.*`, so it outlives a rebuild. It covers only its owner's tables.
grants = Table(
    "grants",
    control,
    Column("id", String, primary_key=True),
    Column("table_name", String, nullable=False, index=True),
    Column("tenant_id", ForeignKey("tenants.id"), nullable=False),
    Column("owner_id", ForeignKey("principals.id"), nullable=False, index=True),
    # A principal's id, or one that is reserved for it.
    Column("grantee_id", String, nullable=False, index=True),
    Column("privilege", String, nullable=False),
    Column("terms", LargeBinary, nullable=False),
    Column("expires_at", Moment),
    Column("created_by", String, nullable=False),
    Column("created_at", Moment, nullable=False),
)

# A table's masks. The row outlives the table, so that the next one of that name and owner inherits them.
mask_sets = Table(
    "mask_sets",
    control,
    Column("table_id", String, primary_key=True),
    Column("table_name", String, nullable=False, index=True),
    Column("owner_id", ForeignKey("principals.id"), nullable=False),
    Column("masks", LargeBinary, nullable=False),
)

hash_keys = Table(
    "hash_keys",
    control,
    Column("owner_id", ForeignKey("principals.id"), primary_key=True),
    Column("secret", String, nullable=False),
)

handovers = Table(
    "handovers",
    control,
    Column("table_id", ForeignKey("tables.id", ondelete="CASCADE"), primary_key=True),
    Column("from_id", ForeignKey("principals.id"), nullable=False),
    Column("to_id", ForeignKey("principals.id"), nullable=False, index=True),
    Column("offered_at", Moment, nullable=False),
)

releases = Table(
    "releases",
    control,
    Column("table_name", String, primary_key=True),
    Column("owner_id", ForeignKey("principals.id"), primary_key=True),
    Column("column_name", String, primary_key=True),
    Column("source_owner_id", ForeignKey("principals.id"), primary_key=True),
    Column("token", String, primary_key=True),
)

# Each table's last scan for personal data, and what it would take to need another.
scans = Table(
    "scans",
    control,
    Column("table_id", ForeignKey("tables.id", ondelete="CASCADE"), primary_key=True),
    Column("extent", LargeBinary, nullable=False),
    Column("table_name", String, nullable=False),
    Column("owner_id", String, nullable=False),
    # The version of a stream's registry, or the id of a table's definition.
    Column("shape", String, nullable=False),
    # A digest of the rules and the model.
    Column("rules", String, nullable=False),
    Column("due_at", Moment, nullable=False),
)
