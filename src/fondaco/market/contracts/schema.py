from sqlalchemy import JSON, Boolean, Column, ForeignKey, Integer, String, Table

from fondaco.core.database import Moment
from fondaco.core.schema import control

contracts = Table(
    "contracts",
    control,
    Column("product_id", ForeignKey("products.id", ondelete="CASCADE"), primary_key=True),
    Column("asset", String, primary_key=True),
    Column("table_name", String, nullable=False, index=True),
    # ODCS, as it was given or drawn.
    Column("document", JSON, nullable=False),
    # An owner wrote it. Otherwise it follows its table.
    Column("is_declared", Boolean, nullable=False),
    Column("promises", JSON, nullable=False),
    # The latest of each check.
    Column("results", JSON, nullable=False),
    Column("breaches", Integer, nullable=False),
    # None until this version has been checked.
    Column("checked_at", Moment),
    Column("due_at", Moment, nullable=False, index=True),
)

contract_versions = Table(
    "contract_versions",
    control,
    Column("product_id", ForeignKey("products.id", ondelete="CASCADE"), primary_key=True),
    Column("asset", String, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("version", String, nullable=False),
    Column("at", Moment, nullable=False),
    Column("author", String, nullable=False),
    Column("changes", JSON, nullable=False),
    Column("document", JSON, nullable=False),
    # False if it may name a column that is not listed now.
    Column("is_public", Boolean, nullable=False),
)

# Made of a table or columns that the asset no longer offers. They hold for those who could read it by then.
former_promises = Table(
    "former_promises",
    control,
    Column("id", String, primary_key=True),
    Column("product_id", ForeignKey("products.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("table_name", String, nullable=False, index=True),
    Column("promises", JSON, nullable=False),
    Column("at", Moment, nullable=False),
)
