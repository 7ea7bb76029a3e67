from sqlalchemy import Column, ForeignKey, String, Table

from fondaco.core.database import Moment
from fondaco.core.schema import control

# A grant is on a name, so it outlives a rebuild, and it covers only a table of the owner who gave it.
grants = Table(
    "grants",
    control,
    Column("id", String, primary_key=True),
    Column("table_name", String, nullable=False, index=True),
    Column("owner_id", ForeignKey("principals.id"), nullable=False, index=True),
    Column("grantee_id", ForeignKey("principals.id"), nullable=False, index=True),
    Column("privilege", String, nullable=False),
    Column("created_at", Moment, nullable=False),
)
