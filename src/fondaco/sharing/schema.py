from sqlalchemy import JSON, BigInteger, Column, ForeignKey, LargeBinary, String, Table

from fondaco.core.database import Moment
from fondaco.core.schema import control

shares = Table(
    "shares",
    control,
    # `tenant.name`
    Column("name", String, primary_key=True),
    Column("tenant_id", ForeignKey("tenants.id"), nullable=False, index=True),
    Column("owner_id", ForeignKey("principals.id"), nullable=False, index=True),
    Column("description", String, nullable=False),
    # The checked terms of each table, by its name.
    Column("terms", LargeBinary, nullable=False),
    Column("grantee_ids", JSON, nullable=False),
    Column("created_at", Moment, nullable=False),
)

# A table's version, as one reader has it, rises whenever what they would get has changed.
share_versions = Table(
    "share_versions",
    control,
    Column("reader_id", String, primary_key=True),
    # `share.schema.table`
    Column("address", String, primary_key=True),
    Column("state", String, nullable=False),
    Column("version", BigInteger, nullable=False),
)

share_copies = Table(
    "share_copies",
    control,
    Column("id", String, primary_key=True),
    Column("reader_id", String, nullable=False, index=True),
    Column("payer_tenant_id", String, nullable=False),
    Column("address", String, nullable=False),
    Column("table_name", String, nullable=False),
    # Digests of the reader's policy alone, and of all that shaped the rows.
    Column("policy", String, nullable=False),
    Column("state", String, nullable=False),
    Column("row_limit", BigInteger),
    Column("source_ids", JSON, nullable=False),
    Column("agreement_ids", JSON, nullable=False),
    Column("version", BigInteger, nullable=False),
    Column("delta_schema", String, nullable=False),
    Column("row_count", BigInteger, nullable=False),
    Column("size", BigInteger, nullable=False),
    # When its last link expires.
    Column("linked_until", Moment, nullable=False),
)
