from sqlalchemy import JSON, Column, ForeignKey, String, Table, UniqueConstraint

from fondaco.core.database import Moment
from fondaco.core.schema import control

issuers = Table(
    "sso_issuers",
    control,
    Column("id", String, primary_key=True),
    Column("tenant_id", ForeignKey("tenants.id"), nullable=False),
    Column("name", String, nullable=False),
    Column("url", String, nullable=False),
    Column("audience", String, nullable=False),
    Column("client_id", String, nullable=False),
    Column("scopes", JSON, nullable=False),
    Column("name_claim", String, nullable=False),
    Column("groups_claim", String, nullable=False),
    Column("created_at", Moment, nullable=False),
    UniqueConstraint("tenant_id", "name"),
    # A token names its issuer and audience, and nothing else that could say which tenant it is for.
    UniqueConstraint("url", "audience"),
)

# Keyed by URL, not by the issuer's row: a subject means something only at the URL that issued it.
subjects = Table(
    "sso_subjects",
    control,
    Column("tenant_id", ForeignKey("tenants.id"), primary_key=True),
    Column("url", String, primary_key=True),
    Column("subject", String, primary_key=True),
    Column("user_id", ForeignKey("principals.id"), nullable=False, unique=True),
)

mappings = Table(
    "sso_mappings",
    control,
    Column("issuer_id", ForeignKey("sso_issuers.id"), primary_key=True),
    Column("value", String, primary_key=True),
    Column("group_id", ForeignKey("principals.id"), primary_key=True, index=True),
)
