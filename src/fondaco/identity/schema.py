from sqlalchemy import Boolean, Column, ForeignKey, String, Table, UniqueConstraint

from fondaco.core.database import Moment
from fondaco.core.schema import control

tenants = Table(
    "tenants",
    control,
    Column("id", String, primary_key=True),
    Column("name", String, nullable=False, unique=True),
    Column("created_at", Moment, nullable=False),
)

# A deactivated principal keeps its row, so that nobody else can take its name.
principals = Table(
    "principals",
    control,
    Column("id", String, primary_key=True),
    Column("tenant_id", ForeignKey("tenants.id"), nullable=False, index=True),
    Column("name", String, nullable=False),
    Column("kind", String, nullable=False),
    Column("admin", Boolean, nullable=False),
    Column("operator", Boolean, nullable=False),
    Column("author_id", String),
    Column("manager_id", ForeignKey("principals.id"), index=True),
    Column("parent_id", ForeignKey("principals.id"), index=True),
    Column("created_at", Moment, nullable=False),
    Column("deactivated_at", Moment),
    UniqueConstraint("name"),
)

memberships = Table(
    "memberships",
    control,
    Column("group_id", ForeignKey("principals.id"), primary_key=True),
    Column("member_id", ForeignKey("principals.id"), primary_key=True, index=True),
    Column("admin", Boolean, nullable=False),
)

tokens = Table(
    "tokens",
    control,
    Column("id", String, primary_key=True),
    Column("principal_id", ForeignKey("principals.id"), nullable=False, index=True),
    Column("digest", String, nullable=False, unique=True),
    Column("description", String, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("expires_at", Moment, nullable=False),
    Column("revoked_at", Moment),
)

# Read-only tenants. One that has ended keeps its rows, so that nobody else can take its name.
recipients = Table(
    "recipients",
    control,
    Column("tenant_id", ForeignKey("tenants.id"), primary_key=True),
    Column("host_id", ForeignKey("tenants.id"), nullable=False, index=True),
    Column("owner_id", ForeignKey("principals.id"), nullable=False),
    # All of its people are in it.
    Column("group_id", ForeignKey("principals.id"), nullable=False),
    Column("description", String, nullable=False),
    Column("ended_at", Moment),
)

reservations = Table(
    "reservations",
    control,
    Column("id", String, primary_key=True),
    Column("name", String, nullable=False),
    Column("author_id", ForeignKey("principals.id"), nullable=False),
    UniqueConstraint("name", "author_id"),
)

invitations = Table(
    "invitations",
    control,
    Column("digest", String, primary_key=True),
    Column("tenant_id", ForeignKey("tenants.id"), nullable=False),
    Column("name", String, nullable=False, unique=True),
    Column("admin", Boolean, nullable=False),
    Column("invited_by", ForeignKey("principals.id"), nullable=False),
    Column("expires_at", Moment, nullable=False),
)

sessions = Table(
    "sessions",
    control,
    Column("digest", String, primary_key=True),
    Column("kind", String, nullable=False),
    Column("principal_id", ForeignKey("principals.id"), nullable=False, index=True),
    Column("sealed", String, nullable=False),
    Column("expires_at", Moment, nullable=False, index=True),
)
