"""Claims that put people in groups. Such a membership is read from each token, and never stored."""

from sqlalchemy import Connection, select

from fondaco.identity.sso.models import ClaimMapping
from fondaco.identity.sso.schema import issuers, mappings


def claims_of(db: Connection, group_id: str) -> list[str]:
    """The claims that make someone a member of the group, in words."""
    return [f"{each.claim} = {each.value} at {each.url}" for each in _mappings_of(db, group_id)]


def _mappings_of(db: Connection, group_id: str) -> list[ClaimMapping]:
    rows = db.execute(
        select(issuers.c.name.label("issuer"), issuers.c.url, issuers.c.groups_claim.label("claim"), mappings.c.value)
        .join(mappings)
        .where(mappings.c.group_id == group_id)
        .order_by(issuers.c.name, mappings.c.value)
    )
    return [ClaimMapping.of(row) for row in rows]
