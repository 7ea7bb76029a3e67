"""A stream's entry in the control store, and the tables of the inbox database."""

from sqlalchemy import BigInteger, Column, ForeignKey, Integer, LargeBinary, MetaData, String, Table

from fondaco.core.database import NAMING
from fondaco.core.schema import control

streams = Table(
    "streams",
    control,
    Column("table_id", ForeignKey("tables.id", ondelete="CASCADE"), primary_key=True),
    Column("json_schema", String),
)

inbox = MetaData(naming_convention=NAMING)

# One counter row for each dataset. It is updated in the transaction that inserts, so positions commit in order.
lanes = Table(
    "lanes",
    inbox,
    Column("dataset", String, primary_key=True),
    Column("last_id", BigInteger, nullable=False),
    Column("last_micros", BigInteger, nullable=False),
    Column("pending_bytes", BigInteger, nullable=False),
    Column("pending_since", BigInteger, nullable=False),
    Column("removals", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

entries = Table(
    "entries",
    inbox,
    Column("dataset", String, primary_key=True),
    Column("first_id", BigInteger, primary_key=True),
    Column("positions", Integer, nullable=False),
    Column("micros", BigInteger, nullable=False),
    Column("kind", String, nullable=False),
    Column("sender", String, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

receipts = Table(
    "receipts",
    inbox,
    Column("key", String, primary_key=True),
    Column("digest", LargeBinary, nullable=False),
    Column("receipt", LargeBinary, nullable=False),
    Column("micros", BigInteger, nullable=False, index=True),
)
