"""What a backup asks of the control store besides its rows."""

import hashlib

from sqlalchemy import func, select

from fondaco.backups.manifest import Erasures
from fondaco.core.database import Database
from fondaco.core.vault import Vault
from fondaco.identity.schema import tenants
from fondaco.identity.tenants import FIRST_TENANT
from fondaco.privacy.erasure.schema import erasures


def installation_id(control: Database) -> str:
    with control.read() as db:
        return db.scalar(select(tenants.c.id).where(tenants.c.name == FIRST_TENANT)) or ""


def erasures_in(control: Database) -> Erasures:
    under_way = select(erasures.c.sealed_progress).where(erasures.c.ended_at.is_(None)).order_by(erasures.c.id)
    with control.snapshot() as db:
        ended, last_ended_at = db.execute(select(func.count(erasures.c.ended_at), func.max(erasures.c.ended_at))).one()
        progress = "".join(db.scalars(under_way))
    return Erasures(ended, last_ended_at, progress and hashlib.sha256(progress.encode()).hexdigest())


def key_check(secret_key: str) -> str:
    return Vault(secret_key).derived("backups").hex()[:32]
