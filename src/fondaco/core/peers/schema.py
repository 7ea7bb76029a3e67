"""Used only by nodes that share PostgreSQL. Every time here is the database's."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, ForeignKey, String, Table

from fondaco.core.database import Moment
from fondaco.core.schema import control

installation = Table(
    "installation",
    control,
    Column("name", String, primary_key=True),
    Column("value", String, nullable=False),
)

# A node that falls silent loses its row, and with it all that it held. It comes back under another id.
nodes = Table(
    "nodes",
    control,
    Column("id", String, primary_key=True),
    Column("directory_id", String, nullable=False),
    Column("report", JSON, nullable=False),
    Column("expires_at", Moment, nullable=False),
)

# A queue for each name. Whoever has the lowest place holds the lease.
leases = Table(
    "leases",
    control,
    Column("place", BigInteger, primary_key=True),
    Column("name", String, nullable=False),
    Column("node_id", ForeignKey("nodes.id", ondelete="CASCADE"), nullable=False),
    Column("holder", String, nullable=False),
)

errands = Table(
    "errands",
    control,
    Column("id", String, primary_key=True),
    Column("node_id", ForeignKey("nodes.id", ondelete="CASCADE"), primary_key=True),
    Column("kind", String, nullable=False),
    Column("sealed_body", String, nullable=False),
    Column("is_taken", Boolean, nullable=False),
    Column("sealed_answer", String),
    Column("expires_at", Moment, nullable=False),
)
