from sqlalchemy import JSON, Column, ForeignKey, String, Table

from fondaco.core.database import Moment
from fondaco.core.schema import control

gradings = Table(
    "gradings",
    control,
    Column("product_id", ForeignKey("products.id", ondelete="CASCADE"), primary_key=True),
    # By the name of a table: how long its latest preview took.
    Column("previews", JSON, nullable=False),
    Column("due_at", Moment, nullable=False, index=True),
)

stability_rules = Table(
    "stability_rules",
    control,
    Column("tenant_id", ForeignKey("tenants.id"), primary_key=True),
    Column("name", String, primary_key=True),
    # The fields of a `RuleRequest`.
    Column("rule", JSON, nullable=False),
)
