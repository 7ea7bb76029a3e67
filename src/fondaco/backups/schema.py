from sqlalchemy import Column, String, Table

from fondaco.core.database import Moment
from fondaco.core.schema import control

# The latest backups that the server was to make. Which ones exist is known only to the place that holds them.
runs = Table(
    "backup_runs",
    control,
    Column("id", String, primary_key=True),
    Column("state", String, nullable=False),
    Column("requested_at", Moment, nullable=False),
    # When it last gave a sign of life, or ended.
    Column("seen_at", Moment, nullable=False),
    Column("error", String),
)
