"""An index of what definitions say and have said. It catches up from the audit log."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Integer, LargeBinary, String, Table

from fondaco.core.database import Moment
from fondaco.core.schema import control

# A row for each table id, which outlives its purge. The builds of one name and owner are one node.
builds = Table(
    "lineage_builds",
    control,
    Column("id", String, primary_key=True),
    Column("name", String, nullable=False, index=True),
    Column("owner_id", String, nullable=False),
    Column("kind", String, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("dropped_at", Moment, index=True),
    # The last version whose definition is in the index.
    Column("version", BigInteger, nullable=False),
    # For each name that a column has given up, the columns that it may mean now.
    Column("renamed", JSON(none_as_null=True)),
)

links = Table(
    "lineage_links",
    control,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    # Whose definition says so: a table's id, `task:` and a task's name, or `grants:` and what they are on.
    Column("stated_by", String, nullable=False, index=True),
    Column("kind", String, nullable=False),
    Column("source_kind", String, nullable=False),
    Column("source", String, nullable=False, index=True),
    Column("source_scope", String, nullable=False),
    # Set where the link follows its source through a rename. Views and tasks hold on to the name instead.
    Column("source_build", String, index=True),
    Column("target_kind", String, nullable=False),
    Column("target", String, nullable=False, index=True),
    Column("target_scope", String, nullable=False),
    Column("flows", LargeBinary, nullable=False),
    Column("since", Moment, nullable=False),
    Column("until", Moment, index=True),
    # A grant that will expire is still stated, and has an `until`.
    Column("is_stated", Boolean, nullable=False),
)
