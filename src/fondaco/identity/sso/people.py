"""The user that a subject stands for. Only the issuer's URL and `sub` lead to it, never a name."""

import re
from itertools import count

from sqlalchemy import Connection, insert, select

from fondaco.core.errors import AccessDenied
from fondaco.core.store import Actor, Transaction
from fondaco.identity import principals
from fondaco.identity.schema import invitations
from fondaco.identity.sso.bearer import Bearer
from fondaco.identity.sso.models import Issuer
from fondaco.identity.sso.schema import subjects
from fondaco.identity.tokens import digest

# Leaves room for a hash and a number within the limit on names.
_MAX_NAME_LENGTH = 112


def user_id_of(db: Connection, issuer: Issuer, bearer: Bearer) -> str | None:
    query = select(subjects.c.user_id).filter_by(
        tenant_id=issuer.tenant_id, url=issuer.url, subject=bearer.claims["sub"]
    )
    return db.execute(query).scalar()


def enrol(tx: Transaction, issuer: Issuer, bearer: Bearer) -> str:
    """Makes a new user, and returns its id."""
    subject = bearer.claims["sub"]
    user = principals.add(tx, issuer.tenant_id, _free_name(tx, _wanted_name(issuer, bearer)), "user")
    tx.db.execute(insert(subjects).values(tenant_id=issuer.tenant_id, url=issuer.url, subject=subject, user_id=user.id))
    tx.record(Actor(user.id, user.name, user.tenant_id), "user.joined", user.name, issuer=issuer.url, sub=subject)
    return user.id


def _wanted_name(issuer: Issuer, bearer: Bearer) -> str:
    names = bearer.texts(issuer.name_claim)
    if not names:
        raise AccessDenied(
            f"The token has no claim {issuer.name_claim!r} to name you by. Ask the operator to check "
            f"the scopes and the name claim of issuer {issuer.name!r}."
        )
    # Owners grant by name, so nobody may go by an address that is known not to be proven theirs.
    if issuer.name_claim == "email" and bearer.claims.get("email_verified") in (False, "false"):
        raise AccessDenied(f"Verify your email address at {issuer.url} first.")
    name = re.sub(r"[^A-Za-z0-9_.@+-]", "_", names[0]).lstrip("_.@+-")[:_MAX_NAME_LENGTH]
    if name != names[0]:
        # Or `_lead@corp` could come to go by `lead@corp`.
        name = f"{name or 'user'}-{digest(names[0])[:6]}"
    return principals.new_name(issuer.tenant, name, "user")


def _free_name(tx: Transaction, wanted: str) -> str:
    """Numbered if it is taken. Refusing would let anyone lock a colleague out by taking their name first."""
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    invited = select(invitations).where(invitations.c.expires_at > tx.now)
    return next(
        name
        for name in names
        if not principals.find(tx.db, name) and not tx.db.execute(invited.filter_by(name=name)).first()
    )
