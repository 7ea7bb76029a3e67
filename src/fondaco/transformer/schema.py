from sqlalchemy import JSON, BigInteger, Boolean, Column, ForeignKey, LargeBinary, String, Table

from fondaco.core.database import Moment
from fondaco.core.schema import control

# The field registry of a stream. It has no row until the stream has an option or an event.
registries = Table(
    "registries",
    control,
    Column("table_id", ForeignKey("tables.id", ondelete="CASCADE"), primary_key=True),
    # `version` rises with every change, and `epoch` whenever inference starts again from the seed.
    Column("version", BigInteger, nullable=False),
    Column("epoch", BigInteger, nullable=False),
    # The last removal from the raw table that the shape accounts for.
    Column("removal", BigInteger, nullable=False),
    Column("options", String, nullable=False),
    Column("seed", LargeBinary, nullable=False),
    Column("shape", LargeBinary, nullable=False),
    Column("names", LargeBinary, nullable=False),
    Column("model", LargeBinary, nullable=False),
    # While inference starts again: the model that readers last had, to which the history compares the result.
    Column("model_before", LargeBinary),
    Column("needs_work", Boolean, nullable=False, index=True),
)

schema_versions = Table(
    "schema_versions",
    control,
    Column("table_id", ForeignKey("tables.id", ondelete="CASCADE"), primary_key=True),
    Column("version", BigInteger, primary_key=True),
    Column("at", Moment, nullable=False),
    Column("changes", JSON, nullable=False),
)

segments = Table(
    "segments",
    control,
    Column("id", String, primary_key=True),
    Column("table_id", ForeignKey("tables.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("segment", LargeBinary, nullable=False),
    Column("retired_at", Moment),
)
