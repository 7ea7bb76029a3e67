"""A stream's entry in the control store, and the tables of the inbox database."""

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Integer, LargeBinary, MetaData, String, Table

from fondaco.core.database import NAMING
from fondaco.core.schema import control

streams = Table(
    "streams",
    control,
    Column("table_id", ForeignKey("tables.id", ondelete="CASCADE"), primary_key=True),
    Column("json_schema", String),
    Column("closed", Boolean, nullable=False),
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
    Column("typed_id", BigInteger, nullable=False),
    Column("untyped_bytes", BigInteger, nullable=False),
    Column("held_until", BigInteger, nullable=False),
    Column("screen", BigInteger, nullable=False),
    Column("suppressed", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# Keyed by time, with each entry pointing to its dataset's previous one. An index by dataset would have a
# commit dirty one page for each stream in it, which halves the rate when there are many.
entries = Table(
    "entries",
    inbox,
    Column("micros", BigInteger, primary_key=True),
    Column("dataset", String, primary_key=True),
    Column("previous_micros", BigInteger, nullable=False),
    Column("first_id", BigInteger, nullable=False),
    Column("positions", Integer, nullable=False),
    Column("kind", String, nullable=False),
    Column("sender", String, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

bookmarks = Table(
    "bookmarks",
    inbox,
    Column("key", String, primary_key=True),
    Column("value", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)

receipts = Table(
    "receipts",
    inbox,
    Column("key", String, primary_key=True),
    Column("digest", LargeBinary, nullable=False),
    Column("receipt", LargeBinary, nullable=False),
    Column("micros", BigInteger, nullable=False, index=True),
)
