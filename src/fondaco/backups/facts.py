"""What a backup asks of the control store besides its rows."""

import hashlib
from datetime import datetime, timedelta

from sqlalchemy import func, select

from fondaco.backups.manifest import Erasures
from fondaco.core.database import Database
from fondaco.core.settings import BackupSettings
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
        ended = db.execute(select(func.count(erasures.c.ended_at))).scalar_one()
        progress = "".join(db.scalars(under_way))
    return Erasures(ended, progress and hashlib.sha256(progress.encode()).hexdigest())


def overdue_erasures(control: Database, now: datetime, settings: BackupSettings) -> int:
    """How many ended so long ago that no backup from before them may be kept."""
    is_overdue = erasures.c.ended_at <= now - timedelta(days=settings.erased_days)
    with control.read() as db:
        return db.execute(select(func.count()).where(is_overdue)).scalar_one()


def key_check(secret_key: str) -> str:
    return Vault(secret_key).derived("backups").hex()[:32]
