from sqlalchemy import JSON, Column, ForeignKey, Integer, LargeBinary, String, Table

from fondaco.core.database import Moment
from fondaco.core.schema import control

erasures = Table(
    "erasures",
    control,
    Column("id", String, primary_key=True),
    Column("requester_id", ForeignKey("principals.id"), nullable=False, index=True),
    Column("requested_at", Moment, nullable=False),
    Column("ended_at", Moment, index=True),
    Column("waiting_for", String),
    # The identifiers and how far the work has come. Null once it has ended.
    Column("sealed_progress", String),
    Column("report", JSON, nullable=False),
)

# Whose streams an erasure keeps people out of, and how.
coverage = Table(
    "erasure_coverage",
    control,
    Column("erasure_id", ForeignKey("erasures.id"), primary_key=True),
    Column("owner_id", ForeignKey("principals.id"), primary_key=True, index=True),
    # Both empty for all of the owner's streams, later ones too.
    Column("table_id", String, primary_key=True, index=True),
    Column("table_name", String, nullable=False),
    Column("layout", LargeBinary, nullable=False),
)

suppressions = Table(
    "erasure_suppressions",
    control,
    Column("erasure_id", ForeignKey("erasures.id"), primary_key=True),
    Column("person", Integer, primary_key=True),
    # Keyed hashes only.
    Column("terms", LargeBinary, nullable=False),
    # Ids of the owners who have let the person into their own streams again.
    Column("lifted_for", JSON, nullable=False),
)
